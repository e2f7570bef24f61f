/*
 * The second stage: a pipeline from the search through the compile pool to the GPU. It proposes just far enough
 * ahead to keep both busy, because each proposal made early is made knowing less.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/clock.h"
#include "kernels/model/config.h"
#include "kernels/plan/fingerprint.h"
#include "tuner/tuning/contest.h"

enum {
    READY_AHEAD = 3
};

typedef struct {
    config config;
    digest variant;
    compile_batch kernels;
    bool required; /* The default, or what queries get so far. */
} candidate;

typedef struct {
    contest *contest;
    ARRAY(candidate) waiting; /* For the compiler or the GPU, oldest first. */
    bool exhausted;
    double best_us;

    bool measuring;
    trial on_gpu;
    double submitted_s;
} pipeline;

static bool finish(pipeline *pipeline, const trial *trial, error *err) {
    contest *contest = pipeline->contest;
    double time_us = trial->outcome == OUTCOME_OK ? trial->timing.time_us : INFINITY;
    pipeline->best_us = fmin(pipeline->best_us, time_us);
    contest->report->new_trials++;
    return contest_record(contest, trial, err) &&
           search_report(contest->search, &(observation){trial->config, time_us}, err);
}

static bool refuse(pipeline *pipeline, const candidate *candidate, const char *detail, error *err) {
    trial failed = contest_new_trial(pipeline->contest, &candidate->config, &candidate->variant);
    failed.outcome = OUTCOME_OVER_LIMIT;
    string_copy(failed.detail, sizeof failed.detail, detail);
    return finish(pipeline, &failed, err);
}

/* Sends a configuration to the compile pool, unless its plan alone shows that it cannot run. */
static bool admit(pipeline *pipeline, const config *config, bool required, error *err) {
    const contest *contest = pipeline->contest;
    const problem *problem = &contest->problem;
    candidate added = {.config = *config, .required = required};
    error refusal = {0};
    bool ok = (variant_fingerprint(problem, config, &added.variant, err) &&
               contest_submit(contest, config, &added.kernels, &refusal, err)) ||
              config_blame(problem->family, config, err);
    if (ok && refusal.code == ERROR_NONE && array_push(&pipeline->waiting, added, err)) {
        return true;
    }
    free(added.kernels.items);
    return ok && refusal.code != ERROR_NONE && refuse(pipeline, &added, refusal.message, err);
}

static bool admit_required(pipeline *pipeline, const config *config, error *err) {
    const contest *contest = pipeline->contest;
    return !space_contains(contest->space, config) || ledger_find(&contest->ledger, config) ||
           (search_claim(contest->search, config, err) && admit(pipeline, config, true, err));
}

static bool is_over(const pipeline *pipeline) {
    const contest *contest = pipeline->contest;
    return *contest->options->stop || clock_now_s() - contest->started_s >= contest->budget.seconds;
}

static bool wants_proposal(const pipeline *pipeline) {
    const contest *contest = pipeline->contest;
    size_t ready = 0;
    for (size_t i = 0; i < pipeline->waiting.count; i++) {
        ready += compile_batch_is_settled(&pipeline->waiting.items[i].kernels);
    }

    uint64_t begun = contest->ledger.entries.count + pipeline->waiting.count + pipeline->measuring;
    return !pipeline->exhausted && !is_over(pipeline) &&
           (contest->budget.trials == 0 || begun < contest->budget.trials) && ready < READY_AHEAD &&
           compile_pool_has_room(contest->pool) &&
           pipeline->waiting.count < 2 * contest->options->compile_workers + READY_AHEAD;
}

static bool propose(pipeline *pipeline, error *err) {
    config next;
    double before_s = clock_now_s();
    bool found = search_propose(pipeline->contest->search, &next, err);
    pipeline->contest->report->choosing_s += clock_now_s() - before_s;

    pipeline->exhausted = !found;
    return found ? admit(pipeline, &next, false, err) : err->code == ERROR_NOT_FOUND;
}

static void drop(pipeline *pipeline, size_t position) {
    candidate *items = pipeline->waiting.items;
    free(items[position].kernels.items);
    memmove(&items[position], &items[position + 1], (--pipeline->waiting.count - position) * sizeof *items);
}

