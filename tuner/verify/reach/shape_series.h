/* Which other shapes to try: beside the tuned one, below it and above it. All are legal for the variant. */
#ifndef TUNER_VERIFY_REACH_SHAPE_SERIES_H
#define TUNER_VERIFY_REACH_SHAPE_SERIES_H

#include "tuner/verify/reach/other_shapes.h"

#define DIMENSION_BIT(index) (1U << (index))

typedef struct {
    const check_runner *runner;
    unsigned free;                        /* The dimensions that may change. */
    int64_t steps[FAMILY_MAX_DIMENSIONS]; /* Each stays a multiple of this. */
} shape_series;

shape_series series_for(const check_runner *runner);
int series_width(const shape_series *series);

/* With these dimensions as ragged as they may be, just above or below as `side` is 1 or -1, or else on the other side.
 */
shape series_beside(const shape_series *series, const shape *from, unsigned dimensions, int side);

/* With powers of two, a little smaller. */
shape series_round(const shape_series *series, const shape *from);

/* Makes it several times smaller, with other remainders at each step. False when it is the smallest. */
bool series_descend(const shape_series *series, unsigned level, shape *current);

typedef struct {
    unsigned dimensions;
    double growth; /* Of bytes, operations and volume alike. */
    double bytes;
    double volume;
} series_limits;

/* Makes it several times larger. Gives the growth, or 0 if it cannot grow within the limits. */
double series_ascend(const shape_series *series, const series_limits *limits, shape *shape, shape_size *size);

#endif
