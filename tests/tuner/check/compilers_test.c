/* What nvcc builds, `tuner check` passes, and an exported file builds too. With the real NVRTC and nvcc. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/compiler.h"
#include "tests/support/launchers.h"

#define KERNEL "__global__ void k(float *x) { x[threadIdx.x] = 1; }\n"

static const char *write_source_and_step(const char *code, const char *members, const char *step) {
    if (!compiler_exists(LANGUAGE_CUDA)) {
        skip();
    }
    const char *folder = test_folder();
    test_write(folder, "k.cu", code);
    test_write(folder, "family.json",
               test_json(test_format(
                   "{`format`: 1, `name`: `k`, `source`: `k.cu`, `parameters`: {`B`: [32]}, `shapes`: [{}], %s"
                   " `buffers`: {`x`: {`type`: `f32`, `count`: 64, `role`: `inout`}}, `reference`: `default`,"
                   " `steps`: [%s]}",
                   members, step)));
    return folder;
}

static const char *write_source(const char *code, const char *members) {
    return write_source_and_step(code, members, "{`kernel`: `k`, `grid`: 1, `block`: `B`, `args`: [`x`]}");
}

static void assert_built_by(const char *compiler, const char *code, const char *members) {
    assert_contains(assert_exit(run_tuner("check", write_source(code, members)), 0).out,
                    test_format("  %s  ", compiler));
}

static void ordinary_kernels_stay_on_nvrtc(void **state) {
    (void)state;
    assert_built_by("nvrtc", "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\n" KERNEL, "");
    assert_built_by("nvrtc", "#include <mma.h>\n" KERNEL, "");
    assert_built_by("nvrtc",
                    "#include <cstdint>\n#include <cfloat>\n#include <cmath>\n#include <cstdio>\n"
                    "__global__ void k(float *x) { x[std::uint32_t(1) + std::size_t(1)] = fmaxf(-INFINITY, FLT_MAX); }",
                    "");
}

static void nvcc_takes_what_nvrtc_refuses(void **state) {
    (void)state;
    assert_built_by("nvcc",
                    "#include <cuda.h>\n#include <cublas_v2.h>\n#include <nvtx3/nvToolsExt.h>\n"
                    "static __global__ void k(float *x) { uint i = sizeof(CUtensorMap); x[i] = -INFINITY; }",
                    "");
    assert_built_by("nvcc",
                    KERNEL "void verify(int, int) {}\n#define verify(s) verify(s, __LINE__)\nint main() { verify(0); }",
                    "");
    assert_built_by("nvcc", KERNEL, "`options`: [`-O3`, `-Xcompiler`, `-Wall`],");
}

static void a_macro_may_have_a_name_that_the_runtimes_header_uses(void **state) {
    (void)state;
    assert_built_by("nvcc",
                    "__global__ void k(float *x) {\n#pragma unroll T\nfor (int i = 0; i < 64; i++) x[i] += T; }",
                    "`compiler`: `nvcc`, `macros`: {`T`: `B`},");
}

static const char *fingerprint_with(const char *members) {
    json_t *rendered = run_tuner_json("render", write_source(KERNEL, members));
    const char *fingerprint = test_format("%s", json_string_value(json_object_get(rendered, "variant")));
    json_decref(rendered);
    return fingerprint;
}

static void the_user_may_choose_and_the_choice_is_in_the_fingerprint(void **state) {
    (void)state;
    assert_string_not_equal(fingerprint_with("`compiler`: `nvcc`,"), fingerprint_with("`compiler`: `nvrtc`,"));
    assert_string_not_equal(fingerprint_with(""), fingerprint_with("`compiler`: `nvrtc`,"));
    assert_contains(
        assert_exit(run_tuner("check", write_source("#include <vector>\n" KERNEL, "`compiler`: `nvrtc`,")), 1).err,
        "cannot open source file \"vector\"");
    assert_contains(assert_exit(run_tuner("check", write_source(KERNEL, "`compiler`: `clang`,")), 1).err,
                    "auto, nvrtc or nvcc");
}

static void a_mistake_is_reported_in_nvccs_words_at_the_users_line(void **state) {
    (void)state;
    const char *folder = write_source("#include <vector>\n#include \"in side/a.cuh\"\n" KERNEL, "");
    test_write(folder, "in side/a.cuh", "// First.\n__device__ int f() { return missing; }\n");
    const char *log = assert_exit(run_tuner("check", folder), 1).err;
    assert_contains(log, "in side/a.cuh(2): error: identifier \"missing\" is undefined");
    assert_lacks(log, "vector");

    folder = write_source(KERNEL, "`compiler`: `nvcc`, `options`: [`--no-such-option`],");
    assert_contains(assert_exit(run_tuner("check", folder), 1).err, "Unknown option '--no-such-option'");
}

static void a_header_may_be_named_by_a_macro_or_tested_for(void **state) {
    (void)state;
    const char *code = "#include \"names.h\"\n#include FIRST // Defined there.\n"
                       "#ifndef SECOND\n#define SECOND \"absent.h\"\n#endif\n#include SECOND\n"
                       "#if __has_include(\"absent.h\") || \\\r\n    !__has_include( <two.h> )\n#error\n#endif\n"
                       "static_assert(ONE + TWO == 3, \"\");\n" KERNEL;
    const char *const compilers[] = {"nvrtc", "nvcc"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        const char *folder = write_source(
            code, test_format("`compiler`: `%s`, `include`: [`more`], `options`: [`-DSECOND=<two.h>`],", compilers[i]));
        test_write(folder, "names.h", "#define FIRST \"one.h\"\n");
        test_write(folder, "one.h", "#define ONE 1\n");
        test_write(folder, "more/two.h", "#define TWO 2\n");
        assert_exit(run_tuner("check", folder), 0);
    }
}

static void without_nvcc_the_lack_is_named(void **state) {
    (void)state;
    setenv("TUNER_NVCC", "/nonexistent", true);
    const char *program = assert_exit(run_tuner("check", write_source(KERNEL "int main() {}", "")), 1).err;
    const char *header = assert_exit(run_tuner("check", write_source("#include <vector>\n" KERNEL, "")), 1).err;
    process_result built_in = run_tuner("check", "grayscale", "--variants", "0");
    unsetenv("TUNER_NVCC");

    assert_contains(program, "k.cu needs nvcc: nvcc was not found");
    assert_contains(header,
                    "cannot open source file \"vector\"\n(from NVRTC; nvcc takes more, but: nvcc was not found");
    assert_exit(built_in, 0);
}

static bool is_left(const char *pattern) {
    glob_t found;
    bool any = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return any;
}

/* The stand-in for nvcc has a child, as the real one does. */
static void an_nvcc_that_overruns_leaves_no_process_and_no_file(void **state) {
    (void)state;
    const char *folder = write_source(KERNEL, "`compiler`: `nvcc`,");
    const char *slow =
        test_write(folder, "nvcc", test_format("#!/bin/sh\nsleep 100 &\necho $! >'%s/child'\nwait\n", folder));
    assert_exit(run_program("chmod", "+x", slow), 0);
    const char *scratch = test_folder();
    process_result result = run_program("env", test_format("TUNER_NVCC=%s", slow), test_format("TMPDIR=%s", scratch),
                                        TUNER_BINARY, "check", folder, "--compile-timeout", "2s");
    assert_contains(assert_exit(result, 1).err, "it was still compiling after 2 s");

    const char *child = test_format("/proc/%ld/cwd/", strtol(test_read(test_format("%s/child", folder)), NULL, 10));
    const char *workspaces = test_format("%s/tuner-*", scratch);
    for (int waited_ms = 0; waited_ms < 30000 && (access(child, F_OK) == 0 || is_left(workspaces)); waited_ms += 10) {
        usleep(10000);
    }
    assert_false(access(child, F_OK) == 0 || is_left(workspaces));
}

