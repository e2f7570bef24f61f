#include "kernels/expr/tree.h"

expr *expr_node(expr_kind kind, const expr *const *operands, size_t operand_count, arena *arena, error *err) {
    expr *node = arena_allocate(arena, 1, sizeof(expr) + operand_count * sizeof(expr *), err);
    if (!node) {
        return NULL;
    }

    node->kind = kind;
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
