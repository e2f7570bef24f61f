#include <string.h>

#include "kernels/expr/expr.h"
#include "kernels/expr/tree.h"

static bool add(const scope **names, const char *name, const expr *meaning, size_t new_locals, arena *arena,
                error *err) {
    const scope outer = *names ? **names : (scope){0};
    if (outer.name_count == EXPR_MAX_NAMES) {
        return error_set(err, ERROR_LIMIT, "more than %d names are defined", EXPR_MAX_NAMES);
    }
    scope *inner = arena_new(arena, scope, 1, err);
    if (!inner) {
        return false;
    }
    *inner = (scope){name, meaning, outer.name_count + 1, outer.local_count + new_locals, *names};
    *names = inner;
    return true;
}

static const expr *slot_node(size_t slot, arena *arena, error *err) {
    expr *node = expr_node(EXPR_SLOT, NULL, 0, arena, err);
    if (node) {
        node->slot = slot;
        node->uses = slot_range(slot, 1);
    }
    return node;
}

bool scope_add_slot(const scope **names, const char *name, size_t slot, arena *arena, error *err) {
    const expr *meaning = slot_node(slot, arena, err);
    return meaning && add(names, name, meaning, 0, arena, err);
}

bool scope_add_local(const scope **names, const char *name, size_t *slot, arena *arena, error *err) {
    *slot = EXPR_FIRST_LOCAL + (*names ? (*names)->local_count : 0);
    if (*slot >= EXPR_SLOT_COUNT) {
        return error_set(err, ERROR_LIMIT, "loops are nested more than %d deep", EXPR_SLOT_COUNT - EXPR_FIRST_LOCAL);
    }
    const expr *meaning = slot_node(*slot, arena, err);
    return meaning && add(names, name, meaning, 1, arena, err);
}

bool scope_add_definition(const scope **names, const char *name, const expr *meaning, arena *arena, error *err) {
    if (meaning->operand_count == 0 || meaning->definition) {
        return add(names, name, meaning, 0, arena, err);
    }
    expr *root = arena_new(arena, expr, 1, err);
    TRY(root);
    *root = *meaning;
    root->definition = 1 + (*names ? (*names)->name_count : 0);
    root->locals = (uint32_t)(meaning->uses >> EXPR_FIRST_LOCAL);
    return add(names, name, root, 0, arena, err);
}

const expr *scope_find(const scope *names, const char *name, size_t length) {
    for (; names; names = names->outer) {
        if (strncmp(names->name, name, length) == 0 && names->name[length] == '\0') {
            return names->meaning;
        }
    }
    return NULL;
}
