/* libcuda: streams, events and graphs. Work runs as it is queued; a graph runs in the least expected legal order. */
#include <cuda.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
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

struct CUuserObject_st {
    CUhostFn destroy;
    void *content;
    unsigned holders;
};

struct CUgraph_st {
    operation nodes[MAX_NODES];
    size_t count;
    CUuserObject objects[MAX_NODES];
    size_t object_count;
    bool strict;
};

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

static uint64_t now_ns = 1;
static uint64_t slowed_percent;
static CUresult sticky_error;
static sigjmp_buf fault;
static pthread_mutex_t running = PTHREAD_MUTEX_INITIALIZER;
static atomic_ullong last_id;
static atomic_int strict_captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static CUstream or_default(CUstream stream) {
    static struct CUstream_st legacy;
    return stream ? stream : &legacy;
}

bool machine_is_capturing_strictly(void) {
    return strict_captures > 0 && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
}

uint64_t machine_now_ns(void) {
    return now_ns;
}

void machine_choose_card(int card) {
    char *slowed = getenv("TEST_DRIVER_SLOWED");
    if (slowed && strtol(slowed, &slowed, 10) == card && *slowed == ':') {
        slowed_percent = strtoull(slowed + 1, NULL, 10);
    }
}

static void hold_if_asked(uint64_t duration_ns) {
    char *path = getenv("TEST_DRIVER_HOLD");
    int file = path && 1000 * strtoull(path, &path, 10) == duration_ns ? open(++path, O_WRONLY | O_APPEND) : -1;
    if (file >= 0) {
        dprintf(file, "held\n");
        close(file);
    }
    while (file >= 0 && access(path, F_OK) == 0) {
        usleep(10000);
    }
}

void machine_spend_ns(uint64_t duration_ns) {
    hold_if_asked(duration_ns);
    now_ns += duration_ns + duration_ns * slowed_percent / 100;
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
    pthread_mutex_lock(&running);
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
    pthread_mutex_unlock(&running);
}

static CUresult enqueue(CUstream stream, operation *operation) {
    CUgraph graph = or_default(stream)->capture;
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

static operation describe_launch(CUfunction function, unsigned grid, unsigned block, void **arguments) {
    operation launch = {.function = *function, .grid = {grid}, .block = {block}};
    for (size_t i = 0; i < MAX_PARAMETERS && function->kernel->parameter_sizes[i] > 0; i++) {
        memcpy(&launch.arguments[i], arguments[i], function->kernel->parameter_sizes[i]);
    }
    return launch;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams, void **extra) {
    if (config->sharedMemBytes > (unsigned)f->dynamic_shared_limit) {
        return CUDA_ERROR_INVALID_VALUE;
    }
    operation launch = describe_launch(f, config->gridDimX, config->blockDimX, kernelParams);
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
    (*phStream)->id = ++last_id;
    return sticky_error;
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId) {
    *streamId = or_default(hStream)->id;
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
    *hEvent = (struct CUevent_st){*or_default(hStream), now_ns};
    return sticky_error;
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags) {
    CUstream stream = or_default(hStream);
    stream->past = hEvent->stream.past | (stream->capture_id == hEvent->stream.capture_id ? stream->past : 0);
    stream->capture = hEvent->stream.capture;
    stream->capture_id = hEvent->stream.capture_id;
    return sticky_error;
}

CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd) {
    *pMilliseconds = 1e-6F * (float)(hEnd->time_ns - hStart->time_ns);
    return sticky_error;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode) {
    *hStream = (struct CUstream_st){calloc(1, sizeof *hStream->capture), 0, hStream->id, ++last_id};
    hStream->capture->strict = mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    strict_captures += hStream->capture->strict;
    return sticky_error;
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
    return sticky_error;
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
    strict_captures -= hStream->capture->strict;
    *hStream = (struct CUstream_st){.id = hStream->id};
    return joined ? sticky_error : CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

CUresult cuUserObjectCreate(CUuserObject *object_out, void *ptr, CUhostFn destroy, unsigned initialRefcount,
                            unsigned flags) {
    *object_out = malloc(sizeof **object_out);
    **object_out = (struct CUuserObject_st){destroy, ptr, initialRefcount};
    return sticky_error;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
    object->holders -= count;
    if (object->holders == 0) {
        object->destroy(object->content);
        free(object);
    }
    return sticky_error;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
    graph->objects[graph->object_count++] = object;
    object->holders++;
    return sticky_error;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags) {
    *phGraph = calloc(1, sizeof **phGraph);
    return sticky_error;
}

/* A node's handle is its position, plus 1. */
static size_t position_of(CUgraphNode node) {
    return (size_t)node - 1;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec hGraphExec, CUgraphNode hNode,
                                        const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    operation *node = &((CUgraph)hGraphExec)->nodes[position_of(hNode)];
    node_set after = node->after;
    *node = describe_launch(nodeParams->func, nodeParams->gridDimX, nodeParams->blockDimX, nodeParams->kernelParams);
    node->after = after;
    return sticky_error;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph, const CUgraphNode *dependencies,
                              size_t numDependencies, const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    if (hGraph->count == MAX_NODES || numDependencies > 0) {
        return CUDA_ERROR_NOT_SUPPORTED;
    }
    *phGraphNode = (CUgraphNode)++hGraph->count;
    return cuGraphExecKernelNodeSetParams((CUgraphExec)hGraph, *phGraphNode, nodeParams);
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode hNode, CUkernelNodeAttrID attr, const CUkernelNodeAttrValue *value) {
    return sticky_error;
}

CUresult cuGraphAddDependencies_v2(CUgraph hGraph, const CUgraphNode *from, const CUgraphNode *to,
                                   const CUgraphEdgeData *edgeData, size_t numDependencies) {
    node_set edge = (node_set)1 << position_of(*from);
    operation *node = &hGraph->nodes[position_of(*to)];
    bool is_new = !(node->after & edge);
    node->after |= edge;
    return numDependencies == 1 && is_new ? sticky_error : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphInstantiate(CUgraphExec *phGraphExec, CUgraph hGraph, unsigned long long flags) {
    *phGraphExec = memcpy(malloc(sizeof *hGraph), hGraph, sizeof *hGraph);
    for (size_t i = 0; i < hGraph->object_count; i++) {
        hGraph->objects[i]->holders++;
    }
    return sticky_error;
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    for (size_t i = 0; i < hGraph->object_count; i++) {
        cuUserObjectRelease(hGraph->objects[i], 1);
    }
    free(hGraph);
    return sticky_error;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    return cuGraphDestroy((CUgraph)hGraphExec);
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
