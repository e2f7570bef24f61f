/* What planner.c, which walks the steps, shares with the files that evaluate one. */
#ifndef KERNELS_PLAN_BUILDER_H
#define KERNELS_PLAN_BUILDER_H

#include "kernels/plan/planner.h"

typedef struct {
    struct plan *plan;
    bindings *names;
    error *err;
    size_t latest[STEP_MAX_IDS + 1]; /* By id: 1 + the position of the latest step that has it, or 0. */
} builder;

/* Both leave the result alone when the expression is NULL. `what` names it in messages. */
bool builder_integer(builder *builder, const expr *formula, const char *what, int64_t min, int64_t max,
                     int64_t *result);
bool builder_truth(builder *builder, const expr *formula, const char *what, bool *result);

/* Appends a value as source code. */
bool builder_spell(builder *builder, const expr *formula, text *out);

/* Gives "-DNAME=VALUE", in the plan's memory. NULL on failure. */
const char *builder_macro(builder *builder, const macro *given);

/* Evaluates the formula of a scalar or a bool. */
bool builder_value(builder *builder, plan_argument *argument);

bool builder_pointer(builder *builder, const step_pointer *given, plan_pointer *result);

/* Each evaluates one step, the first of any kind that does not nest, and says whether it has nothing to do. */
bool builder_operation(builder *builder, const step *given, plan_step *result, bool *empty);
bool builder_collective(builder *builder, const step *given, plan_step *result, bool *empty);

#endif
