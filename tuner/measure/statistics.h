/* From samples to decisions: when to stop sampling, and when one time is really below another. */
#ifndef TUNER_MEASURE_STATISTICS_H
#define TUNER_MEASURE_STATISTICS_H

#include "kernels/model/trial.h"

enum {
    MAX_SAMPLES = 128
};

/* Sorts the samples, of which there is at least one. */
timing timing_summarize(double *samples_us, size_t count);

/* Whether a time is known well enough. */
bool timing_is_settled(double time_us, double uncertainty_us);

/* How many more samples a trial should take: 0 once its median is settled, or it is plainly slower than `best_us`. */
size_t timing_samples_wanted(const timing *so_far, double best_us);

/* How many samples to take in one go, without keeping the GPU for long, of something that takes about this time. */
size_t timing_batch_size(double time_us);

/* Whether the challenger is faster by more than the noise of both, and by enough to be worth a change. */
bool timing_beats(const timing *challenger, const timing *incumbent);

#endif
