#include "kernels/plan/content.h"

#include "kernels/manifest/manifest.h"
#include "kernels/plan/fingerprint.h"
#include "tests/support/own_kernels.h"

static const float three[] = {1.5F, -2, 3};

static family *load(const char *folder, const char *type, const char *fill, const char *expected, error *err) {
    const char format[] =
        "{`format`: 1, `name`: `f`, `source`: `borrowed.cu`, `shape`: {`n`: {}}, `shapes`: [{`n`: 3}],"
        " `buffers`: {`x`: {`type`: `%s`, `count`: `n`, `role`: `inout`, `fill`: %s%s}},"
        " `steps`: [{`kernel`: `k`, `grid`: 1, `block`: 1, `args`: [`x`]}]}";
    return manifest_examine(test_write(folder, "family.json", test_json(test_format(format, type, fill, expected))),
                            NULL, err);
}

#define ZEROS ", `expected`: {`constant`: 0}"

/* The elements as text, or the error's message. It frees the family. */
static const char *elements_of(family *loaded) {
    error err;
    problem problem = {loaded, loaded->shapes[0], gpu_typical(90)};
    plan *sizes = plan_build(&problem, &loaded->default_config, &loaded->steps, &err);
    assert_non_null(sizes);

    content made;
    text out = {0};
    const plan_buffer *buffer = &sizes->buffers[0];
    bool ok = content_make(&problem, &loaded->buffers[0].fill, buffer, &made, &err);
    for (size_t i = 0; ok && i < buffer->count; i++) {
        element_format(buffer->type, (const char *)made.elements + i * element_size(buffer->type), &out);
        text_append(&out, " ");
    }

    const char *kept = test_format("%s", ok ? text_string(&out) : err.message);
    text_free(&out);
    text_free(&made.storage);
    plan_free(sizes);
    family_free(loaded);
    return kept;
}

static const char *elements(const char *folder, const char *type, const char *fill) {
    error err;
    family *loaded = load(folder, type, fill, ZEROS, &err);
    return loaded ? elements_of(loaded) : test_format("%s", err.message);
}

static void eight_bit_floats_and_truth_values_have_their_own_ranges(void **state) {
    (void)state;
    const char *folder = own_folder();
    write_elements(folder, "x.bin", NULL, (uint8_t[]){0x7C, 0xFE, 0x7F}, 3);
    assert_string_equal(elements(folder, "f8_e4m3", "{`file`: `x.bin`}"), "384 -448 nan ");
    assert_string_equal(elements(folder, "f8_e5m2", "{`file`: `x.bin`}"), "inf nan nan ");

    assert_string_equal(elements(folder, "f8_e4m3", "{`formula`: `[460, 0.3, 2.0 ** -9][i]`}"),
                        "448 0.3125 0.001953125 ");
    assert_contains(elements(folder, "f8_e4m3", "{`formula`: `470`}"), "470 does not fit in f8_e4m3");
    assert_string_equal(elements(folder, "f8_e5m2", "{`formula`: `[57344, 9, -0.3][i]`}"), "57344 8 -0.3125 ");
    assert_contains(elements(folder, "f8_e5m2", "{`formula`: `65536`}"), "does not fit in f8_e5m2");
    assert_string_equal(elements(folder, "bool", "{`formula`: `i == 1`}"), "0 1 0 ");
    assert_contains(elements(folder, "bool", "{`formula`: `i`}"), "2 does not fit in bool");
}

static void a_file_of_another_format_is_named(void **state) {
    (void)state;
    static const char *const files[][2] = {
        {"PK\x03\x04-3456789", ".npz"},      {"\x1f\x8b\x08-3456789abcde", "gzip"},
        {"\x80\x04-3456789abcde", "pickle"}, {"\x40-234567{\"x\":{}}", "safetensors"},
        {"\x89HDF\r\n-789abcde", "HDF5"},    {"1.5,-2,3.00\n", "text, such as CSV"},
    };
    const char *folder = own_folder();
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        test_write(folder, "x", files[i][0]);
        assert_contains(elements(folder, "f32", "{`file`: `x`}"), files[i][1]);
    }
    test_write(folder, "x", "ab\n");
    assert_string_equal(elements(folder, "u8", "{`file`: `x`}"), "97 98 10 ");
}

