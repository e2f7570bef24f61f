/* How far an output may be from what is expected: from a manifest's tolerance, the type and the outputs' scale. */
#ifndef TUNER_MEASURE_ERROR_BOUND_H
#define TUNER_MEASURE_ERROR_BOUND_H

#include "kernels/model/family.h"

/* Masks stand for minus infinity with -1e4 or less, which bf16 rounds down. */
#define SMALLEST_SENTINEL 9000.0

/* Of an output's finite elements, those under SMALLEST_SENTINEL first. */
typedef struct {
    double squares[2];
    double counts[2];
    double nans;
    double inexact; /* Fractions, and numbers so large that the type cannot hold one. */
} magnitudes;

/* absolute + relative * |expected| */
typedef struct {
    double absolute;
    double relative;
} error_line;

/* The stated line, kept between the other two. */
typedef struct {
    error_line stated;
    error_line least;
    error_line most;
    double scale;  /* The expected outputs' root mean square. */
    double change; /* That of what a run adds to them, if the bound was tightened to it; else 0. */
} error_bound;

/*
 * `of` is the number that the tolerance is relative to, if it names a buffer. A lenient bound is for inputs and shapes
 * that the manifest's author did not choose the tolerance for.
 */
error_bound error_bound_of(const tolerance *given, double of, element_type type, const magnitudes *expected,
                           bool lenient);

/* For a buffer that is updated in place, by these amounts: a variant must not pass by leaving it as it was. */
void error_bound_mind_changes(error_bound *bound, element_type type, const magnitudes *changes);

double error_bound_at(const error_bound *bound, double expected);

/* Whether the stated tolerance was too wide for outputs of this scale. */
bool error_bound_is_tightened(const error_bound *bound);

/* Whether rounding in another order could explain errors this large: see error_search. */
bool error_is_near_miss(element_type type, double excess, double relative);

#endif
