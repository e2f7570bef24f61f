#include "kernels/expr/arithmetic.h"

#include <math.h>

static bool overflow(error *err) {
    return error_set(err, ERROR_INVALID, "the result does not fit in 64 bits");
}

static bool not_a_number(value operand, error *err) {
    return error_set(err, ERROR_INVALID, "arithmetic needs numbers, not %s", value_kind_name(operand.kind));
}

static bool not_an_integer(error *err) {
    return error_set(err, ERROR_INVALID, "bit operations need integers, not fractions");
}

/* The remainder takes the divisor's sign. */
static double real_modulo(double a, double b) {
    double rest = fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : copysign(rest, b);
}

/* Without its remainder, `a` gives a quotient that is whole but for rounding. */
static double real_floor_divide(double a, double b) {
    double rest = fmod(a, b);
    double quotient = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0));
    double below = floor(quotient);
    return copysign(below + (quotient - below > 0.5), a / b);
}

/* Rounds once, which dividing as doubles does only up to 2^53. The lowest bit stands for all that is cut off. */
static double integer_divide(int64_t a, int64_t b) {
    if (a == 0) {
        return 0 / (double)b;
    }
    int shift = 62 + __builtin_clrsbll(a);
    __int128 scaled = a * ((__int128)1 << shift);
    __int128 quotient = scaled / b;
    __int128 magnitude = (quotient < 0 ? -quotient : quotient) | (scaled % b != 0);
    return copysign(ldexp((double)magnitude, -shift), (double)quotient);
}

static bool real_binary(expr_kind kind, double a, double b, double *result, error *err) {
    switch (kind) {
    case EXPR_ADD:
        *result = a + b;
        break;
    case EXPR_SUBTRACT:
        *result = a - b;
        break;
    case EXPR_MULTIPLY:
        *result = a * b;
        break;
    case EXPR_DIVIDE:
        *result = a / b;
        break;
    case EXPR_FLOOR_DIVIDE:
        *result = real_floor_divide(a, b);
        break;
    case EXPR_MODULO:
        *result = real_modulo(a, b);
        break;
    case EXPR_POWER:
        *result = pow(a, b);
        break;
    case EXPR_CDIV:
        *result = -real_floor_divide(-a, b);
        break;
    case EXPR_ROUND_UP:
        *result = -real_floor_divide(-a, b) * b;
        break;
    default:
        return not_an_integer(err);
    }
    return isfinite(*result) || error_set(err, ERROR_INVALID, "the result is not a finite number");
}

static __int128 floor_divide(__int128 a, __int128 b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/* Stops as soon as the result has left 64 bits. */
static __int128 power(__int128 base, int64_t exponent) {
    if (base >= -1 && base <= 1 && exponent > 2) {
        exponent = 2 - exponent % 2;
    }
    __int128 result = 1;
    for (; exponent > 0 && result == (int64_t)result; exponent--) {
        result *= base;
    }
    return result;
}

/* In 128 bits, where no operation on two 64-bit numbers overflows. */
static __int128 integer_binary(expr_kind kind, __int128 a, int64_t b) {
    switch (kind) {
    case EXPR_ADD:
        return a + b;
    case EXPR_SUBTRACT:
        return a - b;
    case EXPR_MULTIPLY:
        return a * b;
    case EXPR_FLOOR_DIVIDE:
        return floor_divide(a, b);
    case EXPR_MODULO:
        return a - floor_divide(a, b) * b;
    case EXPR_POWER:
        return power(a, b);
    case EXPR_SHIFT_LEFT:
        return a * ((__int128)1 << (b < 64 ? b : 64));
    case EXPR_SHIFT_RIGHT:
        return a >> (b < 64 ? b : 64);
    case EXPR_BIT_AND:
        return a & b;
    case EXPR_BIT_OR:
        return a | b;
    case EXPR_BIT_XOR:
        return a ^ b;
    case EXPR_CDIV:
        return -floor_divide(-a, b);
    default:
        return -floor_divide(-a, b) * b;
    }
}

bool arithmetic_binary(expr_kind kind, value a, value b, value *result, error *err) {
    if (!value_is_number(a) || !value_is_number(b)) {
        return not_a_number(value_is_number(a) ? b : a, err);
    }
    bool divides = kind == EXPR_DIVIDE || kind == EXPR_FLOOR_DIVIDE || kind == EXPR_MODULO || kind == EXPR_CDIV ||
                   kind == EXPR_ROUND_UP;
    if (divides && value_real(b) == 0) {
        return error_set(err, ERROR_INVALID, "division by zero");
    }

    if (a.kind == VALUE_FLOAT || b.kind == VALUE_FLOAT || (kind == EXPR_POWER && b.integer < 0)) {
        *result = value_float(0);
        return real_binary(kind, value_real(a), value_real(b), &result->real, err);
    }
    if (kind == EXPR_DIVIDE) {
        *result = value_float(integer_divide(a.integer, b.integer));
        return true;
    }
    if ((kind == EXPR_SHIFT_LEFT || kind == EXPR_SHIFT_RIGHT) && b.integer < 0) {
        return error_set(err, ERROR_INVALID, "a shift by a negative count");
    }

    __int128 exact = integer_binary(kind, a.integer, b.integer);
    bool logical = kind >= EXPR_BIT_AND && kind <= EXPR_BIT_XOR && a.kind == VALUE_BOOL && b.kind == VALUE_BOOL;
    *result = logical ? value_bool(exact != 0) : value_int((int64_t)exact);
    return exact == result->integer || overflow(err);
}

bool arithmetic_unary(expr_kind kind, value operand, value *result, error *err) {
    if (!value_is_number(operand)) {
        return not_a_number(operand, err);
    }

    switch (kind) {
    case EXPR_NEGATE:
        return arithmetic_binary(EXPR_MULTIPLY, operand, value_int(-1), result, err);
    case EXPR_ABS:
        return arithmetic_binary(EXPR_MULTIPLY, operand, value_int(signbit(value_real(operand)) ? -1 : 1), result, err);
    case EXPR_INVERT:
        return arithmetic_binary(EXPR_BIT_XOR, operand, value_int(-1), result, err);
    case EXPR_FLOAT:
        *result = value_float(value_real(operand));
        return true;
    default:
        if (operand.kind == VALUE_FLOAT && !(operand.real >= -0x1p63 && operand.real < 0x1p63)) {
            return overflow(err);
        }
        *result = value_int(operand.kind == VALUE_FLOAT ? (int64_t)operand.real : operand.integer);
        return true;
    }
}