static void files_are_told_apart_by_content(void **state) {
    (void)state;
    const char *folder = own_folder();
    write_elements(folder, "x", "<f4", three, sizeof three);
    assert_string_equal(elements(folder, "f32", "{`file`: `x`}"), "1.5 -2 3 ");
    write_elements(folder, "x", NULL, three, sizeof three);
    assert_string_equal(elements(folder, "f32", "{`file`: `x`}"), "1.5 -2 3 ");
    write_elements(folder, "x", "<V2", (uint16_t[]){0x3F80, 0xC000, 0}, 6);
    assert_string_equal(elements(folder, "bf16", "{`file`: `x`}"), "1 -2 0 ");
}

static void a_file_that_does_not_fit_says_how(void **state) {
    (void)state;
    const char *folder = own_folder();
    assert_contains(elements(folder, "f32", "{`file`: `x`}"), "x: no such file");
    write_elements(folder, "x", "<f8", (double[]){1, 2, 3}, 24);
    assert_contains(elements(folder, "f32", "{`file`: `x`}"), "its type is '<f8', and the buffer's is f32");
    write_elements(folder, "x", ">f4", three, sizeof three);
    assert_contains(elements(folder, "f32", "{`file`: `x`}"), "little-endian float32");
    write_elements(folder, "x", "<f4", three, 8);
    assert_contains(elements(folder, "f32", "{`file`: `x`}"), "it holds 2 elements of f32, and the buffer has 3");

    const char columns[] = "\x93NUMPY\x02\x00\x27\x00\x00\x00{'descr': '<f4', 'fortran_order': True}";
    write_elements(folder, "x", NULL, columns, sizeof columns - 1);
    assert_contains(elements(folder, "f32", "{`file`: `x`}"), "Fortran's order");
    for (size_t length = 6; length < sizeof columns - 1; length++) {
        write_elements(folder, "x", NULL, columns, length);
        assert_contains(elements(folder, "f32", "{`file`: `x`}"), "it ends within its header");
    }
}

static void another_file_is_another_variant(void **state) {
    (void)state;
    const char *folder = own_folder();
    error err;
    family *families[2];
    digest fingerprints[2];
    for (size_t i = 0; i < 2; i++) {
        write_elements(folder, "x", NULL, (float[]){1, 2, (float)i}, sizeof three);
        assert_ok(families[i] = load(folder, "f32", "{`file`: `x`}", ZEROS, &err), err);
        problem problem = {families[i], families[i]->shapes[0], gpu_typical(90)};
        assert_ok(variant_fingerprint(&problem, &families[i]->default_config, &fingerprints[i], &err), err);
    }
    assert_string_not_equal(fingerprints[0].hex, fingerprints[1].hex);
    assert_contains(elements_of(families[0]), "it changed during the run");
    assert_string_equal(elements_of(families[1]), "1 2 1 ");
}

static void formulas_round_to_even_and_must_fit(void **state) {
    (void)state;
    static const char *const rows[][3] = {
        {"i16", "n * i - 1", "-1 2 5 "},
        {"f64", "i / 10", "0 0.10000000000000001 0.20000000000000001 "},
        {"f16", "2049 + i", "2048 2050 2052 "},
        {"f16", "[2.0**-24, -2.0**-25, 65519][i]", "5.96046448e-08 -0 65504 "},
        {"bf16", "255.5 + i", "256 256 258 "},
        {"f16", "65520", "65520 does not fit in f16"},
        {"u8", "254 + i", "at i = 2: 256 does not fit in u8"},
        {"i32", "i / 2", "at i = 1: 0.5 does not fit in i32"},
    };
    const char *folder = own_folder();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_contains(elements(folder, rows[i][0], test_format("{`formula`: `%s`}", rows[i][1])), rows[i][2]);
    }
}

static void something_must_be_checked(void **state) {
    (void)state;
    const char *folder = own_folder();
    error err;
    assert_null(load(folder, "f32", "`zeros`", "", &err));
    assert_contains(err.message, "\"reference\": \"default\"");
    assert_null(load(folder, "f32", "`zeros`", ", `expected`: `anything`", &err));
    assert_contains(err.message, "nothing unverified can win");
    assert_null(load(folder, "f32", "`zeros`", ", `expected`: `normal`", &err));
    assert_contains(err.message, "what is expected is");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(eight_bit_floats_and_truth_values_have_their_own_ranges),
        cmocka_unit_test(a_file_of_another_format_is_named),
        cmocka_unit_test(files_are_told_apart_by_content),
        cmocka_unit_test(a_file_that_does_not_fit_says_how),
        cmocka_unit_test(another_file_is_another_variant),
        cmocka_unit_test(formulas_round_to_even_and_must_fit),
        cmocka_unit_test(something_must_be_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
