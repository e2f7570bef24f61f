/*
 * A second build of a family's kernels, in which warps fall asleep at random: after a barrier, and where they read
 * threadIdx. A right kernel only gets slower. One that lacks a barrier goes wrong, even if its warps keep in step
 * on this GPU today.
 */
#ifndef TUNER_VERIFY_CHECKS_DELAYED_CODE_H
#define TUNER_VERIFY_CHECKS_DELAYED_CODE_H

#include "kernels/plan/plan.h"

/* Sets *result to a list like the family's sources. */
bool delayed_sources_make(const family *family, arena *arena, const source **result, error *err);

/* Has the plan's kernels come from that list. */
void delayed_sources_apply(const source *delayed, plan *plan);

#endif
