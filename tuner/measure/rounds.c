#include "tuner/measure/rounds.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

static const double spent_us = 250e3;
static const double needs_no_warm_up_us = 20e3; /* A cold start costs some microseconds, whatever the time. */

static double sum(const double *numbers, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        total += numbers[i];
    }
    return total;
}

size_t rounds_samples_wanted(const rounds *rounds) {
    return rounds->count == 0 ? 1 : MIN(timing_batch_size(rounds->medians_us[0]), MAX_SAMPLES_PER_ROUND);
}

size_t rounds_warm_ups(const rounds *rounds) {
    return rounds->count == 0 || rounds->medians_us[0] < needs_no_warm_up_us ? 1 : 0;
}

void rounds_add(rounds *rounds, double *samples_us, size_t count) {
    rounds->medians_us[rounds->count++] = timing_summarize(samples_us, count).time_us;
    memcpy(rounds->samples_us + rounds->sample_count, samples_us, count * sizeof *samples_us);
    rounds->sample_count += count;
}

bool rounds_are_spent(const rounds *rounds) {
    return rounds->count == MAX_ROUNDS ||
           (rounds->count >= FEWEST_ROUNDS && sum(rounds->samples_us, rounds->sample_count) > spent_us);
}

static double mean_us(const rounds *rounds) {
    return sum(rounds->medians_us, rounds->count) / (double)rounds->count;
}

/* Twice the standard error of that mean. */
static double uncertainty_us(const rounds *rounds) {
    double count = (double)rounds->count;
    double mean = mean_us(rounds);
    double squares = 0;
    for (size_t i = 0; i < rounds->count; i++) {
        squares += pow(rounds->medians_us[i] - mean, 2);
    }
    return 2 * sqrt(squares / (count - 1) / count);
}

bool rounds_are_settled(const rounds *rounds) {
    return rounds->count >= FEWEST_ROUNDS &&
           (timing_is_settled(mean_us(rounds), uncertainty_us(rounds)) || rounds_are_spent(rounds));
}

timing rounds_summarize(rounds *rounds) {
    double middle_us = timing_summarize(rounds->medians_us, rounds->count).time_us;
    size_t trimmed = rounds->count / 8;
    size_t kept = rounds->count - 2 * trimmed;

    /* A trimmed mean's error follows from the rounds with their extremes pulled in (Tukey and McLaughlin). */
    for (size_t i = 0; i < trimmed; i++) {
        rounds->medians_us[i] = rounds->medians_us[trimmed];
        rounds->medians_us[trimmed + kept + i] = rounds->medians_us[trimmed + kept - 1];
    }

    double offset_us = 0; /* From the middle, so that equal rounds give exactly their time. */
    for (size_t i = trimmed; i < trimmed + kept; i++) {
        offset_us += (rounds->medians_us[i] - middle_us) / (double)kept;
    }

    timing result = timing_summarize(rounds->samples_us, rounds->sample_count);
    result.time_us = middle_us + offset_us;
    result.rounds_uncertainty_us = uncertainty_us(rounds) * (double)rounds->count / (double)kept;
    return result;
}
