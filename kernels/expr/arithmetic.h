/* Python's operators on numbers, with an error wherever 64 bits would overflow. */
#ifndef KERNELS_EXPR_ARITHMETIC_H
#define KERNELS_EXPR_ARITHMETIC_H

#include "kernels/expr/tree.h"

/* EXPR_NEGATE to EXPR_FLOAT. */
bool arithmetic_unary(expr_kind kind, value operand, value *result, error *err);

/* EXPR_ADD to EXPR_ROUND_UP. */
bool arithmetic_binary(expr_kind kind, value a, value b, value *result, error *err);

#endif
