/* Ranks that do not queue the same collectives in the same order hang, or mix up their data. */
#ifndef KERNELS_PLAN_AGREEMENT_H
#define KERNELS_PLAN_AGREEMENT_H

#include "kernels/plan/plan.h"

/* Builds every rank's plan of these steps, and fails, naming the rank, unless their collectives match. */
bool plans_agree(const problem *problem, const config *config, const step_list *steps, error *err);

#endif
