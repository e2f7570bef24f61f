/* libcuda: streams, events and graphs. Work runs as it is queued; a graph runs in the least expected legal order. */
#include <cuda.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/driver/function.h"

enum {
    MAX_NODES = 64,
    OPERATION_NS = 1000,
    SECOND_NS = 1000000000
};

typedef uint64_t node_set;

typedef struct {
    struct CUfunc_st function; /* Without a kernel, it is a copy, or with no source a memset. */
    unsigned grid[3];
    unsigned block[3];
    uint64_t arguments[MAX_PARAMETERS];
    void *to;
    const void *from;
    size_t bytes;
    int byte;
    node_set after;
} operation;

struct CUgraph_st {
    operation nodes[MAX_NODES];
    size_t count;
};

struct CUstream_st {
    CUgraph capture;
    node_set past;
};

struct CUevent_st {
    struct CUstream_st stream;
    uint64_t time_ns;
};

static uint64_t now_ns = 1;
static CUresult sticky_error;
static sigjmp_buf fault;

uint64_t machine_now_ns(void) {
    return now_ns;
}

void machine_spend_ns(uint64_t duration_ns) {
    now_ns += duration_ns;
    sleep((unsigned)(duration_ns / SECOND_NS));
}

static void on_fault(int number) {
    siglongjmp(fault, number);
}

static void run_kernel(operation *operation) {
    void *arguments[MAX_PARAMETERS];
    for (size_t i = 0; i < MAX_PARAMETERS; i++) {
        arguments[i] = &operation->arguments[i];
    }

    sighandler_t usual = signal(SIGSEGV, on_fault);
    if (sigsetjmp(fault, true) == 0) {
        operation->function.kernel->run(operation->grid, operation->block, arguments);
    } else {
        sticky_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    }
    signal(SIGSEGV, usual);
}

static void run(operation *operation, bool in_graph) {
    if (sticky_error) {
        return;
    }
    uint64_t start_ns = now_ns;
    if (operation->function.kernel) {
        run_kernel(operation);
    } else if (operation->from) {
        memmove(operation->to, operation->from, operation->bytes);
    } else if (operation->to) {
        memset(operation->to, operation->byte, operation->bytes);
    }
    now_ns += OPERATION_NS;
    machine_note_activity(operation->function.name, start_ns, in_graph);
}

static CUresult enqueue(CUstream stream, operation *operation) {
    CUgraph graph = stream->capture;
    CUresult before = sticky_error;
    if (!graph) {
        run(operation, false);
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
    operation launch = {.function = *f, .grid = {config->gridDimX}, .block = {config->blockDimX}};
    for (size_t i = 0; i < MAX_PARAMETERS && f->kernel->parameter_sizes[i] > 0; i++) {
        memcpy(&launch.arguments[i], kernelParams[i], f->kernel->parameter_sizes[i]);
    }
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
    return sticky_error;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    *phStream = calloc(1, sizeof **phStream);
    return sticky_error;
}

CUresult cuStreamDestroy(CUstream hStream) {
    free(hStream);
    return sticky_error;
}

CUresult cuStreamSynchronize(CUstream hStream) {
    return sticky_error;
}

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags) {
    *phEvent = calloc(1, sizeof **phEvent);
    return sticky_error;
}

CUresult cuEventDestroy(CUevent hEvent) {
    free(hEvent);
    return sticky_error;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream) {
    *hEvent = (struct CUevent_st){*hStream, now_ns};
    return sticky_error;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    hStream->capture = hEvent->stream.capture;
    hStream->past |= hEvent->stream.past;
    return sticky_error;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    *pMilliseconds = 1e-6F * (float)(hEnd->time_ns - hStart->time_ns);
    return sticky_error;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    *hStream = (struct CUstream_st){calloc(1, sizeof *hStream->capture), 0};
    return sticky_error;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph) {
    bool joined = (size_t)__builtin_popcountll(hStream->past) == hStream->capture->count;
    *phGraph = hStream->capture;
    *hStream = (struct CUstream_st){0};
    return joined ? sticky_error : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
    *phGraphExec = memcpy(malloc(sizeof *hGraph), hGraph, sizeof *hGraph);
    return sticky_error;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    free(hGraph);
    return sticky_error;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    free(hGraphExec);
    return sticky_error;
}

/* Always the last node that may run, so that a missing dependency shows. */
CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    CUgraph graph = (CUgraph)hGraphExec;
    CUresult before = sticky_error;
    node_set done = 0;
    for (size_t i = graph->count; i-- > 0;) {
        if (!(done >> i & 1) && (graph->nodes[i].after & ~done) == 0) {
            run(&graph->nodes[i], true);
            done |= (node_set)1 << i;
            i = graph->count;
        }
    }
    return before;
}
