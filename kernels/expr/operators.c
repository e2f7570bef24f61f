#include "kernels/expr/operators.h"

#include "kernels/expr/arithmetic.h"

#define APPLY_UNARY(kind, function)                                                                                    \
    case kind:                                                                                                         \
        return tuner_##function(a);
#define APPLY_BINARY(kind, function)                                                                                   \
    case kind:                                                                                                         \
        return tuner_##function(a, b);

static tuner_value apply_operator(expr_kind kind, tuner_value a, tuner_value b) {
    switch (kind) {
        EXPR_UNARY_OPERATORS(APPLY_UNARY)
        EXPR_BINARY_OPERATORS(APPLY_BINARY)
    default:
        return tuner_invalid();
    }
}

static tuner_value as_operand(value number) {
    return number.kind == VALUE_FLOAT ? tuner_real(number.real) : tuner_int(number.integer);
}

static const char *why_invalid(expr_kind kind, value a, value b) {
    bool divides = (kind >= EXPR_DIVIDE && kind <= EXPR_MODULO) || kind == EXPR_CDIV || kind == EXPR_ROUND_UP;
    bool shifts = kind == EXPR_SHIFT_LEFT || kind == EXPR_SHIFT_RIGHT;
    bool on_bits = kind == EXPR_INVERT || (kind >= EXPR_SHIFT_LEFT && kind <= EXPR_BIT_XOR);
    bool is_real = a.kind == VALUE_FLOAT || b.kind == VALUE_FLOAT || (kind == EXPR_POWER && b.integer < 0);

    if (divides && value_real(b) == 0) {
        return "division by zero";
    }
    if (is_real && kind != EXPR_INT) {
        return on_bits ? "bit operations need integers, not fractions" : "the result is not a finite number";
    }
    return shifts && b.integer < 0 ? "a shift by a negative count" : "the result does not fit in 64 bits";
}

bool operator_binary(expr_kind kind, value a, value b, value *result, error *err) {
    if (!value_is_number(a) || !value_is_number(b)) {
        return error_set(err, ERROR_INVALID, "arithmetic needs numbers, not %s",
                         value_kind_name(value_is_number(a) ? b.kind : a.kind));
    }
    tuner_value exact = apply_operator(kind, as_operand(a), as_operand(b));
    if (exact.kind == TUNER_IS_INVALID) {
        return error_set(err, ERROR_INVALID, "%s", why_invalid(kind, a, b));
    }

    bool is_logical = kind >= EXPR_BIT_AND && kind <= EXPR_BIT_XOR && a.kind == VALUE_BOOL && b.kind == VALUE_BOOL;
    *result = is_logical                    ? value_bool(exact.integer != 0)
              : exact.kind == TUNER_IS_REAL ? value_float(exact.real)
                                            : value_int(exact.integer);
    return true;
}

bool operator_unary(expr_kind kind, value operand, value *result, error *err) {
    return operator_binary(kind, operand, value_int(0), result, err);
}
