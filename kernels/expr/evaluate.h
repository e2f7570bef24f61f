/* Evaluates parsed expressions. */
#ifndef KERNELS_EXPR_EVALUATE_H
#define KERNELS_EXPR_EVALUATE_H

#include "base/arena.h"
#include "kernels/expr/value.h"

enum {
    EXPR_SLOT_COUNT = 128,
    EXPR_MAX_BYTES = 1 << 16,
    EXPR_MAX_DEPTH = 200,
    EXPR_MAX_LIST = 1 << 20,
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
    EXPR_MAX_COST = 1 << 15, /* A fuzzer would spend its time on reaching the real limit. */
#else
    EXPR_MAX_COST = 1 << 26,
#endif
};

typedef struct expr expr;

/* Names are resolved to slots when parsed, so evaluating looks nothing up. */
typedef struct {
    value slots[EXPR_SLOT_COUNT];
    int64_t cost; /* Of nodes visited and items touched. Evaluations add to it, and so share EXPR_MAX_COST. */
} bindings;

typedef unsigned __int128 slot_set;

/* Adds to the cost of `bindings`, and fails when that passes the limit. */
bool expr_spend(bindings *bindings, int64_t cost, error *err);

/* Lists in the result live in `arena`. Evaluating writes only the cost and the local slots of `bindings`. */
bool expr_evaluate(const expr *expr, bindings *bindings, arena *arena, value *result, error *err);

/* These also fail when the result is of another kind. A whole number such as 1e6 or 8 / 2 counts as an integer. */
bool expr_integer(const expr *expr, bindings *bindings, int64_t *result, error *err);
bool expr_real(const expr *expr, bindings *bindings, double *result, error *err);
bool expr_truth(const expr *expr, bindings *bindings, bool *result, error *err);

#endif
