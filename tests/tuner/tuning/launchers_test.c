/* Steps that call host code, and arguments of every form. Built twice: for the test driver, and for a real GPU. */
#include "tests/support/launchers.h"

#include "tests/support/compiler.h"
#include "tests/support/families.h"
#include "tests/support/gpu.h"

static void choose_gpu_and_nvcc(void) {
    choose_gpu();
    if (!compiler_exists(LANGUAGE_CUDA)) {
        skip();
    }
}

static void a_constant_steers_a_launchers_loop(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder = write_slices_family("{}");
    process_result tuned = assert_exit(run_tuner("tune", folder), 0);
    assert_contains(tuned.out, "2 ok");
    assert_contains(assert_exit(run_tuner("best", folder, "--shape", "n=64"), 0).out, "SLICE=64\n");
    assert_contains(assert_exit(run_tuner("render", folder), 0).out, "call add_by_slices(x, y, {i32 0, i32 64}:8)");
    const char *explained = assert_exit(run_tuner("explain", folder), 0).out;
    assert_contains(explained, "add_by_slices");
    assert_lacks(explained, "do not match the plan's steps");
}

static void a_launcher_can_be_the_reference(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder = write_slices_family(
        "{`parameters`: {`SLICE`: [16], `ADDEND`: [0.5, 1.5]},"
        " `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`}, `y`: {`type`: `f32`, `count`: `n`, `role`: "
        "`output`}},"
        " `steps`: [{`memset`: `y`}, {`kernel`: `add_slice`, `grid`: 1, `block`: 128, `args`: [`x`, `y`, {`i32`: `n`}, "
        "{`f32`: `ADDEND`}]}],"
        " `reference`: [{`call`: `add_by_slices`, `setup`: `prepare`, `args`: [`x`, `y`, {`i32`: [0, `n`]}]}]}");
    assert_contains(assert_exit(run_tuner("tune", folder), 0).out, "1 ok, 1 wrong");
}

static void a_launcher_may_share_its_kernels_name(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder = write_slices_family(
        "{`parameters`: {}, `steps`: [{`memset`: `y`}, {`call`: `add_slice`, `args`: [`x`, `y`, {`i32`: `n`}]}]}");
    assert_contains(assert_exit(run_tuner("bench", folder), 0).out, "1.00x");
}

static void a_launcher_that_cannot_run_in_a_graph_is_told_which_call_is_at_fault(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder =
        write_slices_family("{`parameters`: {`FAULT`: `range(7)`}, `macros`: false,"
                            " `steps`: [{`call`: `misbehave`, `args`: [`x`, `y`, {`i32`: `n`}, {`i32`: `FAULT`}]}]}");
    assert_contains(assert_exit(run_tuner("tune", folder, "--strategy", "exhaustive"), 0).out, "1 ok");

    static const char *const reasons[] = {
        "misbehave: it calls cudaMalloc, which a CUDA graph cannot capture; pass a scratch buffer",
        "misbehave: it calls cudaDeviceSynchronize, which a CUDA graph cannot capture",
        "the assertion `fault != ASSERTS` failed",
        "it called exit(3)",
        "misbehave: invalid ",
        "it threw an exception",
    };
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        assert_trial(folder, test_format("FAULT=%zu", i + 1), OUTCOME_OVER_LIMIT, reasons[i]);
    }
}

static void a_call_is_checked_against_the_launchers_parameters(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder = write_slices_family(
        "{`parameters`: {}, `steps`: [{`call`: `add_by_slices`, `args`: [`x`, {`f32`: 0}, {`i32`: [0, 1, 2]}]},"
        " {`call`: `add_by_slices`, `args`: [`x`]}, {`call`: `add_by_slice5`}, {`call`: `elsewhere`}]}");
    const char *log = assert_exit(run_tuner("check", folder), 1).err;
    assert_contains(log, "argument 2 of add_by_slices: a scalar is passed");
    assert_contains(log, "argument 3 of add_by_slices: a struct of 12 bytes is passed, but the kernel takes one of 8");
    assert_contains(log, "add_by_slices takes 3 besides streams and handles");
    assert_contains(log, "did you mean \"add_by_slices\"?");
    assert_contains(log, "undefined reference to `elsewhere()'");
}

