/* The operators of arithmetic.h on values, with the reason where a result is invalid. */
#ifndef KERNELS_EXPR_OPERATORS_H
#define KERNELS_EXPR_OPERATORS_H

#include "kernels/expr/tree.h"

/* EXPR_NEGATE to EXPR_FLOAT. */
bool operator_unary(expr_kind kind, value operand, value *result, error *err);

/* EXPR_ADD to EXPR_ROUND_UP. */
bool operator_binary(expr_kind kind, value a, value b, value *result, error *err);

#endif
