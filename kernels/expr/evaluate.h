/* Evaluates parsed expressions. */
#ifndef KERNELS_EXPR_EVALUATE_H
#define KERNELS_EXPR_EVALUATE_H

#include "base/arena.h"
#include "base/array.h"
#include "kernels/expr/value.h"

enum {
    EXPR_SLOT_COUNT = 128,
    EXPR_FIRST_LOCAL = 104, /* From here on, slots belong to the variables of loops and comprehensions. */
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

typedef struct {
    const expr *definition;
    uint64_t stamp; /* The latest among those of the locals that it uses. */
    value result;
} expr_memo_entry;

/*
 * The values of definitions, so that each is evaluated once, or once for each value of the locals that it uses. While
 * bindings have one, nothing but expr_bind_local may change their slots. Start from {0}.
 */
typedef struct {
    ARRAY(expr_memo_entry) entries; /* By the definition's position in its scope. */
    arena lists;
    uint64_t stamps[EXPR_SLOT_COUNT - EXPR_FIRST_LOCAL]; /* When each local was bound. */
    uint64_t clock;
} expr_memo;

void expr_memo_free(expr_memo *memo);

/* Names are resolved to slots when parsed, so evaluating looks nothing up. */
typedef struct {
    value slots[EXPR_SLOT_COUNT];
    int64_t cost;    /* Of nodes visited and items touched. Evaluations add to it, and so share EXPR_MAX_COST. */
    expr_memo *memo; /* Or NULL. */
} bindings;

void expr_bind_local(bindings *bindings, size_t slot, value given);

typedef unsigned __int128 slot_set;

/* Adds to the cost of `bindings`, and fails when that passes the limit. */
bool expr_spend(bindings *bindings, int64_t cost, error *err);

/* Lists in the result live in `arena`, or in the memo. Evaluating writes only the cost and the local slots of
 * `bindings`. */
bool expr_evaluate(const expr *expr, bindings *bindings, arena *arena, value *result, error *err);

/* These also fail when the result is of another kind. A whole number such as 1e6 or 8 / 2 counts as an integer. */
bool expr_integer(const expr *expr, bindings *bindings, int64_t *result, error *err);
bool expr_real(const expr *expr, bindings *bindings, double *result, error *err);
bool expr_truth(const expr *expr, bindings *bindings, bool *result, error *err);

#endif
