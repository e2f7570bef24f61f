/*
 * A search at one shape waits for the compiler, since each proposal depends on the last. The configurations that differ
 * from a leader in one parameter are known at once, so they compile ahead, and most serve many shapes.
 */
#ifndef TUNER_RANGE_CHOICES_VARIATIONS_H
#define TUNER_RANGE_CHOICES_VARIATIONS_H

#include "kernels/model/problem.h"
#include "tuner/range/choices/time_table.h"

enum {
    MOST_VARIATIONS = 64
};

/* Those that are legal, and break no rule of `prune` that the origin keeps. Gives their count. */
size_t variations_list(const problem *problem, const config *origin, config result[MOST_VARIATIONS]);

/*
 * The row whose leader is farthest from anywhere that it has been varied, for its cost. False once each has been
 * nearby. One that has just won by a variation comes first.
 */
bool variations_next_row(const time_table *table, size_t *row);

#endif
