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
#include "tuner/tuning/shape_run.h"

enum {
    READY_AHEAD = 3,
    MOST_DEFERRED = 48
};

typedef struct {
    config config;
    digest variant;
    compile_batch kernels;
    bool required; /* It has its turn whatever the budget. */
} candidate;

typedef struct {
    shape_run *shape_run;
    ARRAY(candidate) waiting; /* For the compiler or the GPU, oldest first. */
    ARRAY(config) deferred;   /* Proposals that wait for room in the compile pool. */
    size_t first_deferred;
    bool exhausted;
    double best_us;

    bool measuring;
    trial on_gpu;
    double submitted_s;
} pipeline;

static bool finish(pipeline *pipeline, const trial *trial, error *err) {
    shape_run *shape_run = pipeline->shape_run;
    double time_us = trial->outcome == OUTCOME_OK ? trial->timing.time_us : INFINITY;
    pipeline->best_us = fmin(pipeline->best_us, time_us);
    shape_run->report->new_trials++;
    return shape_run_record(shape_run, trial, err) &&
           (!shape_run->search || !space_contains(shape_run->space, &trial->config) ||
            search_report(shape_run->search, &(observation){trial->config, time_us}, err));
}

static bool refuse(pipeline *pipeline, const candidate *candidate, const char *detail, error *err) {
    trial failed = shape_run_new_trial(pipeline->shape_run, &candidate->config, &candidate->variant);
    failed.outcome = OUTCOME_OVER_LIMIT;
    string_copy(failed.detail, sizeof failed.detail, detail);
    return finish(pipeline, &failed, err);
}

/* Sends a configuration to the compile pool, unless its plan alone shows that it cannot run. */
static bool submit(pipeline *pipeline, const config *config, bool required, error *err) {
    const shape_run *shape_run = pipeline->shape_run;
    const problem *problem = &shape_run->problem;
    candidate added = {.config = *config, .required = required};
    error refusal = {0};
    bool ok = (variant_fingerprint(problem, config, &added.variant, err) &&
               shape_run_submit(shape_run, config, &added.kernels, &refusal, err)) ||
              config_blame(problem->family, config, err);
    if (ok && refusal.code == ERROR_NONE && array_push(&pipeline->waiting, added, err)) {
        return true;
    }
    free(added.kernels.items);
    return ok && refusal.code != ERROR_NONE && refuse(pipeline, &added, refusal.message, err);
}

/* What queries get has its turn, even where the search would leave it out. */
static bool submit_required(pipeline *pipeline, const config *config, error *err) {
    const shape_run *shape_run = pipeline->shape_run;
    bool is_begun = trial_cache_find(&shape_run->trials, config) != NULL;
    for (size_t i = 0; i < pipeline->waiting.count; i++) {
        is_begun |= config_equal(&pipeline->waiting.items[i].config, config);
    }
    if (is_begun || !problem_allows(&shape_run->problem, config, NULL)) {
        return true;
    }
    return (!shape_run->search || search_claim(shape_run->search, config, err)) && submit(pipeline, config, true, err);
}

static bool submit_all_required(pipeline *pipeline, error *err) {
    const shape_run *shape_run = pipeline->shape_run;
    const sample_request *sample = shape_run->sample;
    const winner *served = shape_run->incumbent.exists ? &shape_run->incumbent : &shape_run->nearest_winner;
    TRY(sample || submit_required(pipeline, shape_run->baseline, err));
    config given;
    const char *typed = sample ? NULL : shape_run->options->config;
    TRY(!typed ||
        (config_parse_for(&shape_run->problem, typed, &given, err) && submit_required(pipeline, &given, err)));
    for (size_t i = 0; sample && i < sample->config_count; i++) {
        bool is_ruled_out = false;
        for (size_t j = 0; j < shape_run->ruled_out.count; j++) {
            is_ruled_out |= config_equal(&shape_run->ruled_out.items[j], &sample->configs[i]);
        }
        TRY(is_ruled_out || submit_required(pipeline, &sample->configs[i], err));
    }
    return !served->exists || submit_required(pipeline, &served->config, err);
}

