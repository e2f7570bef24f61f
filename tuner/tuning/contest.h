/* The tuning of one shape, as its stages share it. */
#ifndef TUNER_TUNING_CONTEST_H
#define TUNER_TUNING_CONTEST_H

#include "tuner/search/search.h"
#include "tuner/tuning/ledger.h"
#include "tuner/tuning/tuning.h"
#include "tuner/workers/compile_pool.h"
#include "tuner/workers/measurer.h"

typedef struct {
    const tuning_options *options;
    const run *run;
    compile_pool *pool;
    measurer *measurer;
    bool *lack_was_noticed; /* The user hears once a run what profiles lack. */

    problem problem;
    tuning_budget budget;
    double started_s;
    space *space;
    search *search;
    winner incumbent;
    winner stand_in; /* Without an incumbent: the nearest other winner that is legal here, which queries get so far. */
    ledger ledger;
    tuning_report *report;
} contest;

/* The stages, in order. */
bool contest_recall(contest *contest, error *err);
bool contest_explore(contest *contest, error *err);
bool contest_decide(contest *contest, error *err);

/* A new reference to the profile to store with a winner, or NULL. If this last run finds it wrong, `won` says so. */
json_t *contest_examine(contest *contest, trial *won);

/* Enters a trial in the ledger, and in the database unless it may have failed through another process's doing. */
bool contest_record(contest *contest, const trial *trial, error *err);

/* Records the failure of a variant that had passed, for every configuration that gives it. */
bool contest_disqualify(contest *contest, const trial *failed, error *err);

/* Compiles what is missing of a plan, and waits for it. Gives the job that failed, or NULL. */
bool contest_compile(const contest *contest, plan *const *plans, size_t count, const compile_job **failure, error *err);

/* Sends every rank's kernels to the compile pool, unless a plan alone shows that it cannot run: `refusal` says why. */
bool contest_submit(const contest *contest, const config *config, compile_batch *kernels, error *refusal, error *err);

/* Waits until the batch is settled. */
bool contest_await(const contest *contest, const compile_batch *kernels, error *err);

/* A trial of this configuration at the contest's shape, with no outcome yet. */
trial contest_new_trial(const contest *contest, const config *config, const digest *variant);

void trial_take_compile_failure(trial *trial, const compile_job *failure);

/* Copies what was measured of the request's configuration at `position`. */
void trial_take_result(trial *trial, const measure_result *result, size_t position);

#endif
