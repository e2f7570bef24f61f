/* The plan of one variant of a family. */
#ifndef KERNELS_PLAN_PLAN_H
#define KERNELS_PLAN_PLAN_H

#include "kernels/model/problem.h"
#include "kernels/plan/planner.h"

/* `steps` are the family's own, its reference, its checker or a case's. The family must outlive the plan. */
plan *plan_build(const problem *problem, const config *config, const step_list *steps, error *err);

/*
 * Evaluates again just the arguments that depend on scalars, which is much quicker than building a plan. It fails if
 * one has no value, or depends on a loop's variable too. The plan is then half changed.
 */
bool plan_set_scalars(plan *plan, const problem *problem, const config *config, const value *scalars);

/* What the planner takes of the family, for these steps on one rank. It borrows from the family. */
void plan_spec_of(const family *family, const step_list *steps, plan_spec *result);

#endif
