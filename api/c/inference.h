/*
 * Finds the shape at which a family's inputs are the arrays that a caller has.
 *
 * Every combination of named choices is tried, and of those that fit, the one nearest to the defaults wins. An extent
 * that depends on one unknown dimension, and grows with it, gives that dimension away. An array may lack leading
 * extents of 1, and a buffer with one extent takes an array of any form.
 */
#ifndef API_C_INFERENCE_H
#define API_C_INFERENCE_H

#include "api/c/tuner.h"
#include "kernels/model/family.h"

/* `known` is a part of a shape, as people type it. Appends the whole. */
bool infer_shape(const family *family, const char *known, const tuner_array *inputs, size_t input_count, text *out,
                 error *err);

#endif
