/* The types of a buffer's elements. */
#ifndef KERNELS_MODEL_ELEMENT_H
#define KERNELS_MODEL_ELEMENT_H

#include "kernels/expr/value.h"

typedef enum {
    ELEMENT_I8,
    ELEMENT_U8,
    ELEMENT_I16,
    ELEMENT_U16,
    ELEMENT_I32,
    ELEMENT_U32,
    ELEMENT_I64,
    ELEMENT_U64,
    ELEMENT_F16,
    ELEMENT_BF16,
    ELEMENT_F32,
    ELEMENT_F64,
    ELEMENT_TYPE_COUNT,
} element_type;

bool element_parse(const char *name, element_type *type, error *err);
const char *element_name(element_type type);
size_t element_size(element_type type);
bool element_is_float(element_type type);
bool element_is_signed(element_type type);

/* The bits of a floating-point type's fraction; 0 for an integer. */
int element_fraction_bits(element_type type);

/* Appends the value of one element, with all the digits that tell it from its neighbours. */
void element_format(element_type type, const void *bytes, text *out);

/* Writes a number as one element, rounding to the nearest if it is a floating-point one. Fails when it does not fit. */
bool element_encode(element_type type, value number, void *bytes, error *err);

#endif
