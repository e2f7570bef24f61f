/*
 * NCCL, through a file that the ranks map. As in the real one, a rank whose peer is gone waits for ever. It reduces
 * only floats. A collective lasts 20 us, or 10 with the protocol LL, and 40 / max_ctas more where that is set.
 */
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "kernels/runtime/nccl.h"
#include "tests/driver/operation.h"

enum {
    MAX_RANKS = 4,
    MAX_BYTES = 1 << 16,
    FLOAT_TYPE = 7,
    SYSTEM_ERROR = 2,
    INVALID_ARGUMENT = 4,
    INVALID_USAGE = 5,
    IN_PROGRESS = 7
};

typedef struct {
    _Atomic uint64_t arrivals;
    _Alignas(float) char slots[MAX_RANKS][MAX_BYTES];
} exchange;

struct ncclComm {
    exchange *exchange;
    int rank;
    int world;
    uint64_t barriers;
    uint64_t duration_us;
    bool has_max_ctas;
    bool trees_only;
    bool fatal;
    int in_progress; /* How many more times it says so, when asked. */
};

/* A kernel's parameters, all of one size. */
typedef struct {
    nccl_handle handle;
    uint64_t kind;
    const char *from;
    char *to;
    uint64_t bytes;
    uint64_t op_or_root;
    uint64_t type;
} transfer;

static int group_depth;
static int group_status;

static void barrier(nccl_handle handle) {
    uint64_t everyone = ++handle->barriers * (uint64_t)handle->world;
    handle->exchange->arrivals++;
    while (handle->exchange->arrivals < everyone) {
        usleep(100);
    }
}

static void reduce(const transfer *job, size_t start) {
    nccl_handle handle = job->handle;
    for (size_t i = 0; job->type == FLOAT_TYPE && i < job->bytes / sizeof(float); i++) {
        float results[REDUCTION_COUNT] = {0, 1, -INFINITY, INFINITY, 0};
        for (int rank = 0; rank < handle->world; rank++) {
            float term = ((const float *)(handle->exchange->slots[rank] + start))[i];
            results[0] += term;
            results[1] *= term;
            results[2] = fmaxf(results[2], term);
            results[3] = fminf(results[3], term);
            results[4] = results[0] / (float)handle->world;
        }
        ((float *)job->to)[i] = results[job->op_or_root];
    }
}

static void run(const unsigned grid[3], const unsigned block[3], void **arguments) {
    transfer job;
    for (size_t i = 0; i < sizeof job / sizeof(uint64_t); i++) {
        memcpy((uint64_t *)&job + i, arguments[i], sizeof(uint64_t));
    }
    nccl_handle handle = job.handle;
    bool scatters = job.kind == COLLECTIVE_REDUCE_SCATTER;
    if (handle->fatal) {
        raise(SIGKILL);
    }

    if (job.kind != COLLECTIVE_BROADCAST || job.op_or_root == (uint64_t)handle->rank) {
        memcpy(handle->exchange->slots[handle->rank], job.from, job.bytes * (size_t)(scatters ? handle->world : 1));
    }
    barrier(handle);
    if (job.kind == COLLECTIVE_BROADCAST) {
        memcpy(job.to, handle->exchange->slots[job.op_or_root], job.bytes);
    } else if (job.kind == COLLECTIVE_ALL_GATHER) {
        for (size_t rank = 0; rank < (size_t)handle->world; rank++) {
            memcpy(job.to + rank * job.bytes, handle->exchange->slots[rank], job.bytes);
        }
    } else {
        reduce(&job, scatters ? (size_t)handle->rank * job.bytes : 0);
    }
    barrier(handle);
    machine_spend_ns(1000 * handle->duration_us);
}

static int enqueue(collective_kind kind, CUdeviceptr from, CUdeviceptr to, size_t count, int type, int op_or_root,
                   nccl_handle handle, CUstream stream) {
    static const host_kernel kernel = {.run = run, .parameter_sizes = {8, 8, 8, 8, 8, 8, 8}};
    uint64_t bytes = count * (type == FLOAT_TYPE ? sizeof(float) : 1);
    if (bytes * (size_t)handle->world > MAX_BYTES) {
        return INVALID_ARGUMENT;
    }
    if (handle->trees_only && kind != COLLECTIVE_ALL_REDUCE) {
        return INVALID_USAGE;
    }

    if (handle->in_progress > 0 && group_depth == 0) {
        return INVALID_USAGE;
    }

    const char *forced = getenv("TEST_DRIVER_NCCL_SAYS");
    int status = forced ? (int)strtol(forced, NULL, 10) : 0;
    if (status != 0 && status != IN_PROGRESS && handle->has_max_ctas) {
        return status;
    }
    handle->in_progress = status == IN_PROGRESS ? 2 : 0;
    group_status = handle->in_progress ? IN_PROGRESS : 0;

    void *arguments[] = {
        &handle, &(uint64_t){kind}, &from, &to, &bytes, &(uint64_t){(uint64_t)op_or_root}, &(uint64_t){(uint64_t)type}};
    CUlaunchConfig launch = {.hStream = stream};
    bool failed = cuLaunchKernelEx(&launch, &(struct CUfunc_st){&kernel, "ncclDevKernel", 0}, arguments, NULL);
    return failed ? 1 : group_depth == 0 ? group_status : 0;
}

