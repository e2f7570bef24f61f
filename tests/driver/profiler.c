/* CUPTI's range profiler, which denies its counters, as a driver does to ordinary users. */
#include <cupti_result.h>

#define DENY(function)                                                                                                 \
    CUptiResult function(void *parameters) {                                                                           \
        return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;                                                                    \
    }

DENY(cuptiDeviceGetChipName)
DENY(cuptiProfilerInitialize)
DENY(cuptiProfilerHostInitialize)
DENY(cuptiProfilerHostDeinitialize)
DENY(cuptiProfilerHostConfigAddMetrics)
DENY(cuptiProfilerHostGetConfigImageSize)
DENY(cuptiProfilerHostGetConfigImage)
DENY(cuptiProfilerHostEvaluateToGpuValues)
DENY(cuptiRangeProfilerEnable)
DENY(cuptiRangeProfilerDisable)
DENY(cuptiRangeProfilerGetCounterDataSize)
DENY(cuptiRangeProfilerSetConfig)
DENY(cuptiRangeProfilerCounterDataImageInitialize)
DENY(cuptiRangeProfilerStart)
DENY(cuptiRangeProfilerStop)
DENY(cuptiRangeProfilerPushRange)
DENY(cuptiRangeProfilerPopRange)
DENY(cuptiRangeProfilerDecodeData)
DENY(cuptiRangeProfilerGetCounterDataInfo)
DENY(cuptiProfilerGetCounterAvailability)
