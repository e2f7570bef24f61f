/* Whether every launch of a variant fits its GPU. api/export/header/launch_check_code.c writes the same check as C. */
#ifndef DB_LOOKUP_LAUNCH_CHECK_H
#define DB_LOOKUP_LAUNCH_CHECK_H

#include "kernels/model/problem.h"
#include "kernels/model/step.h"

/* It evaluates only grids, blocks, clusters and shared memory, which costs far less than a plan. */
bool launches_fit(const problem *problem, const config *config);

bool launch_has_tensor_map(const step_launch *launch);

#endif