static void either_compiler_shows_its_ptx(void **state) {
    (void)state;
    const char *code = "constexpr int B = 1; __global__ void k(int *x) { *x = 1000 + B; }";
    const char *compilers[] = {"nvrtc", "nvcc"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        const char *folder = write_source(code, test_format("`macros`: true, `compiler`: `%s`,", compilers[i]));
        const char *ptx = assert_exit(run_tuner("render", folder, "--ptx"), 0).out;
        assert_contains(ptx, ".entry _Z1kPi");
        assert_contains(ptx, "1032");
    }
}

static void sass_comes_from_nvdisasm(void **state) {
    (void)state;
    process_result result = run_tuner("render", write_source(KERNEL, ""), "--sass");
    if (strstr(result.err, "nvdisasm, which was not found")) {
        skip();
    }
    assert_contains(assert_exit(result, 0).out, "STG");
}

/* Builds and links the export with its own build line, and gives its text. */
static const char *build_export(const char *folder) {
    const char *path = test_format("%s/out/tuned.cu", folder);
    test_write(folder, "out/main.cu", "#include \"tuned.cu\"\nint main() {}\n");
    test_database_create();
    assert_exit(run_tuner("export", "--format", "cuda", folder, "-o", path), 0);
    const char *script = "cd \"$1/out\" && \"$2\" $(sed -n 's/^ \\* Build with: nvcc //p' tuned.cu) main.cu -o program";
    assert_exit(run_program("sh", "-c", script, "-", folder, nvcc_path), 0);
    return test_read(path);
}

