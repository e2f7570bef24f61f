/* With the real NVRTC. */
#include "kernels/compile/compiler.h"

#include <stdlib.h>
#include <unistd.h>

#include "kernels/compile/cubin.h"
#include "kernels/manifest/catalog.h"
#include "tests/support/families.h"

static int set_up(void **state) {
    static compiler opened;
    error err;
    test_folder();
    *state = &opened;
    return compiler_open(&opened, &err) ? 0 : -1;
}

static int tear_down(void **state) {
    compiler_close(*state);
    return 0;
}

static const char code[] = "namespace n { template <int N> __global__ void k(int *out) { *out = N; } }";

static plan_kernel kernel_named(const char *name, source *file) {
    *file =
        (source){.path = "k.cu", .content = code, .compiler = COMPILER_NVRTC, .digest = digest_of(code, sizeof code)};
    return (plan_kernel){.source = file, .name = name};
}

static void a_damaged_entry_is_compiled_again(void **state) {
    const compiler *compiler = *state;
    source file;
    plan_kernel kernel = kernel_named("n::k<3>", &file);
    digest key;
    binary first;
    binary second;
    error err;
    assert_ok(compiler_key(compiler, &kernel, 90, &key, &err), err);
    assert_false(compiler_find(compiler, &key, &first));
    assert_ok(compiler_get(compiler, &kernel, 90, &first, &err), err);
    assert_string_equal(first.symbol, "_ZN1n1kILi3EEEvPi");

    const char *path = test_format("%s/%.2s/%s", compiler->cache.folder.data, key.hex, key.hex);
    const off_t lengths[] = {(off_t)first.storage.length - 1, 64, 10, 0};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        assert_int_equal(truncate(path, lengths[i]), 0);
        assert_false(compiler_find(compiler, &key, &second));
    }

    assert_ok(compiler_get(compiler, &kernel, 90, &second, &err), err);
    binary_free(&second);
    assert_true(compiler_find(compiler, &key, &second));
    assert_int_equal(second.cubin_size, first.cubin_size);
    assert_memory_equal(second.cubin, first.cubin, first.cubin_size);
    binary_free(&first);
    binary_free(&second);
}

static void a_binary_tells_how_many_parameters_its_kernel_has(void **state) {
    static const char kernels[] = "struct Large { char bytes[5000]; };\n"
                                  "__global__ void none() {}\n"
                                  "__global__ void unused(char, double *, short) {}\n"
                                  "__global__ void large(Large, int) {}\n";
    static const struct {
        const char *name;
        int count;
    } cases[] = {{"none", 0}, {"unused", 3}, {"large", 2}};
    static const int architectures[] = {80, 90, 100};

    source file = {.path = "k.cu", .content = kernels, .digest = digest_of(kernels, sizeof kernels)};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (size_t j = 0; j < COUNT_OF(architectures); j++) {
            binary compiled;
            error err;
            plan_kernel kernel = {.source = &file, .name = cases[i].name};
            assert_ok(compiler_get(*state, &kernel, architectures[j], &compiled, &err) && compiled.cubin_size > 0, err);
            assert_int_equal(cubin_resources(&compiled).parameter_count, cases[i].count);
            binary_free(&compiled);
        }
    }
}

static void a_key_tells_apart_all_that_changes_a_binary(void **state) {
    source file;
    plan_kernel kernel = kernel_named("n::k<1>", &file);
    digest keys[5];
    error err;
    bool ok = compiler_key(*state, &kernel, 90, &keys[0], &err) && compiler_key(*state, &kernel, 80, &keys[1], &err);
    kernel.name = "n::k<2>";
    ok = ok && compiler_key(*state, &kernel, 80, &keys[2], &err);
    kernel.options = (const char *[]){"-DX=1"};
    kernel.option_count = 1;
    ok = ok && compiler_key(*state, &kernel, 80, &keys[3], &err);
    file.digest = digest_of("", 0);
    assert_ok(ok && compiler_key(*state, &kernel, 80, &keys[4], &err), err);

    for (size_t i = 1; i < COUNT_OF(keys); i++) {
        assert_string_not_equal(keys[i].hex, keys[i - 1].hex);
    }

    /* There is only one NVRTC here, so what the key is made from must show its version. */
    const nvrtc *nvrtc = ((const compiler *)*state)->nvrtc;
    text description = {0};
    nvrtc_describe(nvrtc, &description);
    assert_contains(test_keep(&description), test_format("nvrtc %s ", nvrtc_version(nvrtc)));
}

static void bad_source_is_a_result_and_a_bad_option_an_error(void **state) {
    source file;
    plan_kernel kernel = kernel_named("n::missing", &file);
    binary result;
    error err;
    assert_ok(compiler_get(*state, &kernel, 90, &result, &err), err);
    assert_int_equal(result.cubin_size, 0);
    assert_contains(result.log, "has no member \"missing\"");
    binary_free(&result);

    kernel.options = (const char *[]){"--no-such-option"};
    kernel.option_count = 1;
    assert_false(compiler_get(*state, &kernel, 90, &result, &err));
    assert_contains(err.message, "--no-such-option");
}

