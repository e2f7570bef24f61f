/* The CUPTI library, which the trace and the counters share. */
#ifndef TUNER_MEASURE_CUPTI_H
#define TUNER_MEASURE_CUPTI_H

#include <cupti_result.h>

#include "kernels/compile/toolkit.h"

#define CUPTI_PERMISSION_HINT "an administrator can load the driver with NVreg_RestrictProfilingToAdminUsers=0"

void *cupti_open(error *err);

/* Fails with ERROR_UNAVAILABLE: tuning goes on without whatever CUPTI does not give. */
bool cupti_check(void *library, CUptiResult status, error *err);

#endif
