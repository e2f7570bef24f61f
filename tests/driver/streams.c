/* libcuda: streams and events. Work runs as it is queued, unless it is being captured. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "tests/driver/operation.h"

struct CUstream_st {
    CUgraph capture;
    node_set past;
    unsigned long long id;
    unsigned long long capture_id; /* Of the capture that `past` is about. */
};

struct CUevent_st {
    struct CUstream_st stream;
    uint64_t time_ns;
};

static atomic_ullong last_id;
static atomic_int captures;
static atomic_int strict_captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static CUstream or_default(CUstream stream) {
    static struct CUstream_st legacy;
    static _Thread_local struct CUstream_st per_thread;
    return stream == CU_STREAM_PER_THREAD ? &per_thread : stream ? stream : &legacy;
}

bool machine_is_capturing_strictly(void) {
    return strict_captures > 0 && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
}

bool machine_is_capturing(void) {
    return captures > 0;
}

static CUresult enqueue(CUstream stream, operation *operation) {
    stream = or_default(stream);
    CUgraph graph = stream->capture;
    CUresult before = machine_fault();
    if (!graph) {
        operation_run(operation, false);
        return before;
    }
    if (graph->count == MAX_NODES) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    operation->after = stream->past;
    stream->past |= (node_set)1 << graph->count;
    graph->nodes[graph->count++] = *operation;
    return before;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra) {
    if (config->sharedMemBytes > (unsigned)f->dynamic_shared_limit) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    operation launch = operation_of_launch(f, config->gridDimX, config->blockDimX, kernelParams);
    return enqueue(config->hStream, &launch);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    return enqueue(hStream, &(operation){.to = (void *)dstDevice, .byte = uc, .bytes = N});
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream) {
    return enqueue(hStream, &(operation){.to = (void *)dstDevice, .from = (void *)srcDevice, .bytes = ByteCount});
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount, CUstream hStream) {
    return cuMemcpyDtoDAsync(dstDevice, (CUdeviceptr)srcHost, ByteCount, hStream);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
    memcpy(dstHost, (void *)srcDevice, ByteCount);
    return machine_fault();
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    *phStream = calloc(1, sizeof **phStream);
    (*phStream)->id = ++last_id;
    return machine_fault();
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId) {
    *streamId = or_default(hStream)->id;
    return machine_fault();
}

CUresult cuStreamDestroy(CUstream hStream) {
    free(hStream);
    return machine_fault();
}

CUresult cuStreamSynchronize(CUstream hStream) {
    return machine_fault();
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    *phEvent = calloc(1, sizeof **phEvent);
    return machine_fault();
}

CUresult cuEventDestroy(CUevent hEvent) {
    free(hEvent);
    return machine_fault();
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    *hEvent = (struct CUevent_st){*or_default(hStream), machine_now_ns()};
    return machine_fault();
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    CUstream stream = or_default(hStream);
    stream->past = hEvent->stream.past | (stream->capture_id == hEvent->stream.capture_id ? stream->past : 0);
    stream->capture = hEvent->stream.capture;
    stream->capture_id = hEvent->stream.capture_id;
    return machine_fault();
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    *pMilliseconds = 1e-6F * (float)(hEnd->time_ns - hStart->time_ns);
    return machine_fault();
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    *hStream = (struct CUstream_st){calloc(1, sizeof *hStream->capture), 0, hStream->id, ++last_id};
    hStream->capture->strict = mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    captures++;
    strict_captures += hStream->capture->strict;
    return machine_fault();
}

CUresult cuStreamGetCaptureInfo(CUstream hStream, CUstreamCaptureStatus *captureStatus_out, cuuint64_t *id_out,
                                CUgraph *graph_out, const CUgraphNode **dependencies_out,
#if CUDA_VERSION >= 13000
                                const CUgraphEdgeData **edgeData_out,
#endif
                                size_t *numDependencies_out) { /* NOLINT(readability-non-const-parameter) */
    *graph_out = or_default(hStream)->capture;
    *captureStatus_out = *graph_out ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    *id_out = or_default(hStream)->capture_id;
    return machine_fault();
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    bool joined = (size_t)__builtin_popcountll(hStream->past) == hStream->capture->count;
    *phGraph = hStream->capture;
    captures--;
    strict_captures -= hStream->capture->strict;
    *hStream = (struct CUstream_st){.id = hStream->id};
    return joined ? machine_fault() : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}
