/* A parsed expression, for the modules that walk one: the parser, the evaluator and translators. */
#ifndef KERNELS_EXPR_TREE_H
#define KERNELS_EXPR_TREE_H

#include "kernels/expr/evaluate.h"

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

/* The kinds that are arithmetic, each with its function of arithmetic.h. */
/* clang-format off */
#define EXPR_UNARY_OPERATORS(X) \
    X(EXPR_NEGATE, negate) X(EXPR_INVERT, invert) X(EXPR_ABS, abs) X(EXPR_INT, to_int) X(EXPR_FLOAT, to_float)
#define EXPR_BINARY_OPERATORS(X) \
    X(EXPR_ADD, add) X(EXPR_SUBTRACT, subtract) X(EXPR_MULTIPLY, multiply) X(EXPR_DIVIDE, divide) \
    X(EXPR_FLOOR_DIVIDE, floor_divide) X(EXPR_MODULO, modulo) X(EXPR_POWER, power) \
    X(EXPR_SHIFT_LEFT, shift_left) X(EXPR_SHIFT_RIGHT, shift_right) \
    X(EXPR_BIT_AND, bit_and) X(EXPR_BIT_OR, bit_or) X(EXPR_BIT_XOR, bit_xor) \
    X(EXPR_CDIV, cdiv) X(EXPR_ROUND_UP, round_up)
/* clang-format on */

/* A definition's tree is shared by every expression that names it. */
struct expr {
    expr_kind kind;
    size_t slot;
    value constant;
    const expr **operands;
    size_t operand_count;

    /* At the root of a definition: its position in its scope, from 1, and a bit for each local that it uses. */
    size_t definition;
    uint32_t locals;

    /* Evaluating needs neither. */
    int depth;
    slot_set uses;
};

expr *expr_node(expr_kind kind, const expr *const *operands, size_t operand_count, arena *arena, error *err);

/* The node's value as a constant, if it uses no slot and is cheap to evaluate; else the node. NULL stays NULL. */
const expr *expr_fold(const expr *node, arena *arena, error *err);

#endif