int ncclAllGather(CUdeviceptr from, CUdeviceptr to, size_t count, int type, nccl_handle handle, CUstream stream) {
    return enqueue(COLLECTIVE_ALL_GATHER, from, to, count, type, 0, handle, stream);
}

int ncclAllReduce(CUdeviceptr from, CUdeviceptr to, size_t count, int type, int op, nccl_handle handle,
                  CUstream stream) {
    return enqueue(COLLECTIVE_ALL_REDUCE, from, to, count, type, op, handle, stream);
}

int ncclReduceScatter(CUdeviceptr from, CUdeviceptr to, size_t count, int type, int op, nccl_handle handle,
                      CUstream stream) {
    return enqueue(COLLECTIVE_REDUCE_SCATTER, from, to, count, type, op, handle, stream);
}

int ncclBroadcast(CUdeviceptr from, CUdeviceptr to, size_t count, int type, int root, nccl_handle handle,
                  CUstream stream) {
    return enqueue(COLLECTIVE_BROADCAST, from, to, count, type, root, handle, stream);
}

int ncclGetUniqueId(nccl_id *id) {
    const char *protocol = getenv("NCCL_PROTO");
    if (protocol && !protocol[0]) {
        return INVALID_USAGE; /* The real one would drop nccl.conf's value here, and keep it on the other ranks. */
    }
    snprintf(id->bytes, sizeof id->bytes, "/tmp/test-driver-nccl-XXXXXX");
    int file = mkstemp(id->bytes);
    return file >= 0 && ftruncate(file, sizeof(exchange)) == 0 && close(file) == 0 ? 0 : SYSTEM_ERROR;
}

static bool is_set_to(const char *variable, const char *content) {
    const char *found = getenv(variable);
    return found && strcmp(found, content) == 0;
}

int ncclCommInitRankConfig(nccl_handle *handle, int world, nccl_id id, int rank, nccl_config *config) {
    if (world > MAX_RANKS || config->magic != 0xcafebeef || config->min_ctas > config->max_ctas) {
        return INVALID_ARGUMENT;
    }
    int file = open(id.bytes, O_RDWR);
    exchange *shared = mmap(NULL, sizeof(exchange), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (file < 0 || close(file) != 0 || shared == MAP_FAILED) {
        return SYSTEM_ERROR;
    }

    const char *overriding = getenv("NCCL_MAX_CTAS");
    if (overriding && overriding[0]) {
        config->max_ctas = (int)strtol(overriding, NULL, 10);
    }
    char ctas[16];
    snprintf(ctas, sizeof ctas, "%d", config->max_ctas);
    int duration_us = (is_set_to("NCCL_PROTO", "LL") ? 10 : 20) + (config->max_ctas > 0 ? 40 / config->max_ctas : 0);
    *handle = malloc(sizeof **handle);
    **handle = (struct ncclComm){
        .exchange = shared,
        .rank = rank,
        .world = world,
        .duration_us = (uint64_t)duration_us,
        .has_max_ctas = config->max_ctas > 0,
        .trees_only = is_set_to("NCCL_ALGO", "Tree"),
        .fatal = rank == world - 1 && is_set_to("TEST_DRIVER_FATAL_CTAS", ctas),
    };
    barrier(*handle);
    unlink(id.bytes);
    return 0;
}

int ncclCommDestroy(nccl_handle handle) {
    munmap(handle->exchange, sizeof(exchange));
    free(handle);
    return 0;
}

int ncclCommCount(nccl_handle handle, int *world) {
    *world = handle->world;
    return 0;
}

int ncclCommUserRank(nccl_handle handle, int *rank) {
    *rank = handle->rank;
    return 0;
}

int ncclCommGetAsyncError(nccl_handle handle, int *status) {
    handle->in_progress -= handle->in_progress > 0;
    *status = handle->in_progress > 0 ? IN_PROGRESS : 0;
    return 0;
}

int ncclGroupStart(void) {
    group_depth++;
    return 0;
}

int ncclGroupEnd(void) {
    group_depth--;
    return group_status;
}

int ncclGetVersion(int *version) {
    *version = 22800;
    return 0;
}

const char *ncclGetErrorString(int status) {
    return status == INVALID_USAGE ? "invalid usage" : "error";
}

const char *ncclGetLastError(nccl_handle handle) {
    return "the test driver says no";
}
