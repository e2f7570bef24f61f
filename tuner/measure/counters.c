#include "tuner/measure/counters.h"

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tuner/measure/cupti.h"

/* clang-format off */
#define PROFILER_FUNCTIONS(X) \
    X(cuptiDeviceGetChipName) X(cuptiProfilerInitialize) X(cuptiProfilerHostInitialize) \
    X(cuptiProfilerHostDeinitialize) X(cuptiProfilerHostConfigAddMetrics) X(cuptiProfilerHostGetConfigImageSize) \
    X(cuptiProfilerHostGetConfigImage) X(cuptiProfilerHostEvaluateToGpuValues) X(cuptiRangeProfilerEnable) \
    X(cuptiRangeProfilerDisable) X(cuptiRangeProfilerGetCounterDataSize) X(cuptiRangeProfilerSetConfig) \
    X(cuptiRangeProfilerCounterDataImageInitialize) X(cuptiRangeProfilerStart) X(cuptiRangeProfilerStop) \
    X(cuptiRangeProfilerPushRange) X(cuptiRangeProfilerPopRange) X(cuptiRangeProfilerDecodeData) \
    X(cuptiRangeProfilerGetCounterDataInfo) X(cuptiProfilerGetCounterAvailability)
/* clang-format on */

/* Each of these functions takes one struct, which opens with its own size. */
#define PARAMETERS(type, ...) ((CUpti_##type##_Params){.structSize = CUpti_##type##_Params_STRUCT_SIZE, __VA_ARGS__})
#define CALL(counters, function, parameters, err)                                                                      \
    cupti_check((counters)->library, (counters)->function(parameters), err)

enum {
    MAX_PASSES = 64
};

static const char *const metric_names[COUNTER_COUNT] = {
    [COUNTER_DURATION_NS] = "gpu__time_duration.sum",
    [COUNTER_DRAM_BYTES] = "dram__bytes.sum",
    [COUNTER_OCCUPANCY_PERCENT] = "sm__warps_active.avg.pct_of_peak_sustained_active",
    [COUNTER_SM_PERCENT] = "sm__throughput.avg.pct_of_peak_sustained_elapsed",
    [COUNTER_TENSOR_PERCENT] = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed",
    [COUNTER_L2_HITS] = "lts__t_sectors_lookup_hit.sum",
    [COUNTER_L2_MISSES] = "lts__t_sectors_lookup_miss.sum",
};

struct counters {
    PROFILER_FUNCTIONS(TOOLKIT_POINTER)
    void *library;
    const device *device;
    uint8_t *availability; /* Tells CUPTI about a chip that is newer than itself. */
    CUpti_Profiler_Host_Object *host;

    /* Those that this GPU has, and how to program it for them. */
    const char *metrics[COUNTER_COUNT];
    counter meanings[COUNTER_COUNT];
    size_t metric_count;
    uint8_t *schedule;
    size_t schedule_size;
};

typedef struct {
    CUpti_RangeProfiler_Object *profiler;
    uint8_t *data;
    size_t data_size;
} collection;

/* The first call gives the size. */
static bool read_availability(counters *api, error *err) {
    CUpti_Profiler_GetCounterAvailability_Params asked =
        PARAMETERS(Profiler_GetCounterAvailability, .ctx = api->device->context);
    if (!CALL(api, cuptiProfilerGetCounterAvailability, &asked, err)) {
        return false;
    }
    asked.pCounterAvailabilityImage = api->availability = calloc(1, asked.counterAvailabilityImageSize);
    return (api->availability || error_out_of_memory(err)) &&
           CALL(api, cuptiProfilerGetCounterAvailability, &asked, err);
}

