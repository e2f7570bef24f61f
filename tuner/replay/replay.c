#include "tuner/replay/replay.h"

#include <stdlib.h>
#include <time.h>

typedef struct {
    ARRAY(observation) trials;
    double best_time;
    double choosing_s;
} run;

/* Unlike the time of day, it does not count what else the host is busy with. */
static double processor_time_s(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + 1e-9 * (double)used.tv_nsec;
}

static bool add_priors(search *search, const replay_options *options, error *err) {
    for (size_t i = 0; i < options->prior_count; i++) {
        const history *prior = &options->priors[i];
        if (!search_add_prior(search, prior->entries.items, prior->entries.count, err)) {
            return false;
        }
    }
    return true;
}

static bool run_trials(search *search, const known_space *known_space, const replay_options *options, run *run,
                       error *err) {
    for (size_t i = 0; i < options->trials; i++) {
        observation trial = {0};
        double start_s = processor_time_s();
        if (!search_propose(search, &trial.config, err)) {
            return err->code == ERROR_NOT_FOUND;
        }
        run->choosing_s += processor_time_s() - start_s;

        trial.time = known_space->time_of(known_space->context, &trial.config);
        run->best_time = fmin(run->best_time, trial.time);
        if (!array_push(&run->trials, trial, err)) {
            return false;
        }
        if (i >= options->pending && !search_report(search, &run->trials.items[i - options->pending], err)) {
            return false;
        }
    }
    return true;
}

bool replay(const known_space *known_space, const replay_options *options, replay_score *score, error *err) {
    *score = (replay_score){.worst_fraction = 1};
    double seeds = (double)options->seeds;
    double mean_square = 0;

    for (size_t i = 0; i < options->seeds; i++) {
        run run = {.best_time = INFINITY};
        search *search = search_create(options->strategy, known_space->space, options->first_seed + i, err);
        bool ok = search && add_priors(search, options, err) && run_trials(search, known_space, options, &run, err);
        search_free(search);
        free(run.trials.items);
        if (!ok) {
            return false;
        }

        double fraction = known_space->best_time / run.best_time;
        score->mean_fraction += fraction;
        mean_square += fraction * fraction / seeds;
        score->worst_fraction = fmin(score->worst_fraction, fraction);
        score->optimum_found += run.best_time == known_space->best_time;
        score->trials = run.trials.count;
        score->choice_ms += 1e3 * run.choosing_s / (double)run.trials.count / seeds;
    }

    score->mean_fraction /= seeds;
    if (options->seeds > 1) {
        double variance = fmax(0, mean_square - score->mean_fraction * score->mean_fraction);
        score->standard_error = sqrt(variance / (seeds - 1));
    }
    return true;
}
