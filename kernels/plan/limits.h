/* What no GPU of a model could launch, as far as that shows without compiling. */
#ifndef KERNELS_PLAN_LIMITS_H
#define KERNELS_PLAN_LIMITS_H

#include "kernels/model/gpu.h"
#include "kernels/plan/planner.h"

enum {
    CAPABILITY_HOPPER = 90 /* The first with clusters, tensor maps and early launches. */
};

/* Fails with ERROR_LIMIT. In a plan that passes, every extent and size of a launch fits in 32 bits. */
bool plan_check_limits(const plan *plan, const gpu_model *gpu, error *err);

#endif