static const char *refusal_of(const compiler *compiler, const char *option, int compute_capability) {
    source file;
    plan_kernel kernel = kernel_named("n::k<1>", &file);
    kernel.options = &option;
    kernel.option_count = 1;
    binary result;
    error err;
    assert_false(compiler_get(compiler, &kernel, compute_capability, &result, &err));
    return test_format("%s", err.message);
}

static void whatever_else_gives_no_binary_names_its_cause(void **state) {
    assert_contains(refusal_of(*state, "-dlto", 90), "no machine code");
    assert_contains(refusal_of(*state, "-w", 20), "refuses the options for sm_20");
    const char *nowhere = test_format("%s/missing/times.csv", test_folder());
    assert_contains(refusal_of(*state, test_format("--time=%s", nowhere), 90), nowhere);
}

static void a_header_that_is_installed_later_is_found(void **state) {
    static const char content[] = "#include <late.h>\n";
    const char *folder = test_folder();
    const char *option = test_format("-I%s", folder);
    source file = {
        .path = "k.cu", .content = content, .compiler = COMPILER_NVRTC, .digest = digest_of(content, sizeof content)};
    plan_kernel kernel = {.source = &file, .name = "k", .options = &option, .option_count = 1};
    binary result;
    error err;
    assert_ok(compiler_get(*state, &kernel, 90, &result, &err), err);
    assert_contains(result.log, "late.h");
    binary_free(&result);

    test_write(folder, "late.h", "__global__ void k() {}\n");
    assert_ok(compiler_get(*state, &kernel, 90, &result, &err), err);
    assert_string_equal(result.symbol, "_Z1kv");
    binary_free(&result);
}

static void a_header_reached_by_two_spellings_is_included_once(void **state) {
    const char *folder = write_family(negate_manifest("{`source`: `src/k.cu`}"));
    test_write(folder, "src/k.cu", "#include \"a/one.cuh\"\n#include \"../two.cuh\"\n__global__ void k(S) {}\n");
    test_write(folder, "src/a/one.cuh", "#include \"../../two.cuh\"\n");
    test_write(folder, "two.cuh", "#pragma once\nstruct S {};\n");

    error err;
    family *loaded = catalog_open(folder, &err);
    assert_ok(loaded, err);
    binary result;
    assert_ok(compiler_get(*state, &(plan_kernel){.source = loaded->sources, .name = "k"}, 80, &result, &err), err);
    assert_string_equal(result.log, "");
    assert_string_equal(result.symbol, "_Z1k1S");
    binary_free(&result);
    family_free(loaded);
}

static binary compile_with(const compiler *compiler, precompiled *headers, const char *macro) {
    static const char halves[] = "/* Two\n lines. */\n#include <cuda_fp16.h> // Slow.\n\n"
                                 "__global__ void k(half *out) { *out = __float2half(VALUE); }\n";
    source file = {.path = "halves.cu", .content = halves, .digest = digest_of(halves, sizeof halves)};
    plan_kernel kernel = {.source = &file, .name = "k", .options = &macro, .option_count = 1};
    binary result;
    error err;
    assert_ok(headers ? precompiled_compile(headers, compiler->nvrtc, &kernel, 90, &result, &err)
                      : nvrtc_compile(compiler->nvrtc, &kernel, 90, &result, &err),
              err);
    return result;
}

static void a_precompiled_header_changes_no_binary_and_no_log(void **state) {
    static const char *const macros[] = {"-DVALUE=1", "-DVALUE=2.5f", "-DVALUE=unknown", "-DVALUE=1 / 0"};
    const char *folder = test_folder();
    precompiled headers = {.folder = folder};
    digest first = {""};

    for (size_t i = 0; i < COUNT_OF(macros); i++) {
        binary quick = compile_with(*state, &headers, macros[i]);
        binary plain = compile_with(*state, NULL, macros[i]);
        assert_string_equal(quick.log, plain.log);
        assert_int_equal(quick.cubin_size, plain.cubin_size);
        assert_memory_equal(quick.cubin, plain.cubin, plain.cubin_size);
        binary_free(&quick);
        binary_free(&plain);

        first = i == 0 ? headers.kept : first;
        assert_true(first.hex[0] && digest_equal(&first, &headers.kept));
    }
    assert_int_equal(rmdir(folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_entry_is_compiled_again),
        cmocka_unit_test(a_binary_tells_how_many_parameters_its_kernel_has),
        cmocka_unit_test(a_key_tells_apart_all_that_changes_a_binary),
        cmocka_unit_test(bad_source_is_a_result_and_a_bad_option_an_error),
        cmocka_unit_test(whatever_else_gives_no_binary_names_its_cause),
        cmocka_unit_test(a_header_that_is_installed_later_is_found),
        cmocka_unit_test(a_header_reached_by_two_spellings_is_included_once),
        cmocka_unit_test(a_precompiled_header_changes_no_binary_and_no_log),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