static bool is_over(const pipeline *pipeline) {
    const shape_run *shape_run = pipeline->shape_run;
    return *shape_run->options->stop || clock_now_s() - shape_run->started_s >= shape_run->budget.seconds;
}

static size_t count_deferred(const pipeline *pipeline) {
    return pipeline->deferred.count - pipeline->first_deferred;
}

static bool can_submit(const pipeline *pipeline) {
    return !is_over(pipeline) &&
           pipeline->waiting.count < 2 * pipeline->shape_run->options->compile_workers + READY_AHEAD;
}

/*
 * The shapes of a range share their kernels, so many variants are compiled already. While the pool is full and the GPU
 * has nothing to do, the search of a sample goes on proposing, in the hope of one.
 */
static bool wants_proposal(const pipeline *pipeline) {
    const shape_run *shape_run = pipeline->shape_run;
    size_t ready = 0;
    for (size_t i = 0; i < pipeline->waiting.count; i++) {
        ready += compile_batch_is_settled(&pipeline->waiting.items[i].kernels);
    }

    uint64_t begun =
        shape_run->trials.entries.count + pipeline->waiting.count + count_deferred(pipeline) + pipeline->measuring;
    bool may_defer = shape_run->sample && ready == 0 && count_deferred(pipeline) < MOST_DEFERRED;
    return !pipeline->exhausted && can_submit(pipeline) &&
           (shape_run->budget.trials == 0 || begun < shape_run->budget.trials) && ready < READY_AHEAD &&
           (compile_pool_has_room(shape_run->pool) || may_defer);
}

/* A plan that cannot be built is left for `submit` to report. */
static bool submit_or_defer(pipeline *pipeline, const config *config, error *err) {
    const shape_run *shape_run = pipeline->shape_run;
    const problem *problem = &shape_run->problem;
    plan *built =
        compile_pool_has_room(shape_run->pool) ? NULL : plan_build(problem, config, &problem->family->steps, err);
    bool has_all = true;
    bool ok = !built || compile_pool_has_all(shape_run->pool, built, problem->gpu.compute_capability, &has_all, err);
    plan_free(built);
    return ok && (has_all ? submit(pipeline, config, false, err) : array_push(&pipeline->deferred, *config, err));
}

static bool submit_deferred(pipeline *pipeline, error *err) {
    while (count_deferred(pipeline) > 0 && can_submit(pipeline) && compile_pool_has_room(pipeline->shape_run->pool)) {
        TRY(submit(pipeline, &pipeline->deferred.items[pipeline->first_deferred++], false, err));
    }
    return true;
}

static bool propose(pipeline *pipeline, error *err) {
    config next;
    double before_s = clock_now_s();
    bool found = search_propose(pipeline->shape_run->search, &next, err);
    pipeline->shape_run->report->choosing_s += clock_now_s() - before_s;

    pipeline->exhausted = !found;
    return found ? submit_or_defer(pipeline, &next, err) : err->code == ERROR_NOT_FOUND;
}

static void drop(pipeline *pipeline, size_t position) {
    candidate *items = pipeline->waiting.items;
    free(items[position].kernels.items);
    memmove(&items[position], &items[position + 1], (--pipeline->waiting.count - position) * sizeof *items);
}

/* Moves on a candidate whose kernels are settled: to the GPU, unless its result is known without. */
static bool start_trial(pipeline *pipeline, const candidate *candidate, error *err) {
    shape_run *shape_run = pipeline->shape_run;
    pipeline->on_gpu = shape_run_new_trial(shape_run, &candidate->config, &candidate->variant);
    const compile_job *failure = compile_batch_failure(&candidate->kernels);
    if (failure) {
        trial_take_compile_failure(&pipeline->on_gpu, failure);
        return finish(pipeline, &pipeline->on_gpu, err);
    }

    const cached_trial *twin = trial_cache_find_variant(&shape_run->trials, &candidate->variant);
    if (twin) {
        cached_trial_copy(twin, &pipeline->on_gpu);
        return finish(pipeline, &pipeline->on_gpu, err);
    }

    measure_request request = {MEASURE_TRIAL,
                               shape_run->problem.shape,
                               shape_run->options->l2,
                               {candidate->config},
                               1,
                               .best_us = pipeline->best_us};
    pipeline->measuring = true;
    pipeline->submitted_s = clock_now_s();
    return measurer_submit(shape_run->measurer, &request, err);
}

