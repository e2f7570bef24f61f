/* A plan with its kernels compiled and loaded as modules, ready to be queued on a stream, or captured from one. */
#ifndef KERNELS_RUNTIME_EXECUTABLE_H
#define KERNELS_RUNTIME_EXECUTABLE_H

#include "kernels/runtime/function.h"
#include "kernels/runtime/loaded_plan.h"
#include "kernels/runtime/nccl.h"

typedef struct executable executable;

/* The device and the plan must outlive it. A plan that this GPU cannot launch is ERROR_LIMIT. */
executable *executable_load(const device *device, const compiler *compiler, const plan *plan, error *err);
void executable_free(executable *executable);

/* Its collectives are queued on this communicator from now on. */
void executable_connect(executable *executable, communicator communicator);

/* As loaded_plan_enqueue and loaded_plan_enqueue_step. */
bool executable_enqueue(const executable *executable, const CUdeviceptr *buffers, CUstream stream, error *err);
bool executable_enqueue_step(const executable *executable, size_t index, const CUdeviceptr *buffers, CUstream stream,
                             error *err);

const loaded_plan *executable_loaded(const executable *executable);

/* Of the plan's kernel at this position. */
const function *executable_function(const executable *executable, size_t kernel);

/* Whether several threads and streams may run it at once. */
bool executable_is_stateless(const executable *executable);

/* One that may run beside the original. That must outlive it, and so must the compiler that loaded it. */
executable *executable_branch(const executable *original, error *err);

/* With a plan that differs only in the values of its arguments. */
void executable_replace_plan(executable *executable, const plan *plan);

/* Per thread, the most of any kernel. */
int executable_registers(const executable *executable);
int executable_local_bytes(const executable *executable);

#endif
