/* CUPTI's activity records. */
#include <cupti_activity.h>
#include <cupti_result.h>
#include <cupti_version.h>
#include <stdlib.h>
#include <string.h>

#include "tests/driver/machine.h"

typedef union {
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemset4 transfer;
} any_record;

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static uint8_t *lent;
static size_t capacity;
static size_t filled;

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = CUPTI_API_VERSION;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str) {
    *str = "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted) {
    if (getenv("TEST_DRIVER_NO_CUPTI")) {
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    }
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag) {
    if (lent) {
        complete(NULL, 0, lent, capacity, filled);
    }
    lent = NULL;
    filled = 0;
    return CUPTI_SUCCESS;
}

static bool is_losing(const char *how) {
    const char *asked = getenv("TEST_DRIVER_LOSS");
    return asked && strcmp(asked, how) == 0;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped) {
    *dropped = is_losing("dropped");
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes, CUpti_Activity **record) {
    if (is_losing("unreadable") && *record) {
        return CUPTI_ERROR_INVALID_KIND;
    }
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(any_record) : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + validBufferSizeBytes ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

/* Records go in newest first: CUPTI promises no order. */
void machine_note_activity(const char *name, uint64_t start_ns, bool in_graph) {
    if (!request) {
        return;
    }
    if (filled + sizeof(any_record) > capacity) {
        cuptiActivityFlushAll(0);
    }
    if (!lent) {
        request(&lent, &capacity, &(size_t){0});
    }

    any_record record = {.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    .start = start_ns,
                                    .end = machine_now_ns(),
                                    .name = name,
                                    .graphId = in_graph}};
    if (!name) {
        record.transfer = (CUpti_ActivityMemset4){
            .kind = CUPTI_ACTIVITY_KIND_MEMSET, .start = start_ns, .end = machine_now_ns(), .graphId = in_graph};
    }
    memmove(lent + sizeof record, lent, filled);
    memcpy(lent, &record, sizeof record);
    filled += sizeof record;
}
