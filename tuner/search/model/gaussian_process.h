/*
 * Gaussian process regression over plain numbers, which learns how much each coordinate matters.
 *
 * The distance of two points is the sum of weight * min(1, difference^2) over their coordinates. Thanks to the cap, one
 * formula serves a quantity scaled to [0, 1] and a category numbered 0, 1, 2. Their correlation is 1 / (1 + distance),
 * whose long tail lets a result say a little even about points that differ from it in most coordinates.
 */
#ifndef TUNER_SEARCH_MODEL_GAUSSIAN_PROCESS_H
#define TUNER_SEARCH_MODEL_GAUSSIAN_PROCESS_H

#include "base/error.h"
#include "tuner/search/model/matrix.h"

enum {
    GAUSSIAN_MAX_POINTS = MATRIX_MAX_SIZE,
    GAUSSIAN_MAX_COORDINATES = 264,
    GAUSSIAN_BATCH = 16,
};

typedef struct {
    float coordinates[GAUSSIAN_MAX_COORDINATES];
    float trend; /* A guess at the value, in [0, 1]. The process learns how far to follow it. */
} point;

typedef struct {
    double mean;
    double deviation;
} prediction;

typedef struct gaussian_process gaussian_process;

/* Each coordinate's weight starts at its usual one, and leaves it only as far as the data insists. */
gaussian_process *gaussian_create(const double *usual_weights, size_t coordinate_count, error *err);
void gaussian_free(gaussian_process *process);

/*
 * Forgets the points, but not the weights. Then add at most GAUSSIAN_MAX_POINTS: first those with a value, then the
 * pending ones, which lower the deviation around them and leave the mean alone.
 */
void gaussian_clear(gaussian_process *process);
void gaussian_add(gaussian_process *process, const point *point, double value);
void gaussian_add_pending(gaussian_process *process, const point *point);

/* Takes `steps` towards the most probable weights, and readies the process to predict. It needs one value or more. */
void gaussian_fit(gaussian_process *process, size_t steps);

/* For at most GAUSSIAN_BATCH points, which cost little more than one. */
void gaussian_predict(const gaussian_process *process, const point *points, size_t count, prediction *predictions);

/* The mean alone, which is much cheaper. */
double gaussian_mean(const gaussian_process *process, const point *point);

#endif
