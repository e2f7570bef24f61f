/* The manifest's names for the types of CUDA C++. */
#ifndef TUNER_DRAFT_C_TYPES_H
#define TUNER_DRAFT_C_TYPES_H

#include <stdbool.h>

typedef struct {
    const char *element; /* "f32", "bool"; NULL for a type that is none of these. */
    int lanes;           /* 4 for a float4, else 1. */
} c_type;

/* `spelling` is as in a declared_parameter. */
c_type c_type_find(const char *spelling);

/* Whether a launcher is given it unasked, as it is a stream. */
bool c_type_is_supplied(const char *spelling);

#endif
