/*
 * Learns which shapes are alike. In one family twice the batch changes little and an odd size changes everything, and
 * in another it is the reverse. So the weights of estimate.h are fitted: each shape is predicted from the others, and
 * the weights that lose the least are kept.
 */
#ifndef DB_LOOKUP_METRIC_H
#define DB_LOOKUP_METRIC_H

#include "base/error.h"
#include "db/lookup/estimate.h"

typedef struct {
    const int64_t *shape;
    const int32_t *losses; /* Of two choices or more. */
} timed_shape;

/* Gives a row of `weights` for each dimension. `exact` has a bit for each that no answer bridges. */
bool metric_fit(const timed_shape *shapes, size_t count, size_t dimension_count, unsigned exact, int32_t *weights,
                error *err);

/* Those that hold until the times say otherwise. */
void metric_assume(size_t dimension_count, int32_t *weights);

#endif
