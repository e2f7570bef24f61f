/* `tuner check`, and the JSON Schema that editors check with. */
#include <stdlib.h>

#include "tests/support/own_kernels.h"
#include "tests/support/process.h"

static const char source[] = "__constant__ float taps[2];\n"
                             "extern \"C\" __global__ void scale(const float *x, float *y, float by, int n) {\n"
                             "    y[n] = by * x[n] * taps[n];\n"
                             "}\n"
                             "template <int SHARED, int LOCAL> __global__ void hold(float *y, int n) {\n"
                             "    __shared__ float tile[SHARED];\n"
                             "    float own[LOCAL];\n"
                             "    for (int i = 0; i < LOCAL; i++) own[i] = y[i];\n"
                             "    own[n % LOCAL] += 1;\n"
                             "    tile[threadIdx.x] = own[threadIdx.x % LOCAL];\n"
                             "    __syncthreads();\n"
                             "    y[n] = tile[n];\n"
                             "}\n";

/* The steps start on line 4. */
static const char *write_steps(const char *steps) {
    const char *folder = test_folder();
    test_write(folder, "k.cu", source);
    test_write(
        folder, "family.json",
        test_json(test_format(
            "{`format`: 1, `name`: `k`, `source`: `k.cu`, `parameters`: {`N`: [1, 64]}, `reference`: `default`,\n"
            " `buffers`: {`x`: {`type`: `f32`, `count`: 4, `role`: `input`}, `wide`: {`type`: `f64`, `count`: 4, "
            "`role`: `input`},\n"
            "   `whole`: {`type`: `i32`, `count`: 4, `role`: `input`}, `y`: {`type`: `f32`, `count`: 4, `role`: "
            "`output`}},\n"
            " `steps`: [%s]}",
            steps)));
    return folder;
}

static void every_mistake_of_a_manifest_is_listed(void **state) {
    (void)state;
    const char *folder = test_folder();
    test_write(folder, "k.cu", source);
    test_write(folder, "family.json",
               test_json("{`format`: 1, `name`: `k`, `source`: `k.cu`, `descripton`: ``,\n"
                         " `parameters`: {`BLOCK`: [32], `ITEMS`: [1, 1]}, `default`: {`ITEMS`: 1},\n"
                         " `define`: {`tile`: `BLOCK * ITEM`},\n"
                         " `constraints`: [`BLOK > 1`, `tile > 1`],\n"
                         " `buffers`: {`result`: {`type`: `f32`, `count`: 4, `role`: `outptu`}},\n"
                         " `steps`: [{`kernel`: `scale`, `grid`: `cdiv(4, tiel)`, `block`: 1,\n"
                         "   `args`: [`reslt`, `result`]},\n"
                         "   {`memset`: `result`, `vlaue`: 0}]}"));

    const char *log = assert_exit(run_tuner("check", folder), 1).err;
    static const char *const parts[] = {"json:1: a manifest has no key \"descripton\"; did you mean \"description\"?",
                                        "json:2: ITEMS lists 1 twice",
                                        "json:3: tile",
                                        "did you mean \"ITEMS\"?",
                                        "json:4: constraint",
                                        "did you mean \"BLOCK\"?",
                                        "json:5: the role of result",
                                        "did you mean \"output\"?",
                                        "json:6: grid",
                                        "did you mean \"tile\"?",
                                        "json:7: there is no buffer \"reslt\"; did you mean \"result\"?",
                                        "json:8: a memset has no key",
                                        "8 mistakes in the manifest"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(log, parts[i]);
    }
}

static void arguments_are_compared_with_the_kernels_parameters(void **state) {
    (void)state;
    const char *log =
        assert_exit(run_tuner("check", write_steps("{`kernel`: `scale`, `grid`: 1, `block`: 1, `args`: [`wide`, "
                                                   "{`i32`: 0}, {`i32`: 2}, {`i64`: 0}]},\n"
                                                   "{`kernel`: `scale`, `grid`: 1, `block`: 1, `args`: [`x`, `y`]},\n"
                                                   "{`kernel`: `scale`, `grid`: 1, `block`: 1, `args`: [`whole`, `y`, "
                                                   "`x`, {`u32`: 0}], `constants`: {`tap`: `x`, `taps`: `x`}},\n"
                                                   "{`kernel`: `scael`, `grid`: 1, `block`: 1}")),
                    1)
            .err;
    static const char *const parts[] = {
        "json:4: argument 1 of scale: wide holds f64, but the kernel takes a pointer to f32",
        "json:4: argument 2 of scale: a scalar is passed, but the kernel takes a pointer",
        "json:4: argument 3 of scale: i32 is passed, but the kernel takes f32; write {\"f32\": ...}",
        "json:4: argument 4 of scale: i64 is passed, but the kernel takes i32",
        "json:5: \"args\" has 2 arguments, but scale takes 4",
        "json:6: argument 1 of scale: whole holds i32",
        "json:6: argument 3 of scale: the buffer x is passed, but the kernel takes f32",
        "json:6: its source has no __constant__ variable \"tap\"; did you mean \"taps\"?",
        "json:6: the __constant__ variable taps has 8 bytes, too few for the 16 given",
        "json:7: scael does not compile; did you mean \"scale\"?",
        "warning: ",
        ": 9 mistakes"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(log, parts[i]);
    }
}