static void an_export_builds_what_only_nvrtc_took_and_includes_libraries(void **state) {
    (void)state;
    const char *folder = write_source(
        "#include <large/all.h>\n#include <small.h>\nfloat one() { return SMALL + large::large_9999 + large::added; }\n"
        "__global__ void k(float *x) {\n#pragma unroll B\nfor (int i = 0; i < 64; i++) x[i] += one(); }\n",
        "`macros`: true, `options`: [`-default-device`], `include`: [`vendor`, `own`],");
    text large = {0};
    for (int i = 0; i < 10000; i++) {
        text_printf(&large, "constexpr int large_%d = %d;\n", i, i);
    }
    test_write(folder, "vendor/large/all.h", test_format("#pragma once\nnamespace large {\n%s}\n", test_keep(&large)));
    test_write(folder, "own/small.h", "#define SMALL 1\nnamespace large { constexpr int added = 1; }\n");
    assert_exit(run_tuner("check", folder), 0);

    const char *written = build_export(folder);
    assert_contains(written, "#include <large/all.h>");
    assert_lacks(written, "large_5000");
    assert_contains(written, "#define SMALL 1");

    /* One copy of a library could not serve two values of a macro that it uses. */
    const char *all = test_read(test_format("%s/vendor/large/all.h", folder));
    test_write(folder, "vendor/large/all.h", test_format("%sconstexpr int doubled = 2 * B;\n", all));
    assert_contains(assert_exit(run_tuner("export", "--format", "cuda", folder), 0).out, "large_5000");
}

static void an_export_builds_with_a_launcher_and_its_program(void **state) {
    (void)state;
    write_source("", "");
    assert_contains(build_export(write_slices_family("{}")), "--default-stream=per-thread");
}

static void a_launcher_that_makes_a_tensor_map_is_linked_with_the_driver(void **state) {
    (void)state;
    const char *folder = write_source_and_step(
        "#include <cuda.h>\n__global__ void k(const __grid_constant__ CUtensorMap map) {}\n"
        "void launch(float *x) { CUtensorMap map; cuuint64_t extent = 64; cuuint32_t box = 8, step = 1;\n"
        "cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, x, &extent, &extent, &box, &step, {}, {}, {},"
        " {});\nk<<<1, B>>>(map); }\n",
        "`macros`: true,", "{`call`: `launch`, `args`: [`x`]}");
    assert_exit(run_tuner("check", folder), 0);
    assert_contains(build_export(folder), " -lcuda");
}

static void a_launcher_defined_outside_its_namespace_may_share_its_kernels_name(void **state) {
    (void)state;
    const char *folder = write_source_and_step(
        "typedef double real;\nnamespace n { __global__ void k(real *x, int) {} cudaError_t k(real *x); }\n"
        "cudaError_t n::k(real *x) { k<<<1, B>>>(x, 0); static_assert(sizeof(real) == 4); return cudaSuccess; }\n",
        "`macros`: {`B`: `B`, `real`: `'float'`},", "{`call`: `n::k`, `args`: [`x`]}");
    assert_exit(run_tuner("check", folder), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_kernels_stay_on_nvrtc),
        cmocka_unit_test(nvcc_takes_what_nvrtc_refuses),
        cmocka_unit_test(a_macro_may_have_a_name_that_the_runtimes_header_uses),
        cmocka_unit_test(the_user_may_choose_and_the_choice_is_in_the_fingerprint),
        cmocka_unit_test(a_mistake_is_reported_in_nvccs_words_at_the_users_line),
        cmocka_unit_test(a_header_may_be_named_by_a_macro_or_tested_for),
        cmocka_unit_test(without_nvcc_the_lack_is_named),
        cmocka_unit_test(an_nvcc_that_overruns_leaves_no_process_and_no_file),
        cmocka_unit_test(either_compiler_shows_its_ptx),
        cmocka_unit_test(sass_comes_from_nvdisasm),
        cmocka_unit_test(an_export_builds_what_only_nvrtc_took_and_includes_libraries),
        cmocka_unit_test(an_export_builds_with_a_launcher_and_its_program),
        cmocka_unit_test(a_launcher_that_makes_a_tensor_map_is_linked_with_the_driver),
        cmocka_unit_test(a_launcher_defined_outside_its_namespace_may_share_its_kernels_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
