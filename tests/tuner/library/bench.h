/* A GPU with two small buffers, on which a test runs libtuner's plans. */
#ifndef TESTS_TUNER_LIBRARY_BENCH_H
#define TESTS_TUNER_LIBRARY_BENCH_H

#include "kernels/cuda/device.h"
#include "tests/tuner/library/calls.h"

enum {
    COUNT = 128
};

typedef struct {
    device gpu;
    tuner_results *results;
    float *x; /* COUNT zeros, and then room for COUNT more, which is y. */
    float *y;
} bench;

#define TEST(name) cmocka_unit_test_setup_teardown(name, bench_set_up, bench_tear_down)
int bench_set_up(void **state);
int bench_tear_down(void **state);

#ifdef ON_REAL_GPU
#define open_gpu(state) (require_gpu(), bench_open(state))
#else
#define open_gpu(state) (load_test_driver(), bench_open(state))
#endif
bench *bench_open(void **state);

#define assert_cuda(bench, function, ...) assert_int_equal((bench)->gpu.cuda.function(__VA_ARGS__), CUDA_SUCCESS)

#define CALL(on, ...)                                                                                                  \
    ((tuner_call){.size = sizeof(tuner_call),                                                                          \
                  .buffers = (void *[]){__VA_ARGS__},                                                                  \
                  .buffer_count = COUNT_OF(((void *[]){__VA_ARGS__})),                                                 \
                  .stream = (on)})

tuner_plan *prepare(bench *bench, const char *family, const char *shape);
CUgraphExec capture(const bench *bench, tuner_plan *plan, const tuner_call *call);

/* Both wait for the GPU first. */
float float_at(const bench *bench, const float *address);
int int_at(const bench *bench, const void *address);

#endif