static bool open_host(counters *api, error *err) {
    void *library = api->library = cupti_open(err);
    CUpti_Device_GetChipName_Params chip = PARAMETERS(Device_GetChipName, .deviceIndex = (size_t)api->device->handle);
    if (!(library PROFILER_FUNCTIONS(TOOLKIT_BIND))) {
        err->code = ERROR_NOT_FOUND;
        return error_prefix(err, "counters need CUPTI from CUDA 12.6 or later");
    }
    toolkit_open_beside(library, "libnvperf_target.so");
    toolkit_open_beside(library, "libnvperf_host.so");
    if (!CALL(api, cuptiProfilerInitialize, &PARAMETERS(Profiler_Initialize, .pPriv = NULL), err) ||
        !CALL(api, cuptiDeviceGetChipName, &chip, err) || !read_availability(api, err)) {
        return false;
    }

    CUpti_Profiler_Host_Initialize_Params host =
        PARAMETERS(Profiler_Host_Initialize, .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER,
                   .pChipName = chip.pChipName, .pCounterAvailabilityImage = api->availability);
    bool ok = CALL(api, cuptiProfilerHostInitialize, &host, err);
    api->host = host.pHostObject;
    return ok;
}

static bool make_schedule(counters *api, error *err) {
    for (int i = 0; i < COUNTER_COUNT; i++) {
        api->metrics[api->metric_count] = metric_names[i];
        api->meanings[api->metric_count] = (counter)i;
        api->metric_count += CALL(api, cuptiProfilerHostConfigAddMetrics,
                                  &PARAMETERS(Profiler_Host_ConfigAddMetrics, .pHostObject = api->host,
                                              .ppMetricNames = &api->metrics[api->metric_count], .numMetrics = 1),
                                  err);
    }

    CUpti_Profiler_Host_GetConfigImageSize_Params size =
        PARAMETERS(Profiler_Host_GetConfigImageSize, .pHostObject = api->host);
    if (api->metric_count == 0 || !CALL(api, cuptiProfilerHostGetConfigImageSize, &size, err)) {
        return false;
    }
    api->schedule_size = size.configImageSize;
    return ((api->schedule = malloc(api->schedule_size)) || error_out_of_memory(err)) &&
           CALL(api, cuptiProfilerHostGetConfigImage,
                &PARAMETERS(Profiler_Host_GetConfigImage, .pHostObject = api->host,
                            .configImageSize = api->schedule_size, .pConfigImage = api->schedule),
                err);
}

static bool denied(error *err) {
    return err->code == ERROR_UNAVAILABLE &&
           error_prefix(err, "counters are not available (" CUPTI_PERMISSION_HINT ")");
}

counters *counters_open(const device *device, error *err) {
    counters *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->device = device;

    if (!open_host(result, err) || !make_schedule(result, err)) {
        denied(err);
        counters_close(result);
        return NULL;
    }
    return result;
}

void counters_close(counters *counters) {
    if (!counters) {
        return;
    }
    if (counters->host) {
        counters->cuptiProfilerHostDeinitialize(&PARAMETERS(Profiler_Host_Deinitialize, .pHostObject = counters->host));
    }
    free(counters->availability);
    free(counters->schedule);
    free(counters);
}

static bool begin_collection(counters *api, size_t range_count, collection *collection, error *err) {
    CUpti_RangeProfiler_Enable_Params enable = PARAMETERS(RangeProfiler_Enable, .ctx = api->device->context);
    if (!CALL(api, cuptiRangeProfilerEnable, &enable, err)) {
        return false;
    }
    collection->profiler = enable.pRangeProfilerObject;

    CUpti_RangeProfiler_GetCounterDataSize_Params size = PARAMETERS(
        RangeProfiler_GetCounterDataSize, .pRangeProfilerObject = collection->profiler, .pMetricNames = api->metrics,
        .numMetrics = api->metric_count, .maxNumOfRanges = range_count, .maxNumRangeTreeNodes = (uint32_t)range_count);
    if (!CALL(api, cuptiRangeProfilerGetCounterDataSize, &size, err)) {
        return false;
    }
    collection->data_size = size.counterDataSize;

    return ((collection->data = calloc(1, collection->data_size)) || error_out_of_memory(err)) &&
           CALL(api, cuptiRangeProfilerCounterDataImageInitialize,
                &PARAMETERS(RangeProfiler_CounterDataImage_Initialize, .pRangeProfilerObject = collection->profiler,
                            .counterDataSize = collection->data_size, .pCounterData = collection->data),
                err) &&
           CALL(api, cuptiRangeProfilerSetConfig,
                &PARAMETERS(RangeProfiler_SetConfig, .pRangeProfilerObject = collection->profiler,
                            .configSize = api->schedule_size, .pConfig = api->schedule,
                            .counterDataImageSize = collection->data_size, .pCounterDataImage = collection->data,
                            .range = CUPTI_UserRange, .replayMode = CUPTI_UserReplay, .maxRangesPerPass = range_count,
                            .numNestingLevels = 1, .minNestingLevel = 1, .targetNestingLevel = 1),
                err);
}

