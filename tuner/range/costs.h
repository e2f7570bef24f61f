/* What a shape will take of the GPU's memory and of the budget, before it is tried. */
#ifndef TUNER_RANGE_COSTS_H
#define TUNER_RANGE_COSTS_H

#include "tuner/range/range_run.h"

enum {
    RUNS_OF_A_TRIAL = 12 /* About, to verify and to time. */
};

/* Whether its buffers fit, with the copies that verification keeps for all of its cases, or for the first alone. */
bool shape_fits_memory(const range_run *range_run, const shape *shape, bool with_all_cases);

/* The seconds of one trial, judged from the rows that have had some. 0 before any has. */
double shape_trial_s(const range_run *range_run, const shape *shape);

/* Rounds a shape until some configuration is legal there. False if none is. */
bool shape_make_legal(const range_run *range_run, shape *shape);

/* The `legalize_and_cost` of a shape_chooser, with a range_run as the context. */
double shape_legalize_and_cost(void *range_run, shape *shape);

/* Its part that goes by size alone. */
double shape_relative_cost(const range_run *range_run, const shape *shape);

#endif
