/* A parsed expression, for the modules that walk one: the parser, the evaluator and translators. */
#ifndef KERNELS_EXPR_TREE_H
#define KERNELS_EXPR_TREE_H

#include "kernels/expr/expr.h"

typedef enum {
    EXPR_CONSTANT, /* Whatever uses no slot is folded into one, short lists too, unless that fails. */
    EXPR_SLOT,
    EXPR_LIST,          /* [operands...] */
    EXPR_COMPREHENSION, /* [operands[0] for slot in operands[1] if operands[2]] */
    EXPR_CONDITIONAL,   /* operands[0] if operands[1] else operands[2] */
    EXPR_AND,           /* Also joins the links of a chained comparison. */
    EXPR_OR,

    /* One operand. */
    EXPR_NOT,
    EXPR_NEGATE,
    EXPR_INVERT,
    EXPR_ABS,
    EXPR_INT,
    EXPR_FLOAT,

    /* Two numbers. EXPR_ADD also joins lists, and EXPR_MULTIPLY repeats one. */
    EXPR_ADD,
    EXPR_SUBTRACT,
    EXPR_MULTIPLY,
    EXPR_DIVIDE,
    EXPR_FLOOR_DIVIDE,
    EXPR_MODULO,
    EXPR_POWER,
    EXPR_SHIFT_LEFT,
    EXPR_SHIFT_RIGHT,
    EXPR_BIT_AND,
    EXPR_BIT_OR,
    EXPR_BIT_XOR,
    EXPR_CDIV,
    EXPR_ROUND_UP,

    /* Two operands. `a not in b` is `not (a in b)`. */
    EXPR_EQUAL,
    EXPR_NOT_EQUAL,
    EXPR_LESS,
    EXPR_LESS_EQUAL,
    EXPR_GREATER,
    EXPR_GREATER_EQUAL,
    EXPR_IN,
    EXPR_INDEX,

    /* Functions of lists. EXPR_MIN and EXPR_MAX take one list, or several operands. */
    EXPR_MIN,
    EXPR_MAX,
    EXPR_SUM,
    EXPR_LEN,
    EXPR_RANGE,
    EXPR_TO_LIST,
} expr_kind;

/* A definition's tree is shared by every expression that names it. */
struct expr {
    expr_kind kind;
    int depth;
    slot_set uses;
    size_t slot;
    value constant;
    size_t operand_count;
    const expr *operands[];
};

expr *expr_node(expr_kind kind, const expr *const *operands, size_t operand_count, arena *arena, error *err);

/* The node's value as a constant, if it uses no slot and is cheap to evaluate; else the node. NULL stays NULL. */
const expr *expr_fold(const expr *node, arena *arena, error *err);

#endif
