/*
 * Python's arithmetic. What Python would refuse, or 64 bits cannot hold, is invalid. tuner compiles this very text, and
 * copies it into what it exports. C99, C++11 and CUDA.
 */
#ifndef TUNER_ARITHMETIC_2
#define TUNER_ARITHMETIC_2

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

typedef enum {
    TUNER_IS_INVALID,
    TUNER_IS_INT,
    TUNER_IS_REAL,
    TUNER_IS_STRING,
    TUNER_IS_DROPPED /* An item that a comprehension's filter leaves out. */
} tuner_kind;

typedef struct {
    tuner_kind kind;
    int64_t integer;
    double real; /* Of an integer too. */
    const char *string;
} tuner_value;

#define TUNER_LET(name, value)                                                                                         \
    const tuner_value name = value;                                                                                    \
    (void)(name);

static inline tuner_value tuner_invalid(void) {
    tuner_value result = {TUNER_IS_INVALID, 0, 0.0, ""};
    return result;
}

static inline tuner_value tuner_int(int64_t integer) {
    tuner_value result = {TUNER_IS_INT, integer, (double)integer, ""};
    return result;
}

static inline tuner_value tuner_real(double real) {
    tuner_value result = {real >= -DBL_MAX && real <= DBL_MAX ? TUNER_IS_REAL : TUNER_IS_INVALID, 0, real, ""};
    return result;
}

static inline tuner_value tuner_string(const char *string) {
    tuner_value result = {TUNER_IS_STRING, 0, 0.0, string};
    return result;
}

static inline int tuner_holds(tuner_value a) {
    return a.kind != TUNER_IS_INVALID && (a.string[0] || a.real < 0 || a.real > 0);
}

static inline int tuner_are_ints(tuner_value a, tuner_value b) {
    return a.kind == TUNER_IS_INT && b.kind == TUNER_IS_INT;
}

static inline int tuner_are_numbers(tuner_value a, tuner_value b) {
    return (a.kind == TUNER_IS_INT || a.kind == TUNER_IS_REAL) && (b.kind == TUNER_IS_INT || b.kind == TUNER_IS_REAL);
}

/* Nothing has side effects, so a branch that is not taken is computed and dropped, valid or not. */
static inline tuner_value tuner_if(tuner_value condition, tuner_value then, tuner_value otherwise) {
    return condition.kind == TUNER_IS_INVALID ? condition : tuner_holds(condition) ? then : otherwise;
}

static inline tuner_value tuner_and(tuner_value a, tuner_value b) {
    return tuner_if(a, b, a);
}

static inline tuner_value tuner_or(tuner_value a, tuner_value b) {
    return tuner_if(a, a, b);
}

static inline tuner_value tuner_not(tuner_value a) {
    return tuner_if(a, tuner_int(0), tuner_int(1));
}

/* `b`, provided that `a` is valid. */
static inline tuner_value tuner_after(tuner_value a, tuner_value b) {
    return tuner_if(a, b, b);
}

static inline tuner_value tuner_need_int(tuner_value a) {
    return a.kind == TUNER_IS_INT ? a : tuner_invalid();
}

static inline tuner_value tuner_less(tuner_value a, tuner_value b) {
    if (tuner_are_ints(a, b)) {
        return tuner_int(a.integer < b.integer);
    }
    if (a.kind == TUNER_IS_STRING && b.kind == TUNER_IS_STRING) {
        return tuner_int(strcmp(a.string, b.string) < 0);
    }
    long double x = a.kind == TUNER_IS_INT ? (long double)a.integer : (long double)a.real;
    long double y = b.kind == TUNER_IS_INT ? (long double)b.integer : (long double)b.real;
    return tuner_are_numbers(a, b) ? tuner_int(x < y) : tuner_invalid();
}

static inline tuner_value tuner_greater(tuner_value a, tuner_value b) {
    return tuner_less(b, a);
}

static inline tuner_value tuner_less_equal(tuner_value a, tuner_value b) {
    return tuner_not(tuner_less(b, a));
}

