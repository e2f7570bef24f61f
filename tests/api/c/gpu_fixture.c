#include "tests/api/c/gpu_fixture.h"

#include <stdlib.h>

int gpu_fixture_set_up(void **state) {
    *state = calloc(1, sizeof(gpu_fixture));
    return *state ? 0 : 1;
}

int gpu_fixture_tear_down(void **state) {
    gpu_fixture *fixture = *state;
    tuner_close(fixture->results);
    device_free(&fixture->gpu, (CUdeviceptr)fixture->x);
    device_close(&fixture->gpu);
    free(fixture);
    return 0;
}

gpu_fixture *gpu_fixture_open(void **state) {
    gpu_fixture *fixture = *state;
    error err;
    CUdeviceptr memory = 0;
    size_t bytes = sizeof(float) * 2 * COUNT;
    assert_ok(device_open(0, &fixture->gpu, &err), err);
    assert_ok(device_allocate(&fixture->gpu, bytes, &memory, &err), err);
    assert_ok(device_set(&fixture->gpu, memory, 0, bytes, &err) && device_wait(&fixture->gpu, &err), err);
    fixture->x = (float *)memory;
    fixture->y = fixture->x + COUNT;
    return fixture;
}

tuner_plan *prepare(gpu_fixture *fixture, const char *family, const char *shape) {
    fixture->results = fixture->results ? fixture->results : open_results(NULL);
    tuner_plan *plan = NULL;
    assert_succeeds(tuner_prepare, fixture->results, family, shape, NULL, &plan);
    return plan;
}

CUgraphExec capture(const gpu_fixture *fixture, tuner_plan *plan, const tuner_call *call) {
    CUgraph graph = NULL;
    CUgraphExec result = NULL;
    assert_cuda(fixture, cuStreamBeginCapture, call->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_succeeds(tuner_run, plan, call);
    assert_cuda(fixture, cuStreamEndCapture, call->stream, &graph);
    assert_cuda(fixture, cuGraphInstantiate, &result, graph, 0);
    assert_cuda(fixture, cuGraphDestroy, graph);
    return result;
}

static void fetch(const gpu_fixture *fixture, const void *address, void *word) {
    assert_int_equal(fixture->gpu.cuda.cuCtxSynchronize(), CUDA_SUCCESS);
    assert_cuda(fixture, cuMemcpyDtoH, word, (CUdeviceptr)address, 4);
}

float float_at(const gpu_fixture *fixture, const float *address) {
    float number = 0;
    fetch(fixture, address, &number);
    return number;
}

int int_at(const gpu_fixture *fixture, const void *address) {
    int number = 0;
    fetch(fixture, address, &number);
    return number;
}