static void each_variant_shows_what_it_uses(void **state) {
    (void)state;
    const char *folder =
        write_steps("{`kernel`: `hold<100, N>`, `grid`: 1, `block`: 1, `shared`: `N`, `args`: [`y`, {`i32`: 0}]}");
    assert_contains(assert_exit(run_tuner("check", folder), 0).out, "registers  spill bytes  shared bytes");

    json_t *report = run_tuner_json("check", folder, "--arch", "sm_80", "--arch", "sm_90", "--arch", "sm_100");
    for (size_t i = 0; i < 6; i++) {
        const json_t *variants =
            json_object_get(json_array_get(json_object_get(report, "architectures"), i / 2), "resources");
        const json_t *variant = json_array_get(variants, i % 2);
        assert_in_range(json_integer_value(json_object_get(variant, "registers")), 4, 255);
        assert_int_equal(json_integer_value(json_object_get(variant, "spill_bytes")), i % 2 ? 256 : 0);
        assert_int_equal(json_integer_value(json_object_get(variant, "shared_bytes")), i % 2 ? 464 : 401);
    }
    json_decref(report);
}

static void a_file_that_does_not_fit_its_buffer_is_a_mistake(void **state) {
    (void)state;
    const char *folder = own_folder();
    const char *path = write_ktt_problem(folder, "{}");
    write_elements(folder, "offsets.bin", NULL, (float[]){1}, sizeof(float));
    assert_contains(assert_exit(run_tuner("check", path, "--variants", "0"), 1).err,
                    "offsets.bin: it holds 1 elements of f32, and the buffer has 2");
}

static const char *write_default(const char *given) {
    const char *folder = test_folder();
    test_write(folder, "k.cu", source);
    test_write(folder, "family.json",
               test_json(test_format(
                   "{`format`: 1, `name`: `k`, `source`: `k.cu`, `parameters`: {`N`: [1, 64]}, `reference`: `default`,"
                   " `shape`: {`n`: {}}, `ranges`: [`n=8..64`], `default`: %s,"
                   " `buffers`: {`y`: {`type`: `f32`, `count`: `n`, `role`: `output`}},"
                   " `steps`: [{`kernel`: `hold<100, N>`, `grid`: 1, `block`: 1, `args`: [`y`, {`i32`: 0}]}]}",
                   given)));
    return folder;
}

/* With no shapes, the family is checked where its range starts. */
static void a_default_that_cannot_be_evaluated_is_a_mistake(void **state) {
    (void)state;
    assert_contains(assert_exit(run_tuner("check", write_default("{`N`: `64 // (n - 8)`}")), 1).err,
                    "at n=8: the default cannot be evaluated: division by zero");
    assert_exit(run_tuner("check", write_default("[{`if`: `n > 8`, `N`: `64 // (n - 8)`}, {`N`: 1}]")), 0);
}

static void a_t1_file_is_known_by_name_on_the_search_path(void **state) {
    (void)state;
    const char *folder = own_folder();
    test_write(folder, "shift/family.json",
               test_read(write_kernel_tuner_problem(folder, "{`KernelFile`: `../borrowed.cu`}")));
    setenv("TUNER_PATH", folder, true);
    assert_contains(assert_exit(run_tuner("list"), 0).out, "tunes: block_size_x, tile");
    assert_contains(assert_exit(run_tuner("render", "shift", "--config", "tile=1"), 0).out, "grid=16 block=64");
    unsetenv("TUNER_PATH");
}

static process_result validate(const char *path) {
    return run_program("/usr/bin/python3", "-m", "jsonschema", "--instance", path, "docs/family.schema.json");
}

static void the_schema_takes_real_manifests_and_refuses_mistakes(void **state) {
    (void)state;
    const char *folder = test_folder();
    assert_exit(run_tuner("init", folder), 0);
    assert_string_equal(test_read(test_format("%s/family.schema.json", folder)), test_read("docs/family.schema.json"));
    assert_exit(validate(test_format("%s/family.json", folder)), 0);
    assert_exit(validate("examples/matmul/family.json"), 0);
    assert_exit(validate("examples/rank_sum/family.json"), 0);
    static const char *const built_in[] = {"grayscale", "mask_iou", "qr", "qr_apply_q", "qr_form_q", "scan", "sum"};
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        const char *path = test_format("templates/%s/family.json", built_in[i]);
        const char *without_comments = assert_exit(run_program("grep", "-v", "^ *//", path), 0).out;
        assert_exit(validate(test_write(folder, "strict.json", without_comments)), 0);
    }

    folder = write_steps("{`kernel`: `scale`, `grid`: 1, `blok`: 1}");
    assert_contains(assert_exit(validate(test_format("%s/family.json", folder)), 1).err, "blok");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mistake_of_a_manifest_is_listed),
        cmocka_unit_test(arguments_are_compared_with_the_kernels_parameters),
        cmocka_unit_test(each_variant_shows_what_it_uses),
        cmocka_unit_test(a_file_that_does_not_fit_its_buffer_is_a_mistake),
        cmocka_unit_test(a_default_that_cannot_be_evaluated_is_a_mistake),
        cmocka_unit_test(a_t1_file_is_known_by_name_on_the_search_path),
        cmocka_unit_test(the_schema_takes_real_manifests_and_refuses_mistakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
