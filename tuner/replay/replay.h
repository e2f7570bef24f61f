/* Runs a search against known times in place of a GPU, to see how good its strategy is. */
#ifndef TUNER_REPLAY_REPLAY_H
#define TUNER_REPLAY_REPLAY_H

#include "tuner/search/search.h"

/* A space whose times are all known. */
typedef struct {
    const space *space;
    double best_time;
    double (*time_of)(const void *context, const config *config); /* INFINITY for a failure. */
    const void *context;
} known_space;

typedef struct {
    const char *strategy; /* NULL for the default. */
    size_t trials;
    size_t pending; /* A result is reported only after this many later proposals. */
    uint64_t first_seed;
    size_t seeds;
    const history *priors;
    size_t prior_count;
} replay_options;

/* A run's fraction of the optimum is the best time of the space over the best that it tried, or 0 if all failed. */
typedef struct {
    double mean_fraction;
    double standard_error; /* Of that mean; 0 for one seed. */
    double worst_fraction;
    size_t optimum_found; /* In how many of the runs. */
    size_t trials;        /* Per run: fewer than asked for when the space is smaller. */
    double choice_ms;     /* The mean processor time that a proposal took. */
} replay_score;

/* One run per seed. */
bool replay(const known_space *known_space, const replay_options *options, replay_score *score, error *err);

#endif
