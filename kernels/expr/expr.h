/* The subset of Python in which manifests compute; docs/manifest.md defines it. */
#ifndef KERNELS_EXPR_EXPR_H
#define KERNELS_EXPR_EXPR_H

#include "base/arena.h"
#include "kernels/expr/value.h"

enum {
    EXPR_SLOT_COUNT = 128,
    EXPR_FIRST_LOCAL = 104, /* From here on, slots belong to the variables of loops and comprehensions. */
    EXPR_MAX_NAMES = 1024,
    EXPR_MAX_BYTES = 1 << 16,
    EXPR_MAX_STRING = 255,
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

/* The `count` slots from `first` on. */
static inline slot_set slot_range(size_t first, size_t count) {
    return (((slot_set)1 << count) - 1) << first;
}

/* The names in sight: a chain from the innermost outwards. NULL is the empty scope. */
typedef struct scope {
    const char *name;
    const expr *meaning; /* A slot, or the definition that the name abbreviates. */
    size_t name_count;   /* This one and the outer ones. */
    size_t local_count;
    const struct scope *outer;
} scope;

/* Each replaces *names with a scope that has one more name, which is borrowed. */
bool scope_add_slot(const scope **names, const char *name, size_t slot, arena *arena, error *err);
bool scope_add_local(const scope **names, const char *name, size_t *slot, arena *arena, error *err);
bool scope_add_definition(const scope **names, const char *name, const expr *meaning, arena *arena, error *err);

/* NULL when the name is unknown. */
const expr *scope_find(const scope *names, const char *name, size_t length);

const expr *expr_parse(const char *source, const scope *names, arena *arena, error *err);
const expr *expr_constant(value constant, arena *arena, error *err);

/* The slots that the result depends on. */
slot_set expr_uses(const expr *expr);

/* Adds to the cost of `bindings`, and fails when that passes the limit. */
bool expr_spend(bindings *bindings, int64_t cost, error *err);

/* Lists in the result live in `arena`. Evaluating writes only the cost and the local slots of `bindings`. */
bool expr_evaluate(const expr *expr, bindings *bindings, arena *arena, value *result, error *err);

/* These also fail when the result is of another kind. A whole number such as 1e6 or 8 / 2 counts as an integer. */
bool expr_integer(const expr *expr, bindings *bindings, int64_t *result, error *err);
bool expr_real(const expr *expr, bindings *bindings, double *result, error *err);
bool expr_truth(const expr *expr, bindings *bindings, bool *result, error *err);

#endif
