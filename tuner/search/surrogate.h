/*
 * Predicts the merit of configurations from those measured. Merit runs from 0, for failures and the slowest, to 1 for
 * the fastest so far. It is the mean of two scales: speed, which shows cliffs, and the logarithm of the rank, which
 * tells the fastest apart even where they lie within a percent.
 */
#ifndef TUNER_SEARCH_SURROGATE_H
#define TUNER_SEARCH_SURROGATE_H

#include "tuner/search/history.h"
#include "tuner/search/model/gaussian_process.h"

typedef struct surrogate surrogate;

/* `guide`, unless NULL, was fitted to related problems and must outlive the result, which learns how far to trust it.
 */
surrogate *surrogate_create(const space *space, const surrogate *guide, error *err);
void surrogate_free(surrogate *surrogate);

/*
 * Learns from a history that holds a success. The history is borrowed, and must not change before the last prediction.
 * Call it again as the history grows: which parameters matter is learnt a few `steps` at a time.
 */
bool surrogate_fit(surrogate *surrogate, const history *results, size_t steps, error *err);

/* For at most GAUSSIAN_BATCH configurations. */
void surrogate_predict(const surrogate *surrogate, const config *configs, size_t count, prediction *predictions);

#endif
