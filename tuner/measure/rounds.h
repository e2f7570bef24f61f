/* The samples of one finalist, a few from each round: how many to take, when to stop, and the time that they give. */
#ifndef TUNER_MEASURE_ROUNDS_H
#define TUNER_MEASURE_ROUNDS_H

#include "tuner/measure/statistics.h"

enum {
    FEWEST_ROUNDS = 9,
    MAX_ROUNDS = 64,
    MAX_SAMPLES_PER_ROUND = 5
};

/* All zeros before the first round. */
typedef struct {
    double medians_us[MAX_ROUNDS];
    size_t count;
    double samples_us[MAX_ROUNDS * MAX_SAMPLES_PER_ROUND];
    size_t sample_count;
} rounds;

/* The next round's samples, and the runs that come before them and are not kept. */
size_t rounds_samples_wanted(const rounds *rounds);
size_t rounds_warm_ups(const rounds *rounds);

/* Sorts the samples. */
void rounds_add(rounds *rounds, double *samples_us, size_t count);

/* Whether it has had all the rounds, or all the GPU's time, that one finalist gets. */
bool rounds_are_spent(const rounds *rounds);

/* Whether they are spent, or more of them would hardly change the time. */
bool rounds_are_settled(const rounds *rounds);

/*
 * The time is the mean of the rounds' medians, without the fastest and the slowest eighth. Their median would jump
 * between the two speeds of a kernel that is fast in some places and slow in others. No round may follow.
 */
timing rounds_summarize(rounds *rounds);

#endif
