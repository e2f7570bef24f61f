/* qr through libtuner: called on a stream with ever other buffers, it gives what it gives in the caller's graph. */
#include <math.h>
#include <stdlib.h>

#include "base/rng.h"
#include "kernels/runtime/device.h"
#include "tests/api/c/calls.h"

enum {
    CALLS = 3
};

typedef struct {
    tuner_plan *plan;
    void *buffers[3]; /* a, h, tau */
    tuner_call call;
} factoring;

static bool enqueue(void *context, error *err) {
    (void)err;
    assert_succeeds(tuner_run, ((factoring *)context)->plan, &((factoring *)context)->call);
    return true;
}

static void set_up(const device *gpu, tuner_plan *plan, const float *a, size_t count, factoring *result) {
    *result = (factoring){plan, .call = {sizeof(tuner_call), result->buffers, 3, .stream = gpu->stream}};
    error err;
    for (size_t i = 0; i < 3; i++) {
        assert_ok(device_allocate(gpu, count * sizeof *a, (CUdeviceptr *)&result->buffers[i], &err) &&
                      device_write(gpu, (CUdeviceptr)result->buffers[i], a, count * sizeof *a, &err),
                  err);
    }
}

/* Reads h, and frees the buffers. */
static void finish(const device *gpu, const factoring *done, float *h, size_t count) {
    error err;
    assert_ok(device_read(gpu, h, (CUdeviceptr)done->buffers[1], count * sizeof *h, &err), err);
    for (size_t i = 0; i < 3; i++) {
        device_free(gpu, (CUdeviceptr)done->buffers[i]);
    }
}

static void compare_at(const device *gpu, tuner_results *results, size_t batch, size_t n) {
    tuner_plan *plan = NULL;
    assert_succeeds(tuner_prepare, results, "qr", test_format("batch=%zu,n=%zu", batch, n), NULL, &plan);
    size_t count = batch * n * n;
    float *expected = test_malloc(count * sizeof(float));
    float *found = test_malloc(count * sizeof(float));
    rng rng = {n};
    for (size_t i = 0; i < count; i++) {
        found[i] = (float)(rng_uniform(&rng) - 0.5);
    }

    factoring runs[1 + CALLS];
    for (size_t i = 0; i <= CALLS; i++) {
        set_up(gpu, plan, found, count, &runs[i]);
    }
    error err;
    CUgraphExec graph = device_capture(gpu, enqueue, &runs[0], &err);
    assert_ok(graph && CUDA(&gpu->cuda, &err, cuGraphLaunch, graph, gpu->stream), err);
    for (size_t i = 1; i <= CALLS; i++) {
        enqueue(&runs[i], &err);
    }

    finish(gpu, &runs[0], expected, count);
    assert_true(fabsf(expected[0]) > 1); /* The norm of a column. */
    for (size_t i = 1; i <= CALLS; i++) {
        finish(gpu, &runs[i], found, count);
        size_t close = 0;
        for (size_t j = 0; j < count; j++) {
            close += fabsf(found[j] - expected[j]) <= 1e-4F;
        }
        assert_int_equal(close, count);
    }
    gpu->cuda.cuGraphExecDestroy(graph);
    test_free(expected);
    test_free(found);
}

static void calls_with_moving_buffers_agree_with_a_captured_one(void **state) {
    (void)state;
    require_gpu();
    test_folder();
    device gpu;
    error err;
    assert_ok(device_open(0, &gpu, &err), err);
    tuner_results *results = open_results(NULL);

    compare_at(&gpu, results, 40, 352);
    compare_at(&gpu, results, 2, 4096);
    tuner_close(results);
    device_close(&gpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(calls_with_moving_buffers_agree_with_a_captured_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
