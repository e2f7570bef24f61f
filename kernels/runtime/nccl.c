#include "kernels/runtime/nccl.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/chars.h"
#include "base/clock.h"

/* clang-format off */
#define NCCL_FUNCTIONS(X) \
    X(ncclGetVersion) X(ncclGetErrorString) X(ncclGetLastError) X(ncclGetUniqueId) X(ncclCommInitRankConfig) \
    X(ncclCommDestroy) X(ncclCommCount) X(ncclCommUserRank) X(ncclCommGetAsyncError) X(ncclGroupStart) \
    X(ncclGroupEnd) X(ncclAllGather) X(ncclAllReduce) X(ncclReduceScatter) X(ncclBroadcast)
/* clang-format on */

enum {
    OLDEST_VERSION = 21700,
    UNSET = INT_MIN,
    MOST_CTAS = 64,
    DEADLINE_S = 300 /* For the other ranks, which a first collective connects to. */
};

/* ncclResult_t */
enum {
    SYSTEM_ERROR = 2,
    INVALID_ARGUMENT = 4,
    INVALID_USAGE = 5,
    REMOTE_ERROR = 6,
    IN_PROGRESS = 7
};

static const unsigned config_magic = 0xcafebeef;

/* Gathering and broadcasting move bytes, so they take the types that NCCL lacks too. */
#define BYTES element_traits_of(ELEMENT_U8)->nccl_type

bool nccl_open(nccl_library *api, error *err) {
    const char *chosen = getenv("TUNER_NCCL");
    void *library = toolkit_open((const char *[]){chosen && chosen[0] ? chosen : "libnccl.so.2", NULL}, err);
    if (!library) {
        return error_prefix(err, "several ranks need NCCL; install it, or give its path in TUNER_NCCL");
    }

    int version = 0;
    return (library NCCL_FUNCTIONS(TOOLKIT_BIND) && NCCL(api, err, ncclGetVersion, &version) &&
            (version >= OLDEST_VERSION || error_set(err, ERROR_UNAVAILABLE, "it is older than 2.17"))) ||
           error_prefix(err, "NCCL cannot be used");
}

bool nccl_check(const nccl_library *api, int status, const char *function, error *err) {
    error_code code = status == INVALID_ARGUMENT || status == INVALID_USAGE                       ? ERROR_LIMIT
                      : status == SYSTEM_ERROR || status == REMOTE_ERROR || status == IN_PROGRESS ? ERROR_TRANSPORT
                                                                                                  : ERROR_DEVICE;
    return status == 0 ||
           error_set(err, code, "%s in %s: %s", api->ncclGetErrorString(status), function, api->ncclGetLastError(NULL));
}

/* A communicator that does not block queues a call later, and nothing else may go on the stream until it has. */
static bool await_queued(communicator communicator, int status, const char *function, error *err) {
    bool ok = true;
    for (double deadline_s = clock_now_s() + DEADLINE_S; ok && status == IN_PROGRESS && clock_now_s() < deadline_s;) {
        sched_yield();
        ok = NCCL(communicator.nccl, err, ncclCommGetAsyncError, communicator.handle, &status);
    }
    return ok && nccl_check(communicator.nccl, status, function, err);
}