/* Moves on a candidate whose kernels are settled: to the GPU, unless its result is known without. */
static bool start_trial(pipeline *pipeline, const candidate *candidate, error *err) {
    contest *contest = pipeline->contest;
    pipeline->on_gpu = contest_new_trial(contest, &candidate->config, &candidate->variant);
    const compile_job *failure = compile_batch_failure(&candidate->kernels);
    if (failure) {
        trial_take_compile_failure(&pipeline->on_gpu, failure);
        return finish(pipeline, &pipeline->on_gpu, err);
    }

    const ledger_entry *twin = ledger_find_variant(&contest->ledger, &candidate->variant);
    if (twin) {
        ledger_entry_copy(twin, &pipeline->on_gpu);
        return finish(pipeline, &pipeline->on_gpu, err);
    }

    measure_request request = {MEASURE_TRIAL,    contest->problem.shape, contest->options->l2, {candidate->config}, 1,
                               pipeline->best_us};
    pipeline->measuring = true;
    pipeline->submitted_s = clock_now_s();
    return measurer_submit(contest->measurer, &request, err);
}

static bool feed_gpu(pipeline *pipeline, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && !pipeline->measuring && i < pipeline->waiting.count;) {
        const candidate *candidate = &pipeline->waiting.items[i];
        if (*pipeline->contest->options->stop || (is_over(pipeline) && !candidate->required)) {
            drop(pipeline, i);
        } else if (compile_batch_is_settled(&candidate->kernels)) {
            ok = start_trial(pipeline, candidate, err);
            drop(pipeline, i);
        } else {
            i++;
        }
    }
    return ok;
}

/* The next trial is started before this one is stored, so that the GPU does not wait for the disk. */
static bool collect_trial(pipeline *pipeline, error *err) {
    bool done = false;
    measure_result result;
    if (!measurer_poll(pipeline->contest->measurer, &done, &result, err)) {
        return false;
    }
    if (!done) {
        return true;
    }

    trial finished = pipeline->on_gpu;
    trial_take_result(&finished, &result, 0);
    pipeline->measuring = false;
    pipeline->contest->report->measuring_s += clock_now_s() - pipeline->submitted_s;
    return feed_gpu(pipeline, err) && finish(pipeline, &finished, err);
}

static void show_progress(const pipeline *pipeline) {
    const contest *contest = pipeline->contest;
    uint64_t goal = space_size(contest->space);
    if (contest->budget.trials > 0 && (goal == 0 || contest->budget.trials < goal)) {
        goal = contest->budget.trials;
    }
    tuning_progress progress = {&contest->problem,           contest->ledger.entries.count,      goal,
                                contest->report->new_trials, clock_now_s() - contest->started_s, pipeline->best_us};
    contest->options->on_progress(contest->options->context, &progress);
}

static bool turn(pipeline *pipeline, error *err) {
    contest *contest = pipeline->contest;
    bool ok = feed_gpu(pipeline, err);
    while (ok && wants_proposal(pipeline)) {
        ok = propose(pipeline, err) && feed_gpu(pipeline, err);
    }
    show_progress(pipeline);

    bool idle = !pipeline->measuring && pipeline->waiting.count == 0 && compile_pool_has_room(contest->pool);
    return ok && (idle || compile_pool_advance(contest->pool, measurer_channel(contest->measurer), err)) &&
           (!pipeline->measuring || collect_trial(pipeline, err));
}

static bool has_work(const pipeline *pipeline) {
    const contest *contest = pipeline->contest;
    bool has_all =
        pipeline->exhausted || (contest->budget.trials > 0 && contest->ledger.entries.count >= contest->budget.trials);
    return pipeline->measuring || pipeline->waiting.count > 0 || !(has_all || is_over(pipeline));
}

bool contest_explore(contest *contest, error *err) {
    pipeline pipeline = {.contest = contest, .best_us = INFINITY};
    for (size_t i = 0; i < contest->ledger.entries.count; i++) {
        pipeline.best_us = fmin(pipeline.best_us, ledger_entry_time_us(contest->ledger.entries.items[i]));
    }

    const config *fallback = &contest->problem.family->default_config;
    const winner *served = contest->incumbent.exists ? &contest->incumbent : &contest->stand_in;
    bool ok = admit_required(&pipeline, fallback, err) && (!served->exists || config_equal(&served->config, fallback) ||
                                                           admit_required(&pipeline, &served->config, err));
    while (ok && has_work(&pipeline)) {
        ok = turn(&pipeline, err);
    }
    show_progress(&pipeline);

    while (pipeline.waiting.count > 0) {
        drop(&pipeline, 0);
    }
    free(pipeline.waiting.items);
    compile_pool_drop_queue(contest->pool);
    if (pipeline.measuring) {
        measurer_rest(contest->measurer);
    }
    return ok;
}
