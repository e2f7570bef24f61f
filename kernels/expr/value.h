/* What an expression gives and a parameter holds. Strings and lists are borrowed, usually from an arena. */
#ifndef KERNELS_EXPR_VALUE_H
#define KERNELS_EXPR_VALUE_H

#include <stdint.h>

#include "base/text.h"

typedef enum __attribute__((packed)) {
    VALUE_INT,
    VALUE_FLOAT,
    VALUE_BOOL,
    VALUE_STRING,
    VALUE_LIST
} value_kind;

typedef struct value {
    value_kind kind;
    uint16_t nesting; /* The levels of lists inside a list. */
    uint32_t count;   /* Of a list's items. */
    union {
        int64_t integer; /* Also a truth value, as 0 or 1. */
        double real;
        const char *string;
        const struct value *items;
    };
} value;

static inline value value_int(int64_t integer) {
    return (value){.kind = VALUE_INT, .integer = integer};
}

static inline value value_float(double real) {
    return (value){.kind = VALUE_FLOAT, .real = real};
}

static inline value value_bool(bool truth) {
    return (value){.kind = VALUE_BOOL, .integer = truth};
}

static inline value value_string(const char *string) {
    return (value){.kind = VALUE_STRING, .string = string};
}

static inline value value_list(const value *items, uint32_t count) {
    return (value){.kind = VALUE_LIST, .count = count, .items = items};
}

static inline bool value_is_number(value value) {
    return value.kind != VALUE_STRING && value.kind != VALUE_LIST;
}

/* Of a number. */
static inline double value_real(value number) {
    return number.kind == VALUE_FLOAT ? number.real : (double)number.integer;
}

/* As in Python: 0, '' and [] are false, and 1 == 1.0 == True. */
bool value_truth(value value);
bool value_equal(value a, value b);

/* Of numbers, bit for bit, so that 0.0 is not -0.0. */
bool values_are_identical(const value *a, const value *b, size_t count);

/* Negative, zero or positive, for two numbers or two strings. */
int value_compare(value a, value b);

/* "an integer", "a list", for messages. */
const char *value_kind_name(value_kind kind);

/* Appends the value as CUDA source spells it: 4, 0.5, true, and a string without quotes. */
void value_format(value value, text *out);

#endif