/* -2 * (0.25 * x + -0.75 * x) + 0.5, where the 0.5 comes from a buffer or is left out. */
static void structs_vectors_and_null_reach_the_kernel(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *job = "{`struct`: []}, {`struct`: [{`i8`: -2}, {`struct`: [`x`, `x`]}, {`f32x4`: [0.25, 9, 9, -0.75]}, "
                      "`y`, {`i16`: `n`}]}";
    const char *folder = write_slices_family(
        test_format("{`parameters`: {`BIASED`: [true, false]}, `macros`: false,"
                    " `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`, `fill`: {`formula`: `i`}},"
                    "   `in`: {`type`: `f32`, `count`: 1, `role`: `input`, `fill`: {`constant`: 0.5}},"
                    "   `y`: {`type`: `f32`, `count`: `n`, `role`: `output`, `expected`: {`formula`: `i + 0.5`}}},"
                    " `steps`: [{`if`: `BIASED`, `kernel`: `run_job`, `grid`: 1, `block`: 128, `args`: [%s, `in`]},"
                    "   {`if`: `not BIASED`, `kernel`: `run_job`, `grid`: 1, `block`: 128, `args`: [%s, null]}]}",
                    job, job));
    assert_exit(run_tuner("check", folder), 0);
    assert_contains(assert_exit(run_tuner("tune", folder), 0).out, "1 ok, 1 wrong");
    assert_trial(folder, "BIASED=false", OUTCOME_WRONG, "y[0] is 0, expected 0.5");
}

static void a_table_of_pointers_is_made_on_the_gpu(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder = write_slices_family(
        "{`parameters`: {}, `macros`: false,"
        " `buffers`: {`x`: {`type`: `f32`, `count`: [`n`, 3], `role`: `input`, `fill`: {`formula`: `i`}},"
        "   `rows`: {`type`: `u64`, `count`: `n`, `role`: `scratch`},"
        "   `y`: {`type`: `f32`, `count`: `n`, `role`: `output`, `expected`: {`formula`: `3 * i if i else 2`}}},"
        " `steps`: [{`pointers`: `rows`, `to`: `x`, `count`: `n`, `stride`: 3},"
        "   {`pointers`: `rows`, `to`: {`buffer`: `x`, `offset`: 2}, `count`: 1},"
        "   {`kernel`: `gather_heads`, `grid`: 1, `block`: 128, `args`: [`rows`, `y`, {`i32`: `n`}]}]}");
    assert_exit(run_tuner("check", folder), 0);
    assert_contains(assert_exit(run_tuner("tune", folder), 0).out, "1 ok");
}

/* 448 is the largest e4m3. Read as IEEE 754 would have it, it and the seven below it would all be NaN or infinite. */
static void eight_bit_floats_are_filled_and_compared_as_numbers(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder = write_slices_family(
        "{`parameters`: {`STEPS`: [0, 4]}, `macros`: false,"
        " `buffers`: {`x`: {`type`: `f8_e4m3`, `count`: `n`, `role`: `input`, `fill`: {`uniform`: [440, 9000]}},"
        "   `truths`: {`type`: `bool`, `count`: `n`, `role`: `input`},"
        "   `y`: {`type`: `f8_e4m3`, `count`: `n`, `role`: `output`}}, `tolerance`: {`absolute`: 1},"
        " `reference`: [{`copy`: `x`, `to`: `y`}],"
        " `steps`: [{`kernel`: `step_bytes`, `grid`: 1, `block`: 128, `args`: [`x`, `truths`, `y`, {`i32`: `n`}, "
        "{`i32`: `STEPS`}]}]}");
    assert_contains(assert_exit(run_tuner("tune", folder), 0).out, "1 ok, 1 wrong");
    assert_trial(folder, "STEPS=4", OUTCOME_WRONG, "is 320, expected 448");
}

static void a_parameter_that_reaches_nothing_is_named_and_not_searched(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(negate_manifest(
        "{`parameters`: {`FAULT`: [`none`], `US`: [20, 30], `UNROLL`: [1, 4, 16]}, `default`: {`UNROLL`: 4}}"));
    assert_contains(assert_exit(run_tuner("check", folder), 0).err, "UNROLL reaches no kernel and no launch");
    process_result tuned = assert_exit(run_tuner("tune", folder), 0);
    assert_contains(tuned.err, "UNROLL reaches no kernel and no launch");
    assert_lacks(tuned.err, "US reaches");
    assert_contains(tuned.out, "2 ok");
    assert_contains(tuned.out, "US=20,UNROLL=4");
}

