/* NumPy's .npy format: a header that gives the type and the order, then the elements. */
#ifndef KERNELS_PLAN_NPY_H
#define KERNELS_PLAN_NPY_H

#include "kernels/model/element.h"

bool npy_recognise(const text *file);

/* Gives where the elements start. Fails unless they are of this type, and in C's order. */
bool npy_find_elements(const text *file, element_type type, size_t *offset, error *err);

#endif
