/* Which answer runs when the winner cannot. Built twice: for the test driver, and for a real GPU. */
#include <dlfcn.h>
#include <stdlib.h>

#include "tests/api/c/gpu_fixture.h"

/* y = x + 1 by default, and else x + 2, for n blocks of 1,024 floats. */
static const char *write_picky_family(void) {
    return write_family("{`format`: 1, `name`: `picky`, `source`: `plumbing.cu`, `shape`: {`n`: {}},"
                        " `parameters`: {`WAY`: [`plain`, `vectors`, `staged`, `cooperative`, `clustered`]},"
                        " `define`: {`times`: `1 if WAY == 'plain' else 2`},"
                        " `buffers`: {`x`: {`type`: `f32`, `count`: `1024 * n`, `role`: `input`},"
                        "   `y`: {`type`: `f32`, `count`: `1024 * n`, `role`: `output`}},"
                        " `steps`: [{`kernel`: `add<times>`, `grid`: `n`, `block`: 1024, `shared`: `4096 * n if WAY == "
                        "'staged' else 0`,"
                        "   `cooperative`: `WAY == 'cooperative'`, `cluster`: `16 if WAY == 'clustered' else 1`,"
                        "   `args`: [`x`, `y`, {`f32`: 1}, {`i64`: 0}]}], `reference`: [{`memset`: `y`}]}");
}

/* With room for 2,048 blocks. */
static gpu_fixture *open_roomy_gpu(void **state) {
    const size_t bytes = 16 << 20;
    gpu_fixture *fixture = open_gpu(state);
    device_free(&fixture->gpu, (CUdeviceptr)fixture->x);
    error err;
    assert_ok(device_allocate(&fixture->gpu, bytes, (CUdeviceptr *)&fixture->x, &err), err);
    assert_ok(device_set(&fixture->gpu, (CUdeviceptr)fixture->x, 0, bytes, &err) && device_wait(&fixture->gpu, &err),
              err);
    fixture->y = fixture->x + bytes / sizeof(float) / 2;
    return fixture;
}

static float run_at_offset(const gpu_fixture *fixture, tuner_plan *plan, size_t offset) {
    assert_succeeds(tuner_run, plan, &CALL(NULL, fixture->x + offset, fixture->y));
    return float_at(fixture, fixture->y);
}

static void buffers_that_lack_the_winners_alignment_go_to_the_next_answer(void **state) {
    gpu_fixture *fixture = open_roomy_gpu(state);
    const char *picky = write_picky_family();
    store_checked_winner(picky, &fixture->gpu.environment.gpu, "n=2", "WAY=vectors", 1, 100, 16);
    store_checked_winner(picky, &fixture->gpu.environment.gpu, "n=3", "WAY=staged", 1, 100, 8);
    store_checked_winner(picky, &fixture->gpu.environment.gpu, "n=50", "WAY=plain", 1, 100, 4);
    tuner_plan *plan = prepare(fixture, picky, "n=2");

    assert_contains(tuner_plan_json(plan), test_json("`extents`:[2048],`bytes`:8192,`alignment`:16}"));
    assert_float_equal(run_at_offset(fixture, plan, 0), 2, 0);
    assert_float_equal(run_at_offset(fixture, plan, 1), 1, 0);
    assert_float_equal(run_at_offset(fixture, plan, 2), 2, 0);
    assert_float_equal(run_at_offset(fixture, plan, 3), 1, 0);
    assert_float_equal(run_at_offset(fixture, plan, 4), 2, 0);
}

static void an_answer_whose_alignment_was_never_tested_does_not_get_them(void **state) {
    gpu_fixture *fixture = open_roomy_gpu(state);
    const char *picky = write_picky_family();
    store_checked_winner(picky, &fixture->gpu.environment.gpu, "n=2", "WAY=vectors", 1, 100, 16);
    tuner_plan *plan = prepare(fixture, picky, "n=2");

    assert_fails(TUNER_ERROR_INVALID, "picky: the buffer y must be aligned to 16 bytes", tuner_run, plan,
                 &CALL(NULL, fixture->x, fixture->y + 1));
    assert_float_equal(float_at(fixture, fixture->y + 1), 0, 0);
    assert_float_equal(run_at_offset(fixture, plan, 0), 2, 0);
}

