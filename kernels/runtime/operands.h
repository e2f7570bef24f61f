/* The memory that a caller passes to a plan. `buffers` has a place for each of the plan's, in their order. */
#ifndef KERNELS_RUNTIME_OPERANDS_H
#define KERNELS_RUNTIME_OPERANDS_H

#include "kernels/plan/planner.h"
#include "kernels/runtime/driver.h"

/* Puts the caller's operands in their places. One that is NULL, or breaks the manifest's promise, is ERROR_INVALID. */
bool operands_place(const plan *plan, void *const *operands, size_t count, CUdeviceptr *buffers, error *err);

/* Fails with ERROR_INVALID unless the operands have these alignments, which are by buffer, with 0 for any. */
bool operands_check_alignments(const plan *plan, const uint16_t *alignments, const CUdeviceptr *buffers, error *err);

/* Of the caller's own scratch, which may be NULL. */
bool scratch_check(const void *scratch, error *err);
void scratch_place(const plan *plan, CUdeviceptr scratch, CUdeviceptr *buffers);

#endif