#define QUEUE(communicator, err, function, ...)                                                                        \
    await_queued(communicator, (communicator).nccl->function(__VA_ARGS__), #function, err)

/*
 * NCCL takes these two in no other way, and reads them anew for each communicator. setenv could move the environment
 * under another thread's getenv, so the entries are edited in place instead. One that is not wanted is misspelt.
 */
static char protocol_variable[32] = "NCCL_PROTO=";
static char algorithm_variable[32] = "NCCL_ALGO=";

static void set_variables(const nccl_settings *settings) {
    snprintf(protocol_variable, sizeof protocol_variable, "%s_PROTO=%s", settings->protocol[0] ? "NCCL" : "IDLE",
             settings->protocol);
    snprintf(algorithm_variable, sizeof algorithm_variable, "%s_ALGO=%s", settings->algorithm[0] ? "NCCL" : "IDLE",
             settings->algorithm);
}

/* They replace the user's, and are then idle on all ranks alike when NCCL fills in what nccl.conf says. */
void communicator_reserve_variables(void) {
    /* These would override a communicator's own numbers. An empty one counts as unset, and keeps nccl.conf's out. */
    static const char *const counts[] = {"NCCL_MIN_CTAS",      "NCCL_MAX_CTAS",   "NCCL_MIN_NCHANNELS",
                                         "NCCL_MAX_NCHANNELS", "NCCL_MIN_NRINGS", "NCCL_MAX_NRINGS"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        setenv(counts[i], "", true);
    }

    putenv(protocol_variable);
    putenv(algorithm_variable);
    set_variables(&(nccl_settings){0});
}

bool communicator_create(const nccl_library *api, nccl_id id, int rank, int world, const nccl_settings *settings,
                         communicator *result, error *err) {
    int unlimited = settings->min_ctas ? MOST_CTAS : UNSET; /* NCCL refuses a minimum without a maximum. */
    nccl_config config = {
        .size = sizeof config,
        .magic = config_magic,
        .version = OLDEST_VERSION,
        .blocking = true,
        .cluster_size = UNSET,
        .min_ctas = settings->min_ctas ? settings->min_ctas : UNSET,
        .max_ctas = settings->max_ctas ? settings->max_ctas : unlimited,
    };

    set_variables(settings);
    result->nccl = api;
    int status = api->ncclCommInitRankConfig(&result->handle, world, id, rank, &config);
    return await_queued(*result, status, "ncclCommInitRankConfig", err); /* NCCL_COMM_BLOCKING overrides the config. */
}

bool communicator_check(communicator communicator, const plan *plan, error *err) {
    int rank = 0;
    int world = 0;
    return NCCL(communicator.nccl, err, ncclCommUserRank, communicator.handle, &rank) &&
           NCCL(communicator.nccl, err, ncclCommCount, communicator.handle, &world) &&
           ((rank == plan->rank && world == plan->world) ||
            error_set(err, ERROR_INVALID, "the plan is for rank %d of %d, but the communicator is rank %d of %d",
                      plan->rank, plan->world, rank, world));
}

/* NCCL gathers equal parts only. Unequal ones are one group of broadcasts, which it fuses into one launch. */
static bool gather(communicator communicator, int world, const plan_collective *collective, CUdeviceptr from,
                   CUdeviceptr to, CUstream stream, error *err) {
    const nccl_library *api = communicator.nccl;
    size_t size = element_size(collective->type);
    if (collective_is_even(collective, world)) {
        return QUEUE(communicator, err, ncclAllGather, from, to, collective->counts[0] * size, BYTES,
                     communicator.handle, stream);
    }

    int rank = 0;
    if (!NCCL(api, err, ncclCommUserRank, communicator.handle, &rank) ||
        !nccl_check(api, api->ncclGroupStart(), "ncclGroupStart", err)) {
        return false;
    }
    bool ok = true;
    for (int root = 0; ok && root < world; root++) {
        size_t bytes = collective->counts[root] * size;
        ok = bytes == 0 || NCCL(api, err, ncclBroadcast, root == rank ? from : to, to, bytes, BYTES, root,
                                communicator.handle, stream);
        to += bytes;
    }
    error later;
    return await_queued(communicator, api->ncclGroupEnd(), "ncclGroupEnd", ok ? err : &later) && ok;
}

bool communicator_enqueue(communicator communicator, int world, const plan_collective *collective, CUdeviceptr from,
                          CUdeviceptr to, CUstream stream, error *err) {
    nccl_handle handle = communicator.handle;
    if (!handle) {
        return error_set(err, ERROR_INVALID, "a plan for %d ranks runs only on a communicator", world);
    }

    size_t count = collective->counts[0];
    int type = element_traits_of(collective->type)->nccl_type;
    switch (collective->kind) {
    case COLLECTIVE_ALL_REDUCE:
        return QUEUE(communicator, err, ncclAllReduce, from, to, count, type, (int)collective->reduction, handle,
                     stream);
    case COLLECTIVE_REDUCE_SCATTER:
        return QUEUE(communicator, err, ncclReduceScatter, from, to, count, type, (int)collective->reduction, handle,
                     stream);
    case COLLECTIVE_BROADCAST:
        return QUEUE(communicator, err, ncclBroadcast, from, to, count * element_size(collective->type), BYTES,
                     collective->root, handle, stream);
    default:
        return gather(communicator, world, collective, from, to, stream, err);
    }
}