static inline tuner_value tuner_greater_equal(tuner_value a, tuner_value b) {
    return tuner_not(tuner_less(a, b));
}

static inline tuner_value tuner_equal(tuner_value a, tuner_value b) {
    if (tuner_are_ints(a, b)) {
        return tuner_int(a.integer == b.integer);
    }
    if (a.kind == TUNER_IS_STRING && b.kind == TUNER_IS_STRING) {
        return tuner_int(strcmp(a.string, b.string) == 0);
    }
    int equal = tuner_holds(tuner_less_equal(a, b)) && tuner_holds(tuner_less_equal(b, a));
    return tuner_after(a, tuner_after(b, tuner_int(equal)));
}

static inline tuner_value tuner_not_equal(tuner_value a, tuner_value b) {
    return tuner_not(tuner_equal(a, b));
}

static inline tuner_value tuner_min(tuner_value a, tuner_value b) {
    return tuner_if(tuner_less(b, a), b, a);
}

static inline tuner_value tuner_max(tuner_value a, tuner_value b) {
    return tuner_if(tuner_less(a, b), b, a);
}

/* Only these five take a dropped item, or give one. */
static inline tuner_value tuner_filter(tuner_value wanted, tuner_value item) {
    tuner_value dropped = {TUNER_IS_DROPPED, 0, 0.0, ""};
    return tuner_if(wanted, item, dropped);
}

static inline tuner_value tuner_unless_dropped(tuner_value item, tuner_value otherwise) {
    return item.kind == TUNER_IS_DROPPED ? otherwise : item;
}

static inline tuner_value tuner_min_kept(tuner_value a, tuner_value b) {
    return a.kind == TUNER_IS_DROPPED ? b : b.kind == TUNER_IS_DROPPED ? a : tuner_min(a, b);
}

static inline tuner_value tuner_max_kept(tuner_value a, tuner_value b) {
    return a.kind == TUNER_IS_DROPPED ? b : b.kind == TUNER_IS_DROPPED ? a : tuner_max(a, b);
}

static inline tuner_value tuner_count_kept(tuner_value item) {
    return tuner_after(item, tuner_int(item.kind != TUNER_IS_DROPPED));
}

static inline tuner_value tuner_add(tuner_value a, tuner_value b) {
    if (!tuner_are_ints(a, b)) {
        return tuner_are_numbers(a, b) ? tuner_real(a.real + b.real) : tuner_invalid();
    }
    int fits = b.integer < 0 ? a.integer >= INT64_MIN - b.integer : a.integer <= INT64_MAX - b.integer;
    return fits ? tuner_int(a.integer + b.integer) : tuner_invalid();
}

static inline tuner_value tuner_subtract(tuner_value a, tuner_value b) {
    if (!tuner_are_ints(a, b)) {
        return tuner_are_numbers(a, b) ? tuner_real(a.real - b.real) : tuner_invalid();
    }
    int fits = b.integer < 0 ? a.integer <= INT64_MAX + b.integer : a.integer >= INT64_MIN + b.integer;
    return fits ? tuner_int(a.integer - b.integer) : tuner_invalid();
}

static inline tuner_value tuner_multiply(tuner_value a, tuner_value b) {
    if (!tuner_are_ints(a, b)) {
        return tuner_are_numbers(a, b) ? tuner_real(a.real * b.real) : tuner_invalid();
    }
    int64_t x = a.integer;
    int64_t y = b.integer;
    if (x == (int32_t)x && y == (int32_t)y) {
        return tuner_int(x * y);
    }
    int fits = x > 0 ? (y > 0 ? x <= INT64_MAX / y : y >= INT64_MIN / x)
                     : (y > 0 ? x >= INT64_MIN / y : x == 0 || y >= INT64_MAX / x);
    return fits ? tuner_int(x * y) : tuner_invalid();
}

static inline tuner_value tuner_negate(tuner_value a) {
    return tuner_multiply(a, tuner_int(-1));
}

static inline tuner_value tuner_abs(tuner_value a) {
    return a.real > 0 ? a : tuner_subtract(tuner_int(0), a);
}