#ifdef ON_REAL_GPU
static void an_exported_launcher_runs_with_either_default_stream(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder = write_slices_family("{}");
    test_database_create();
    assert_exit(run_tuner("export", "--format", "cuda", folder, "-o", test_format("%s/tuned.cu", folder)), 0);
    test_write(folder, "main.cu",
               "#include \"tuned.cu\"\n"
               "int main() {\n"
               "    float *x, last;\n"
               "    cudaStream_t own;\n"
               "    cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);\n"
               "    cudaMalloc(&x, 512);\n"
               "    cudaMemsetAsync(x, 0, 512, own);\n"
               "    int status = tuner_slices_launch(64, x, x + 64, own);\n"
               "    status |= tuner_slices_launch(64, x + 64, x, own);\n"
               "    cudaMemcpyAsync(&last, x + 63, 4, cudaMemcpyDeviceToHost, own);\n"
               "    status |= cudaStreamSynchronize(own);\n"
               "    printf(\"%d %g\\n\", status, last);\n"
               "}\n");
    const char *script =
        "cd \"$1\" && flags=$(sed -n 's/^ \\* Build with: nvcc //p' tuned.cu) && \"$2\" $flags main.cu && ./a.out &&"
        " \"$2\" $(echo $flags | sed s/per-thread/legacy/) main.cu && ./a.out";
    assert_string_equal(assert_exit(run_program("sh", "-c", script, "-", folder, nvcc_path), 0).out, "0 1\n0 1\n");
}

static void a_launcher_may_call_the_driver_for_a_tensor_map(void **state) {
    (void)state;
    choose_gpu_and_nvcc();
    const char *folder = write_slices_family("{`source`: `mapped.cu`, `parameters`: {`BOX`: [32, 64]}, `macros`: true,"
                                             " `steps`: [{`call`: `add_half`, `args`: [`x`, `y`]}]}");
    test_write(folder, "mapped.cu",
               "#include <cuda.h>\n"
               "__global__ void store(const __grid_constant__ CUtensorMap map, const float *x) {\n"
               "    __shared__ alignas(128) float box[64];\n"
               "    box[threadIdx.x] = x[threadIdx.x] + 0.5f;\n"
               "    asm volatile(\"fence.proxy.async;\" ::: \"memory\");\n"
               "    __syncthreads();\n"
               "    asm volatile(\"cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {0}], [%1];\"\n"
               "                 \"cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\"\n"
               "                 :: \"l\"(&map), \"r\"(unsigned(__cvta_generic_to_shared(box))) : \"memory\");\n"
               "}\n"
               "void add_half(const float *x, float *y) {\n"
               "    CUtensorMap map;\n"
               "    cuuint64_t extent = 64;\n"
               "    cuuint32_t box = BOX, step = 1;\n"
               "    cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, y, &extent, &extent, &box,\n"
               "                           &step, {}, {}, {}, {});\n"
               "    store<<<1, 64>>>(map, x);\n"
               "}\n");
    assert_contains(assert_exit(run_tuner("tune", folder), 0).out, "1 ok, 1 wrong");
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_constant_steers_a_launchers_loop),
        cmocka_unit_test(a_launcher_can_be_the_reference),
        cmocka_unit_test(a_launcher_may_share_its_kernels_name),
        cmocka_unit_test(a_launcher_that_cannot_run_in_a_graph_is_told_which_call_is_at_fault),
        cmocka_unit_test(a_call_is_checked_against_the_launchers_parameters),
        cmocka_unit_test(structs_vectors_and_null_reach_the_kernel),
        cmocka_unit_test(a_table_of_pointers_is_made_on_the_gpu),
        cmocka_unit_test(eight_bit_floats_are_filled_and_compared_as_numbers),
        cmocka_unit_test(a_parameter_that_reaches_nothing_is_named_and_not_searched),
#ifdef ON_REAL_GPU
        cmocka_unit_test(an_exported_launcher_runs_with_either_default_stream),
        cmocka_unit_test(a_launcher_may_call_the_driver_for_a_tensor_map),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
