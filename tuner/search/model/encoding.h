/*
 * Turns configurations into points, so that those likely to run alike lie close together. A string or a switch has one
 * coordinate: which value it is. A number also has its rank and, where its values differ in that, whether it is a power
 * of two and how often 2 divides it.
 */
#ifndef TUNER_SEARCH_MODEL_ENCODING_H
#define TUNER_SEARCH_MODEL_ENCODING_H

#include "kernels/space/space.h"
#include "tuner/search/model/gaussian_process.h"

/* There is always room for one more coordinate. */
typedef struct {
    size_t count;
    size_t parameters[GAUSSIAN_MAX_COORDINATES];   /* Which parameter each coordinate describes. */
    const float *tables[GAUSSIAN_MAX_COORDINATES]; /* The coordinate of each of that parameter's values. */
    double usual_weights[GAUSSIAN_MAX_COORDINATES];
} encoding;

/* The tables live in `arena`. */
bool encoding_build(const space *space, arena *arena, encoding *result, error *err);

/* Sets the first `encoding->count` coordinates. */
void encoding_apply(const encoding *encoding, const config *config, point *result);

/* How many parameters hold an integer other than 0 or a power of two. GPUs tend to run those slower. */
size_t count_odd_sizes(const space *space, const config *config);

#endif