static inline tuner_value tuner_to_float(tuner_value a) {
    return tuner_multiply(a, tuner_real(1.0));
}

static inline tuner_value tuner_to_int(tuner_value a) {
    int fits = a.kind == TUNER_IS_REAL && a.real >= -9223372036854775808.0 && a.real < 9223372036854775808.0;
    return fits ? tuner_int((int64_t)a.real) : tuner_need_int(a);
}

/* Rounds once, which dividing as doubles does only up to 2^53. The lowest bit stands for all that is cut off. */
static inline double tuner_int_divide(int64_t a, int64_t b) {
    uint64_t unit = b < 0 ? 0 - (uint64_t)b : (uint64_t)b;
    uint64_t rest = a < 0 ? 0 - (uint64_t)a : (uint64_t)a;
    uint64_t quotient = rest / unit;
    double scale = (a < 0) != (b < 0) ? -1.0 : 1.0;
    for (rest %= unit; rest != 0 && quotient >> 55 == 0; rest = 2 * rest % unit) {
        quotient = 2 * quotient + 2 * rest / unit;
        scale /= 2;
    }
    return (double)(quotient | (rest != 0)) * scale;
}

static inline tuner_value tuner_divide(tuner_value a, tuner_value b) {
    if (!tuner_are_numbers(a, b) || !tuner_holds(b)) {
        return tuner_invalid();
    }
    int wide = tuner_are_ints(a, b) && (a.real * a.real > 8e31 || b.real * b.real > 8e31); /* Near 2^53. */
    return tuner_real(wide ? tuner_int_divide(a.integer, b.integer) : a.real / b.real);
}

/* fmod, by exact subtractions, so that programs need not link the maths library. */
static inline double tuner_remainder(double a, double b) {
    double rest = a < 0 ? -a : a;
    double unit = b < 0 ? -b : b;
    double step = unit;
    while (step <= rest - step) {
        step *= 2;
    }
    while (step >= unit) {
        rest -= rest >= step ? step : 0;
        step /= 2;
    }
    return a < 0 ? -rest : rest;
}

/* The remainder takes the divisor's sign. */
static inline tuner_value tuner_modulo(tuner_value a, tuner_value b) {
    if (!tuner_are_numbers(a, b) || !tuner_holds(b)) {
        return tuner_invalid();
    }
    tuner_value rest = !tuner_are_ints(a, b) ? tuner_real(tuner_remainder(a.real, b.real))
                                             : tuner_int(b.integer == -1 ? 0 : a.integer % b.integer);
    if (!tuner_holds(rest)) {
        return rest.kind == TUNER_IS_INT ? rest : tuner_real(0.0 * b.real);
    }
    return (rest.real < 0) != (b.real < 0) ? tuner_add(rest, b) : rest;
}

static inline tuner_value tuner_floor_divide(tuner_value a, tuner_value b) {
    if (tuner_are_ints(a, b) && b.integer != 0) {
        return b.integer == -1 ? tuner_negate(a)
                               : tuner_int(a.integer / b.integer -
                                           (a.integer % b.integer != 0 && (a.integer < 0) != (b.integer < 0)));
    }
    if (!tuner_are_numbers(a, b) || !tuner_holds(b)) {
        return tuner_invalid();
    }

    /* Without its remainder, `a` gives a quotient that is whole but for rounding. */
    double rest = tuner_remainder(a.real, b.real);
    tuner_value quotient = tuner_real((a.real - rest) / b.real - (b.real < 0 ? rest > 0 : rest < 0));
    if (quotient.kind == TUNER_IS_INVALID) {
        return quotient;
    }
    double fraction = tuner_remainder(quotient.real, 1.0);
    tuner_value whole = tuner_real(quotient.real - fraction + (fraction > 0.5) - (fraction <= -0.5));
    return tuner_holds(whole) ? whole : tuner_real(0.0 * a.real / b.real);
}

