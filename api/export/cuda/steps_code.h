/* A family's buffers and steps as `void build(Plan &)` over parts/planner.cuh: plan_build, for one family, in C++. */
#ifndef API_EXPORT_CUDA_STEPS_CODE_H
#define API_EXPORT_CUDA_STEPS_CODE_H

#include "kernels/model/family.h"

void steps_code_append(const family *family, text *out);

#endif
