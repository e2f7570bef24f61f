/*
 * The library's own scratch. Workspaces keep blocks, which spares their calls an allocation and a memset, until the
 * context's budget is used up. Calls then borrow from a pool, in their stream's order, so memory follows the work that
 * is in flight, and not the number of shapes.
 */
#ifndef API_C_SCRATCH_H
#define API_C_SCRATCH_H

#include "api/c/context.h"

enum {
    SCRATCH_KEPT_BUDGET_BYTES = 256 << 20
};

bool scratch_fits_budget(const context *context, size_t bytes);

bool scratch_keep(context *context, size_t bytes, CUdeviceptr *result, error *err);
void scratch_free(context *context, size_t bytes, CUdeviceptr kept);

bool scratch_borrow(context *context, size_t bytes, CUstream stream, CUdeviceptr *result, error *err);
void scratch_give_back(const context *context, CUdeviceptr borrowed, CUstream stream);

#endif
