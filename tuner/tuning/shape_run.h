/* The tuning of one shape, as its stages share it. */
#ifndef TUNER_TUNING_SHAPE_RUN_H
#define TUNER_TUNING_SHAPE_RUN_H

#include "tuner/search/search.h"
#include "tuner/tuning/sampling.h"
#include "tuner/tuning/trial_cache.h"
#include "tuner/workers/compile_pool.h"
#include "tuner/workers/measurer.h"

typedef struct {
    const tuning_options *options;
    const run *run;
    compile_pool *pool;
    measurer *measurer;
    const source *delayed_sources;
    bool *lack_was_noticed; /* The user hears once a run what profiles lack. */

    problem problem;
    tuning_budget budget;
    double started_s;
    space *space; /* Both are NULL without a search. */
    search *search;
    winner incumbent;
    winner nearest_winner; /* Without an incumbent: what queries get so far, or else the nearest that is legal. */
    trial_cache trials;
    tuning_report *report;

    /* A final has the incumbent, the baseline and the leaders. */
    const config *baseline; /* The default, unless this is a sample. */
    size_t most_leaders;

    /* For one of many shapes that are tuned together, or else NULL. */
    const sample_request *sample;
    ARRAY(config) ruled_out;
    const evidence *earned; /* By the baseline, at other shapes. */
} shape_run;

/* One that only compiles needs no end. */
shape_run shape_run_begin(tuning *tuning, const shape *shape, tuning_budget budget, tuning_report *report);
void shape_run_end(shape_run *shape_run);

/* All that comes before the decision. */
bool shape_run_gather(shape_run *shape_run, bool searches, error *err);

/* The stages, in order. */
bool shape_run_warm_start(shape_run *shape_run, error *err);
bool shape_run_explore(shape_run *shape_run, error *err);
bool shape_run_decide(shape_run *shape_run, error *err);

/* Whether this configuration is the incumbent, or the sample asks for it. */
bool shape_run_requires(const shape_run *shape_run, const config *config);

/* Holds a final, and decides nothing. Gives the baseline's time over the fastest, if it passed. */
bool shape_run_compare(shape_run *shape_run, double *gain, error *err);

/* See tuning_prepare_sample, tuning_prepare_checks and tuning_extend. */
bool shape_run_prepare_checks(shape_run *shape_run, const config *config, bool of_a_winner, error *err);
bool shape_run_extend_evidence(shape_run *shape_run, const config *config, double deadline_s, evidence *evidence,
                               extension *result, error *err);

/*
 * Tries to break a variant that is about to win, and fills in the report's evidence. If it breaks, `won` says how, and
 * it has been disqualified, along with those next in line that break in the same way.
 */
bool shape_run_check_winner(shape_run *shape_run, trial *won, error *err);

/* Where the default is the reference, and more variants agree with each other than with it: none of them may win. */
bool shape_run_reject_odd_default(shape_run *shape_run, bool *rejected, error *err);

/* Tells of the fastest variant that only a wider tolerance would admit. */
void shape_run_report_near_miss(shape_run *shape_run);

/* Adds one to the report, at the run's shape. NULL once there are enough of its kind. */
remark *shape_run_remark(shape_run *shape_run, remark_kind kind, const config *config, const char *detail);

/* The fastest trial that passed and that `wanted` accepts, or NULL. */
const cached_trial *shape_run_fastest(const shape_run *shape_run, bool (*wanted)(const cached_trial *, const void *),
                                      const void *context);

/* A new reference to the profile to store with a winner, or NULL. If this last run finds it wrong, `won` says so. */
json_t *shape_run_profile(shape_run *shape_run, trial *won);

/* Enters a trial in the trial cache, and in the database unless it may have failed through another process's doing. */
bool shape_run_record(shape_run *shape_run, const trial *trial, error *err);

/* Records the failure of a variant that had passed, for every configuration that gives it. */
bool shape_run_disqualify(shape_run *shape_run, const trial *failed, error *err);

/* Compiles what is missing of a plan, and waits for it. Gives the job that failed, or NULL. */
bool shape_run_compile(const shape_run *shape_run, plan *const *plans, size_t count, const compile_job **failure,
                       error *err);

/* Sends every rank's kernels to the compile pool, unless a plan alone shows that it cannot run: `refusal` says why. */
bool shape_run_submit(const shape_run *shape_run, const config *config, compile_batch *kernels, error *refusal,
                      error *err);

/* Waits until the batch is settled. */
bool shape_run_await(const shape_run *shape_run, const compile_batch *kernels, error *err);

/* A trial of this configuration at the run's shape, with no outcome yet. */
trial shape_run_new_trial(const shape_run *shape_run, const config *config, const digest *variant);

void trial_take_compile_failure(trial *trial, const compile_job *failure);

/* Copies what was measured of the request's configuration at `position`. */
void trial_take_result(trial *trial, const measure_result *result, size_t position);

#endif
