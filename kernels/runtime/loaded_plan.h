/* Queues a plan on a stream. Tuning, libtuner and exported .cu files all run plans through this. */
#ifndef KERNELS_RUNTIME_LOADED_PLAN_H
#define KERNELS_RUNTIME_LOADED_PLAN_H

#include "kernels/model/launcher.h"
#include "kernels/runtime/launch.h"

/* Where a plan's code comes from: modules that tuner compiled, or the program that an exported file is a part of. */
typedef struct {
    void *context;
    bool (*find_kernel)(void *context, const plan_launch *launch, CUfunction *result, error *err);
    bool (*find_variable)(void *context, const plan_launch *launch, const plan_constant *constant, CUdeviceptr *result,
                          error *err);
    bool (*find_launcher)(void *context, const plan_launch *call, const tuner_launcher **result, error *err);

    /* A plan of one rank has no collectives. */
    bool (*enqueue_collective)(void *context, const plan_collective *collective, CUdeviceptr from, CUdeviceptr to,
                               CUstream stream, error *err);
} plan_code;

typedef struct {
    loaded_launch launch;
    CUdeviceptr constants[STEP_MAX_CONSTANTS];
    CUevent done; /* Only if another lane waits for the step. */
} loaded_step;

typedef struct {
    const tuner_launcher *code; /* NULL for a kernel. */
    void *handles[TUNER_LAUNCHER_HANDLES];
} loaded_launcher;

/* Its lanes, launchers and `__constant__` variables are its own, so a plan that has any serves one stream at a time. */
typedef struct {
    const cuda_driver *cuda;
    const struct plan *plan; /* It may be replaced by one that differs only in the values of its arguments. */
    plan_code code;
    loaded_step *steps;
    loaded_launcher *launchers;     /* By the plan's kernel. */
    CUstream lanes[STEP_MAX_LANES]; /* NULL for lane 0, which is the caller's, and for those unused. */
    CUevent junction;               /* For forking and joining, if there are lanes or launchers. */
} loaded_plan;

/* A plan that this GPU cannot launch is ERROR_LIMIT. Free the result even on failure, and before the plan. */
bool loaded_plan_create(const cuda_driver *cuda, const gpu_model *gpu, const plan *plan, plan_code code,
                        loaded_plan *result, error *err);
void loaded_plan_free(loaded_plan *loaded);

/* Other lanes fork from `stream` and join it again. `buffers` has the address of each of the plan's buffers. */
bool loaded_plan_enqueue(const loaded_plan *loaded, const CUdeviceptr *buffers, CUstream stream, error *err);

/* One step by itself, overlapping nothing, for profiling. The steps in their order do the same as the plan. */
bool loaded_plan_enqueue_step(const loaded_plan *loaded, size_t index, const CUdeviceptr *buffers, CUstream stream,
                              error *err);

#endif
