#include "tests/tuner/library/bench.h"

#include <stdlib.h>

int bench_set_up(void **state) {
    *state = calloc(1, sizeof(bench));
    return *state ? 0 : 1;
}

int bench_tear_down(void **state) {
    bench *bench = *state;
    tuner_close(bench->results);
    device_free(&bench->gpu, (CUdeviceptr)bench->x);
    device_close(&bench->gpu);
    free(bench);
    return 0;
}

bench *bench_open(void **state) {
    bench *bench = *state;
    error err;
    CUdeviceptr memory = 0;
    size_t bytes = sizeof(float) * 2 * COUNT;
    assert_ok(device_open(0, &bench->gpu, &err) && device_allocate(&bench->gpu, bytes, &memory, &err) &&
                  device_set(&bench->gpu, memory, 0, bytes, &err) && device_wait(&bench->gpu, &err),
              err);
    bench->x = (float *)memory;
    bench->y = bench->x + COUNT;
    return bench;
}

tuner_plan *prepare(bench *bench, const char *family, const char *shape) {
    bench->results = bench->results ? bench->results : open_results(NULL);
    tuner_plan *plan = NULL;
    assert_succeeds(tuner_prepare, bench->results, family, shape, NULL, &plan);
    return plan;
}

CUgraphExec capture(const bench *bench, tuner_plan *plan, const tuner_call *call) {
    CUgraph graph = NULL;
    CUgraphExec result = NULL;
    assert_cuda(bench, cuStreamBeginCapture, call->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_succeeds(tuner_run, plan, call);
    assert_cuda(bench, cuStreamEndCapture, call->stream, &graph);
    assert_cuda(bench, cuGraphInstantiate, &result, graph, 0);
    assert_cuda(bench, cuGraphDestroy, graph);
    return result;
}

static void fetch(const bench *bench, const void *address, void *word) {
    assert_int_equal(bench->gpu.cuda.cuCtxSynchronize(), CUDA_SUCCESS);
    assert_cuda(bench, cuMemcpyDtoH, word, (CUdeviceptr)address, 4);
}

float float_at(const bench *bench, const float *address) {
    float number = 0;
    fetch(bench, address, &number);
    return number;
}

int int_at(const bench *bench, const void *address) {
    int number = 0;
    fetch(bench, address, &number);
    return number;
}
