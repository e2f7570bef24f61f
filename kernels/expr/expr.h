/* The subset of Python in which manifests compute; docs/manifest.md defines it. */
#ifndef KERNELS_EXPR_EXPR_H
#define KERNELS_EXPR_EXPR_H

#include "kernels/expr/evaluate.h"
#include "kernels/expr/value_json.h"

enum {
    EXPR_MAX_NAMES = 1024,
    EXPR_MAX_STRING = 255,
};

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

#endif
