/* What plan.c, which walks the steps, shares with operations.c, which evaluates one. */
#ifndef KERNELS_PLAN_BUILDER_H
#define KERNELS_PLAN_BUILDER_H

#include "kernels/plan/plan.h"

typedef struct {
    plan *plan;
    bindings bindings;
    size_t latest[FAMILY_MAX_STEP_IDS + 1]; /* By id: 1 + the position of the latest step that has it, or 0. */
    size_t turns;                           /* Of all loops together. */
    error *err;
} builder;

/* Leave the result alone when the expression is NULL. `what` names it in messages. */
bool builder_integer(builder *builder, const expr *formula, const char *what, int64_t min, int64_t max,
                     int64_t *result);
bool builder_truth(builder *builder, const expr *formula, const char *what, bool *result);

/* Evaluates a launch, a memset or a copy, and says whether it has nothing to do. */
bool builder_operation(builder *builder, const step *given, plan_step *result, bool *empty);

/* Appends a value as source code. */
bool builder_spell(builder *builder, const expr *formula, text *out);

#endif