static bool run_pass(counters *api, const collection *collection, const counted_work *work, bool *was_last,
                     error *err) {
    CUpti_RangeProfiler_Object *profiler = collection->profiler;
    TRY(work->prepare(work->context, err));
    TRY(device_wait(api->device, err));
    TRY(CALL(api, cuptiRangeProfilerStart, &PARAMETERS(RangeProfiler_Start, .pRangeProfilerObject = profiler), err));

    for (size_t i = 0; i < work->range_count; i++) {
        char name[24];
        snprintf(name, sizeof name, "%zu", i);
        TRY(CALL(api, cuptiRangeProfilerPushRange,
                 &PARAMETERS(RangeProfiler_PushRange, .pRangeProfilerObject = profiler, .pRangeName = name), err));
        TRY(work->run(work->context, i, err));
        TRY(CALL(api, cuptiRangeProfilerPopRange, &PARAMETERS(RangeProfiler_PopRange, .pRangeProfilerObject = profiler),
                 err));
    }

    CUpti_RangeProfiler_Stop_Params stop = PARAMETERS(RangeProfiler_Stop, .pRangeProfilerObject = profiler);
    TRY(CALL(api, cuptiRangeProfilerStop, &stop, err));
    *was_last = stop.isAllPassSubmitted;
    return device_wait(api->device, err);
}

static bool evaluate(counters *api, const collection *collection, size_t range_count, counter_values *results,
                     error *err) {
    CUpti_RangeProfiler_GetCounterDataInfo_Params found =
        PARAMETERS(RangeProfiler_GetCounterDataInfo, .pCounterDataImage = collection->data,
                   .counterDataImageSize = collection->data_size);
    bool ok = CALL(api, cuptiRangeProfilerDecodeData,
                   &PARAMETERS(RangeProfiler_DecodeData, .pRangeProfilerObject = collection->profiler), err) &&
              CALL(api, cuptiRangeProfilerGetCounterDataInfo, &found, err) &&
              (found.numTotalRanges == range_count ||
               error_set(err, ERROR_SYSTEM, "CUPTI counted %zu of %zu steps", found.numTotalRanges, range_count));

    for (size_t range = 0; ok && range < range_count; range++) {
        double values[COUNTER_COUNT] = {0};
        ok = CALL(api, cuptiProfilerHostEvaluateToGpuValues,
                  &PARAMETERS(Profiler_Host_EvaluateToGpuValues, .pHostObject = api->host,
                              .pCounterDataImage = collection->data, .counterDataImageSize = collection->data_size,
                              .rangeIndex = range, .ppMetricNames = api->metrics, .numMetrics = api->metric_count,
                              .pMetricValues = values),
                  err);
        for (size_t i = 0; i < COUNTER_COUNT; i++) {
            results[range].values[i] = NAN;
        }
        for (size_t i = 0; i < api->metric_count; i++) {
            results[range].values[api->meanings[i]] = values[i];
        }
    }
    return ok;
}

bool counters_collect(counters *counters, const counted_work *work, counter_values *results, error *err) {
    collection collection = {0};
    bool ok = begin_collection(counters, work->range_count, &collection, err);
    bool done = false;
    for (int pass = 0; ok && !done; pass++) {
        ok = pass < MAX_PASSES ? run_pass(counters, &collection, work, &done, err)
                               : error_set(err, ERROR_SYSTEM, "CUPTI wants more than %d passes", MAX_PASSES);
    }
    ok = ok && evaluate(counters, &collection, work->range_count, results, err);

    if (collection.profiler) {
        counters->cuptiRangeProfilerDisable(
            &PARAMETERS(RangeProfiler_Disable, .pRangeProfilerObject = collection.profiler));
    }
    free(collection.data);
    return ok || denied(err);
}