static void a_winner_that_needs_too_much_here_gives_way(void **state) {
    gpu_fixture *fixture = open_roomy_gpu(state);
    const char *picky = write_picky_family();
    store_winner(picky, &fixture->gpu.environment.gpu, "n=4", "WAY=cooperative");
    store_winner(picky, &fixture->gpu.environment.gpu, "n=8", "WAY=staged");

    assert_float_equal(run_at_offset(fixture, prepare(fixture, picky, "n=4"), 0), 2, 0);
    assert_float_equal(run_at_offset(fixture, prepare(fixture, picky, "n=40"), 0), 2, 0);
    assert_float_equal(run_at_offset(fixture, prepare(fixture, picky, "n=1000"), 0), 1, 0);
    assert_contains(tuner_plan_json(prepare(fixture, picky, "n=1000")), "\"match\":\"default\"");
}

#ifdef ON_REAL_GPU
#define DRIVER(function, ...)                                                                                          \
    assert_int_equal(((__typeof__(&(function)))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #function))(__VA_ARGS__),       \
                     CUDA_SUCCESS)

/* Of 8 SMs, which hold 16 of the family's blocks. */
static CUgreenCtx create_green_context(const gpu_fixture *fixture) {
    CUdevResource all;
    CUdevResource part;
    CUdevResourceDesc description = NULL;
    CUgreenCtx green = NULL;
    DRIVER(cuDeviceGetDevResource, fixture->gpu.handle, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, &part, &(unsigned){1}, &all, NULL, 0, 8);
    DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    DRIVER(cuGreenCtxCreate, &green, description, fixture->gpu.handle, CU_GREEN_CTX_DEFAULT_STREAM);
    return green;
}

static void enter_small_context(const gpu_fixture *fixture) {
    CUcontext context = NULL;
    DRIVER(cuCtxFromGreenCtx, &context, create_green_context(fixture));
    assert_cuda(fixture, cuCtxSetCurrent, context);
}
#define COOPERATIVE_SHAPE "n=48"

static void a_launch_that_a_small_stream_declines_gives_way(void **state) {
    gpu_fixture *fixture = open_roomy_gpu(state);
    const char *picky = write_picky_family();
    store_winner(picky, &fixture->gpu.environment.gpu, COOPERATIVE_SHAPE, "WAY=cooperative");
    tuner_plan *plan = prepare(fixture, picky, COOPERATIVE_SHAPE);
    assert_float_equal(run_at_offset(fixture, plan, 0), 2, 0);

    CUstream small = NULL;
    DRIVER(cuGreenCtxStreamCreate, &small, create_green_context(fixture), CU_STREAM_NON_BLOCKING, 0);
    assert_succeeds(tuner_run, plan, &CALL(small, fixture->x, fixture->y));
    assert_cuda(fixture, cuStreamSynchronize, small);
    assert_float_equal(float_at(fixture, fixture->y), 1, 0);
}

/* From end to end: tuning finds out what the manifest does not say. */
static void a_tuned_kernel_that_loads_vectors_never_gets_an_offset_pointer(void **state) {
    gpu_fixture *fixture = open_roomy_gpu(state);
    const char *folder = write_family(
        "{`format`: 1, `name`: `copy`, `source`: `copy.cu`, `shape`: {`n`: {}}, `shapes`: [{`n`: 1048576}],"
        " `parameters`: {`WIDE`: [0, 1]}, `constraints`: [`n % 4 == 0`], `reference`: `default`,"
        " `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`},"
        "   `y`: {`type`: `f32`, `count`: `n`, `role`: `output`}},"
        " `steps`: [{`kernel`: `copy<WIDE>`, `grid`: `cdiv(n, 1024) if WIDE else 1`, `block`: 256,"
        "   `args`: [`x`, `y`, {`i64`: `n`}]}]}");
    test_write(folder, "copy.cu",
               "template <int WIDE> __global__ void copy(const float *x, float *y, long long n) {\n"
               "    const long long rank = 256LL * blockIdx.x + threadIdx.x;\n"
               "    if (WIDE && 4 * rank < n) ((float4 *)y)[rank] = ((const float4 *)x)[rank];\n"
               "    for (long long i = rank; !WIDE && i < n; i += 256) y[i] = x[i];\n"
               "}\n");
    assert_exit(run_tuner("tune", folder), 0);
    error err;
    assert_ok(device_write(&fixture->gpu, (CUdeviceptr)fixture->x, (float[]){5, 7}, 8, &err), err);

    tuner_plan *plan = prepare(fixture, folder, "n=1048576");
    assert_contains(tuner_plan_json(plan), "\"WIDE\":1");
    assert_float_equal(run_at_offset(fixture, plan, 0), 5, 0);

    tuner_error told = {""};
    bool is_refused = tuner_run(plan, &CALL(NULL, fixture->x + 1, fixture->y), &told) != TUNER_OK;
    assert_contains(told.message, is_refused ? "x must be aligned to 16 bytes" : "");
    assert_float_equal(float_at(fixture, fixture->y), is_refused ? 5 : 7, 0);
}
#else
#define enter_small_context(fixture) setenv("TEST_DRIVER_CONTEXT_SMS", "1", true)
#define COOPERATIVE_SHAPE "n=4"
#endif

static void a_grid_or_a_cluster_that_a_part_of_the_gpu_cannot_hold_gives_way(void **state) {
    gpu_fixture *fixture = open_roomy_gpu(state);
    const char *picky = write_picky_family();
    store_winner(picky, &fixture->gpu.environment.gpu, COOPERATIVE_SHAPE, "WAY=cooperative");
    store_winner(picky, &fixture->gpu.environment.gpu, "n=512", "WAY=clustered");
    assert_float_equal(run_at_offset(fixture, prepare(fixture, picky, COOPERATIVE_SHAPE), 0), 2, 0);
    tuner_close(fixture->results);
    fixture->results = NULL;

    enter_small_context(fixture);
    assert_float_equal(run_at_offset(fixture, prepare(fixture, picky, COOPERATIVE_SHAPE), 0), 1, 0);
    assert_float_equal(run_at_offset(fixture, prepare(fixture, picky, "n=512"), 0), 1, 0);
    assert_cuda(fixture, cuCtxSetCurrent, fixture->gpu.context);
    unsetenv("TEST_DRIVER_CONTEXT_SMS");
}

static void a_winner_of_other_sources_gives_way_to_the_default(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *add = write_add_family();
    store_winner(add, &fixture->gpu.environment.gpu, "n=64", "TIMES=2");
    test_write(add, "common.cuh", test_format("%s// Edited.\n", test_read(test_format("%s/common.cuh", add))));

    assert_contains(tuner_plan_json(prepare(fixture, add, "n=64")), "\"verified\":false,\"stale\":true");
    assert_float_equal(run_at_offset(fixture, prepare(fixture, add, "n=64"), 0), 1, 0);
    assert_float_equal(run_at_offset(fixture, prepare(fixture, add, "n=128"), 0), 1, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(buffers_that_lack_the_winners_alignment_go_to_the_next_answer),
        TEST(an_answer_whose_alignment_was_never_tested_does_not_get_them),
        TEST(a_winner_that_needs_too_much_here_gives_way),
        TEST(a_winner_of_other_sources_gives_way_to_the_default),
        TEST(a_grid_or_a_cluster_that_a_part_of_the_gpu_cannot_hold_gives_way),
#ifdef ON_REAL_GPU
        TEST(a_tuned_kernel_that_loads_vectors_never_gets_an_offset_pointer),
        TEST(a_launch_that_a_small_stream_declines_gives_way),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
