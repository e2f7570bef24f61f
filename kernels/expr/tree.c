#include "kernels/expr/tree.h"

#include "kernels/expr/expr.h"

enum {
    FOLD_BUDGET = 8192
};

expr *expr_node(expr_kind kind, const expr *const *operands, size_t operand_count, arena *arena, error *err) {
    expr *node = arena_allocate(arena, 1, sizeof(expr) + operand_count * sizeof(expr *), err);
    if (!node) {
        return NULL;
    }

    node->kind = kind;
    node->operands = (const expr **)(node + 1);
    node->operand_count = operand_count;
    for (size_t i = 0; i < operand_count; i++) {
        node->operands[i] = operands[i];
        node->uses |= operands[i]->uses;
        if (operands[i]->depth >= node->depth) {
            node->depth = operands[i]->depth + 1;
        }
    }

    if (node->depth > EXPR_MAX_DEPTH) {
        error_set(err, ERROR_LIMIT, "the expression is nested more than %d deep", EXPR_MAX_DEPTH);
        return NULL;
    }
    return node;
}

const expr *expr_constant(value constant, arena *arena, error *err) {
    expr *node = expr_node(EXPR_CONSTANT, NULL, 0, arena, err);
    if (node) {
        node->constant = constant;
    }
    return node;
}

slot_set expr_uses(const expr *expr) {
    return expr->uses;
}

/* Where an operand has defied folding, trying again at every level above it would multiply the cost. */
static bool is_worth_folding(const expr *node) {
    bool worth = !node->uses;
    for (size_t i = 0; worth && i < node->operand_count; i++) {
        worth = node->operands[i]->uses || node->operands[i]->kind == EXPR_CONSTANT;
    }
    return worth;
}

const expr *expr_fold(const expr *node, arena *arena, error *err) {
    if (!node || !is_worth_folding(node)) {
        return node;
    }
    bindings locals = {.cost = EXPR_MAX_COST - FOLD_BUDGET};
    error ignored; /* It may lie in a branch that is never taken. */
    value constant;
    bool known = expr_evaluate(node, &locals, arena, &constant, &ignored);
    return known ? expr_constant(constant, arena, err) : node;
}
