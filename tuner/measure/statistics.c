#include "tuner/measure/statistics.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    FEWEST_SAMPLES = 3,
    FEWEST_WHEN_CLOSE = 7,
    LARGEST_BATCH = 12
};

static const double settled = 0.005;      /* Uncertainty, relative to the time. */
static const double plainly_slower = 1.1; /* Than the best. */
static const double worth_a_change = 0.005;
static const double clock_tick_us = 0.032; /* Of the GPU's timer. */
static const double batch_us = 5e3;
static const double trial_us = 50e3; /* Past this much sampling, a noisy median is left to the final round. */

static int compare_samples(const void *a, const void *b) {
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

static double quantile(const double *sorted, size_t count, double fraction) {
    double position = fraction * (double)(count - 1);
    size_t below = (size_t)position;
    return sorted[below] + (position - (double)below) * (sorted[MIN(below + 1, count - 1)] - sorted[below]);
}

timing timing_summarize(double *samples_us, size_t count) {
    qsort(samples_us, count, sizeof *samples_us, compare_samples);
    return (timing){
        .time_us = quantile(samples_us, count, 0.5),
        .spread_us = quantile(samples_us, count, 0.75) - quantile(samples_us, count, 0.25),
        .samples = (int)count,
    };
}

/* Half the width of a 95% confidence interval. For a median, that is the notch of a box plot. */
static double timing_uncertainty_us(const timing *timing) {
    return fmax(1.58 * timing->spread_us / sqrt(MAX(timing->samples, 1)), timing->rounds_uncertainty_us);
}

bool timing_is_settled(double time_us, double uncertainty_us) {
    return uncertainty_us <= fmax(settled * time_us, clock_tick_us);
}

size_t timing_batch_size(double time_us) {
    return (size_t)fmin(fmax(batch_us / time_us, 1), LARGEST_BATCH);
}

size_t timing_samples_wanted(const timing *so_far, double best_us) {
    if (so_far->samples == 0) {
        return 1;
    }
    size_t taken = (size_t)so_far->samples;
    if (taken < FEWEST_SAMPLES) {
        return MIN(FEWEST_SAMPLES - taken, timing_batch_size(so_far->time_us));
    }

    double uncertainty = timing_uncertainty_us(so_far);
    bool hopeless = so_far->time_us - uncertainty > plainly_slower * best_us;
    bool known = taken >= FEWEST_WHEN_CLOSE && timing_is_settled(so_far->time_us, uncertainty);
    bool costly = so_far->time_us * so_far->samples > trial_us;
    return hopeless || known || costly ? 0 : MIN(timing_batch_size(so_far->time_us), MAX_SAMPLES - taken);
}

bool timing_beats(const timing *challenger, const timing *incumbent) {
    double noise = hypot(timing_uncertainty_us(challenger), timing_uncertainty_us(incumbent)) + clock_tick_us;
    return incumbent->time_us - challenger->time_us > fmax(noise, worth_a_change * incumbent->time_us);
}
