/* Expressions as C++ over parts/values.cuh, where `slots` holds their names' values. */
#ifndef API_EXPORT_CUDA_FORMULA_CODE_H
#define API_EXPORT_CUDA_FORMULA_CODE_H

#include "kernels/expr/expr.h"

/*
 * Definitions share their trees, and constant lists their items. Whatever is shared becomes one function. To find it,
 * everything is written twice: first with `counting` set, to be thrown away. Start from {.counting = true}.
 */
typedef struct {
    bool counting;
    json_t *uses;    /* By the address of a node, or of a list's items. */
    json_t *numbers; /* Of the functions so far, likewise. */
    text functions;
} formula_writer;

void formula_append(formula_writer *writer, const expr *node, text *out);
void formula_append_constant(value constant, text *out);
void formula_writer_free(formula_writer *writer);

#endif