static inline tuner_value tuner_cdiv(tuner_value a, tuner_value b) {
    if (tuner_are_ints(a, b) && b.integer > 0 && (uint64_t)(a.integer | b.integer) <= INT32_MAX) {
        return tuner_int((uint32_t)(a.integer + b.integer - 1) / (uint32_t)b.integer); /* Nearly always, and quick. */
    }
    return tuner_are_ints(a, b) ? tuner_add(tuner_floor_divide(a, b), tuner_int(tuner_holds(tuner_modulo(a, b))))
                                : tuner_negate(tuner_floor_divide(tuner_negate(tuner_to_float(a)), b));
}

static inline tuner_value tuner_round_up(tuner_value a, tuner_value b) {
    return tuner_are_ints(a, b) && b.integer == -1 ? a : tuner_multiply(tuner_cdiv(a, b), b);
}

static inline tuner_value tuner_int_power(tuner_value a, int64_t exponent) {
    tuner_value result = tuner_int(1);
    if (a.integer >= -1 && a.integer <= 1 && exponent > 2) {
        exponent = 2 - exponent % 2;
    }
    for (; exponent > 0 && result.kind != TUNER_IS_INVALID; exponent--) {
        result = tuner_multiply(result, a);
    }
    return result;
}

/* The one function here that needs -lm. */
static inline tuner_value tuner_power(tuner_value a, tuner_value b) {
    if (tuner_are_ints(a, b) && b.integer >= 0) {
        return tuner_int_power(a, b.integer);
    }
    return tuner_are_numbers(a, b) ? tuner_real(pow(a.real, b.real)) : tuner_invalid();
}

static inline tuner_value tuner_shift_left(tuner_value a, tuner_value b) {
    if (!tuner_are_ints(a, b) || b.integer < 0) {
        return tuner_invalid();
    }
    int64_t count = b.integer < 64 ? b.integer : 64; /* In two halves, since 2^63 does not fit. */
    return tuner_multiply(tuner_multiply(a, tuner_int(INT64_C(1) << count / 2)),
                          tuner_int(INT64_C(1) << (count - count / 2)));
}

static inline tuner_value tuner_shift_right(tuner_value a, tuner_value b) {
    if (!tuner_are_ints(a, b) || b.integer < 0) {
        return tuner_invalid();
    }
    int64_t count = b.integer < 63 ? b.integer : 63;
    return tuner_int(a.integer < 0 ? ~(~a.integer >> count) : a.integer >> count);
}

static inline tuner_value tuner_bit_and(tuner_value a, tuner_value b) {
    return tuner_are_ints(a, b) ? tuner_int(a.integer & b.integer) : tuner_invalid();
}

static inline tuner_value tuner_bit_or(tuner_value a, tuner_value b) {
    return tuner_are_ints(a, b) ? tuner_int(a.integer | b.integer) : tuner_invalid();
}

static inline tuner_value tuner_bit_xor(tuner_value a, tuner_value b) {
    return tuner_are_ints(a, b) ? tuner_int(a.integer ^ b.integer) : tuner_invalid();
}

static inline tuner_value tuner_invert(tuner_value a) {
    return tuner_bit_xor(a, tuner_int(-1));
}

/* `a in range(start, stop, step)`. As anywhere in a manifest, a list of more than 2^20 items is invalid. */
static inline tuner_value tuner_in_range(tuner_value a, tuner_value start, tuner_value stop, tuner_value step) {
    if (!tuner_are_ints(start, stop) || !tuner_holds(tuner_need_int(step))) {
        return tuner_invalid();
    }
    if (((long double)stop.integer - (long double)start.integer) / (long double)step.integer > 1048576) {
        return tuner_invalid();
    }
    tuner_value whole = tuner_to_int(a);
    int inside = step.integer > 0 ? start.integer <= whole.integer && whole.integer < stop.integer
                                  : stop.integer < whole.integer && whole.integer <= start.integer;
    return tuner_after(a, tuner_int(inside && tuner_holds(tuner_equal(a, whole)) &&
                                    tuner_modulo(whole, step).integer == tuner_modulo(start, step).integer));
}

#endif