static bool feed_gpu(pipeline *pipeline, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && !pipeline->measuring && i < pipeline->waiting.count;) {
        const candidate *candidate = &pipeline->waiting.items[i];
        if (*pipeline->shape_run->options->stop || (is_over(pipeline) && !candidate->required)) {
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
    if (!measurer_poll(pipeline->shape_run->measurer, &done, &result, err)) {
        return false;
    }
    if (!done) {
        return true;
    }

    trial finished = pipeline->on_gpu;
    trial_take_result(&finished, &result, 0);
    pipeline->measuring = false;
    pipeline->shape_run->report->measuring_s += clock_now_s() - pipeline->submitted_s;
    return feed_gpu(pipeline, err) && finish(pipeline, &finished, err);
}

static void show_progress(const pipeline *pipeline) {
    const shape_run *shape_run = pipeline->shape_run;
    if (shape_run->sample) {
        return;
    }
    uint64_t goal = space_size(shape_run->space);
    if (shape_run->budget.trials > 0 && (goal == 0 || shape_run->budget.trials < goal)) {
        goal = shape_run->budget.trials;
    }
    tuning_progress progress = {&shape_run->problem,           shape_run->trials.entries.count,      goal,
                                shape_run->report->new_trials, clock_now_s() - shape_run->started_s, pipeline->best_us};
    shape_run->options->on_progress(shape_run->options->context, &progress);
}

static bool advance(pipeline *pipeline, error *err) {
    shape_run *shape_run = pipeline->shape_run;
    bool ok = submit_deferred(pipeline, err) && feed_gpu(pipeline, err);
    while (ok && wants_proposal(pipeline)) {
        ok = propose(pipeline, err) && feed_gpu(pipeline, err);
    }
    show_progress(pipeline);

    bool idle = !pipeline->measuring && pipeline->waiting.count == 0 &&
                (!shape_run->search || compile_pool_has_room(shape_run->pool));
    return ok && (idle || compile_pool_advance(shape_run->pool, measurer_channel(shape_run->measurer), err)) &&
           (!pipeline->measuring || collect_trial(pipeline, err));
}

static bool has_work(const pipeline *pipeline) {
    const shape_run *shape_run = pipeline->shape_run;
    bool has_all = pipeline->exhausted ||
                   (shape_run->budget.trials > 0 && shape_run->trials.entries.count >= shape_run->budget.trials);
    return pipeline->measuring || pipeline->waiting.count > 0 ||
           (!is_over(pipeline) && (!has_all || count_deferred(pipeline) > 0));
}

bool shape_run_explore(shape_run *shape_run, error *err) {
    pipeline pipeline = {.shape_run = shape_run, .exhausted = !shape_run->search, .best_us = INFINITY};
    for (size_t i = 0; i < shape_run->trials.entries.count; i++) {
        pipeline.best_us = fmin(pipeline.best_us, cached_trial_time_us(shape_run->trials.entries.items[i]));
    }

    bool ok = submit_all_required(&pipeline, err);
    while (ok && has_work(&pipeline)) {
        ok = advance(&pipeline, err);
    }
    show_progress(&pipeline);
    shape_run->report->ran_out_of_time =
        !shape_run->sample && clock_now_s() - shape_run->started_s >= shape_run->budget.seconds;

    while (pipeline.waiting.count > 0) {
        drop(&pipeline, 0);
    }
    free(pipeline.waiting.items);
    free(pipeline.deferred.items);
    if (!shape_run->sample) { /* Whoever takes samples has the next ones compiled ahead. */
        compile_pool_drop_queue(shape_run->pool);
    }
    if (pipeline.measuring) {
        measurer_rest(shape_run->measurer);
    }
    return ok;
}
