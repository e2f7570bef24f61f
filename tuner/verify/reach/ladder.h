/* Which other shapes to try: beside the tuned one, and rung by rung below and above it. All are legal for the variant.
 */
#ifndef TUNER_VERIFY_REACH_LADDER_H
#define TUNER_VERIFY_REACH_LADDER_H

#include "tuner/verify/reach/other_shapes.h"

#define DIMENSION_BIT(index) (1U << (index))

typedef struct {
    const check_runner *runner;
    unsigned free;                        /* The dimensions that may change. */
    int64_t steps[FAMILY_MAX_DIMENSIONS]; /* Each stays a multiple of this. */
} ladder;

ladder ladder_for(const check_runner *runner);
int ladder_width(const ladder *ladder);

/* With these dimensions as ragged as they may be, just above or below as `side` is 1 or -1, or else on the other side.
 */
shape ladder_beside(const ladder *ladder, const shape *from, unsigned dimensions, int side);

/* With powers of two, a little smaller. */
shape ladder_round(const ladder *ladder, const shape *from);

/* Makes it several times smaller, with other remainders at each rung. False when it is the smallest. */
bool ladder_descend(const ladder *ladder, unsigned rung, shape *current);

typedef struct {
    unsigned dimensions;
    double growth; /* Of bytes, operations and volume alike. */
    double bytes;
    double volume;
} ladder_limits;

/* Makes it several times larger. Gives the growth, or 0 if it cannot grow within the limits. */
double ladder_ascend(const ladder *ladder, const ladder_limits *limits, shape *shape, shape_size *size);

#endif
