/* A GPU with two small buffers, on which a test runs libtuner's plans. */
#ifndef TESTS_API_C_GPU_FIXTURE_H
#define TESTS_API_C_GPU_FIXTURE_H

#include "kernels/runtime/device.h"
#include "tests/api/c/calls.h"

enum {
    COUNT = 128
};

typedef struct {
    device gpu;
    tuner_results *results;
    float *x; /* COUNT zeros, and then room for COUNT more, which is y. */
    float *y;
} gpu_fixture;

#define TEST(name) cmocka_unit_test_setup_teardown(name, gpu_fixture_set_up, gpu_fixture_tear_down)
int gpu_fixture_set_up(void **state);
int gpu_fixture_tear_down(void **state);

#ifdef ON_REAL_GPU
#define open_gpu(state) (require_gpu(), gpu_fixture_open(state))
#else
#define open_gpu(state) (load_test_driver(), gpu_fixture_open(state))
#endif
gpu_fixture *gpu_fixture_open(void **state);

#define assert_cuda(fixture, function, ...) assert_int_equal((fixture)->gpu.cuda.function(__VA_ARGS__), CUDA_SUCCESS)

#define CALL(on, ...)                                                                                                  \
    ((tuner_call){.size = sizeof(tuner_call),                                                                          \
                  .buffers = (void *[]){__VA_ARGS__},                                                                  \
                  .buffer_count = COUNT_OF(((void *[]){__VA_ARGS__})),                                                 \
                  .stream = (on)})

tuner_plan *prepare(gpu_fixture *fixture, const char *family, const char *shape);
CUgraphExec capture(const gpu_fixture *fixture, tuner_plan *plan, const tuner_call *call);

/* Both wait for the GPU first. */
float float_at(const gpu_fixture *fixture, const float *address);
int int_at(const gpu_fixture *fixture, const void *address);

#endif
