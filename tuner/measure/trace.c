#include "tuner/measure/trace.h"

#include <cupti_activity.h>
#include <cupti_version.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/chars.h"
#include "tuner/measure/cupti.h"
#include "tuner/measure/probes.h"

/* clang-format off */
#define CUPTI_FUNCTIONS(X) \
    X(cuptiActivityDisable) X(cuptiActivityEnable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) \
    X(cuptiActivityGetNumDroppedRecords) X(cuptiActivityRegisterCallbacks) X(cuptiGetVersion)
/* clang-format on */

enum {
    BUFFER_BYTES = 1 << 20
};

/* From CUDA 12.0 through 13, newer records only add fields to the end of those that are read here. */
enum {
    OLDEST_VERSION = 19,
    FIRST_UNKNOWN_VERSION = 140000
};

static const CUpti_ActivityKind traced_kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMSET,
                                                  CUPTI_ACTIVITY_KIND_MEMCPY};

struct trace {
    CUPTI_FUNCTIONS(TOOLKIT_POINTER)
    void *library;
    pthread_mutex_t lock; /* CUPTI may deliver records on a thread of its own. */
    activity_list records;
    bool lost_records;
};

/* CUPTI's callbacks take no context, so the trace cannot be reached any other way. */
static trace the_trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

static bool read_record(const CUpti_Activity *record, activity *result) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        const CUpti_ActivityKernel9 *kernel = (const void *)record;
        *result = (activity){kernel->start, kernel->end, kernel->graphId != 0,
                             kernel->name && probe_is_prelude(kernel->name)};
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        const CUpti_ActivityMemset4 *set = (const void *)record;
        *result = (activity){set->start, set->end, set->graphId != 0, false};
    } else if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        const CUpti_ActivityMemcpy5 *copy = (const void *)record;
        *result = (activity){copy->start, copy->end, copy->graphId != 0, false};
    } else {
        return false;
    }
    return true;
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled) {
    (void)context, (void)stream, (void)size;
    trace *trace = &the_trace;

    pthread_mutex_lock(&trace->lock);
    CUpti_Activity *record = NULL;
    CUptiResult status = CUPTI_ERROR_MAX_LIMIT_REACHED; /* The end of the buffer. */
    while (filled > 0 && (status = trace->cuptiActivityGetNextRecord(buffer, filled, &record)) == CUPTI_SUCCESS) {
        activity found;
        error ignored;
        if (read_record(record, &found)) {
            bool timed = found.start_ns > 0 && found.end_ns >= found.start_ns;
            trace->lost_records |= !timed || !array_push(&trace->records, found, &ignored);
        }
    }
    trace->lost_records |= status != CUPTI_ERROR_MAX_LIMIT_REACHED;
    pthread_mutex_unlock(&trace->lock);
    free(buffer);
}

trace *trace_start(error *err) {
    trace *api = &the_trace;
    void *library = api->library = cupti_open(err);
    if (!(library CUPTI_FUNCTIONS(TOOLKIT_BIND))) {
        return NULL;
    }

    uint32_t version = 0;
    bool ok = cupti_check(library, api->cuptiGetVersion(&version), err) &&
              ((version >= OLDEST_VERSION && version < FIRST_UNKNOWN_VERSION) ||
               error_set(err, ERROR_UNAVAILABLE, "the records of its version, %u, are not known", version)) &&
              cupti_check(library, api->cuptiActivityRegisterCallbacks(lend_buffer, take_buffer), err);
    for (size_t i = 0; ok && i < COUNT_OF(traced_kinds); i++) {
        ok = cupti_check(library, api->cuptiActivityEnable(traced_kinds[i]), err);
    }
    if (!ok) {
        error_prefix(err, "tracing is refused (stop other profilers; " CUPTI_PERMISSION_HINT ")");
        trace_stop(api);
        return NULL;
    }
    return api;
}

void trace_stop(trace *trace) {
    if (!trace) {
        return;
    }
    for (size_t i = 0; i < COUNT_OF(traced_kinds); i++) {
        trace->cuptiActivityDisable(traced_kinds[i]);
    }

    activity_list rest = {0};
    error ignored;
    trace_collect(trace, &rest, &ignored);
    free(rest.items);
}

static int compare_starts(const void *a, const void *b) {
    uint64_t left = ((const activity *)a)->start_ns;
    uint64_t right = ((const activity *)b)->start_ns;
    return (left > right) - (left < right);
}

bool trace_collect(trace *trace, activity_list *result, error *err) {
    size_t dropped = 0;
    bool ok = cupti_check(trace->library, trace->cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), err) &&
              cupti_check(trace->library, trace->cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped), err);

    pthread_mutex_lock(&trace->lock);
    trace->lost_records |= dropped > 0;
    *result = trace->records;
    trace->records = (activity_list){0};
    ok = ok && (!trace->lost_records || error_set(err, ERROR_SYSTEM, "CUPTI lost the times of some operations"));
    trace->lost_records = false;
    pthread_mutex_unlock(&trace->lock);

    if (result->items) {
        qsort(result->items, result->count, sizeof(activity), compare_starts);
    }
    return ok;
}
