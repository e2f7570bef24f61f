/*
 * The last stage. The fastest of many noisy trials is likely to be the luckiest, so the leaders are verified and
 * timed again, by turns with the incumbent and the default, and only those times decide and are stored.
 */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "kernels/model/config.h"
#include "tuner/measure/statistics.h"
#include "tuner/tuning/shape_run.h"

enum {
    MAX_REPEATS = 4
};

static const double close_to_fastest = 1.1; /* Of the fastest trial. */

typedef struct {
    trial trials[MEASURE_MAX_CONFIGS];
    size_t count;
} finalists;

static const trial *find_variant(const finalists *finalists, const digest *variant) {
    for (size_t i = 0; i < finalists->count; i++) {
        if (digest_equal(&finalists->trials[i].variant, variant)) {
            return &finalists->trials[i];
        }
    }
    return NULL;
}

static const trial *find_config(const shape_run *shape_run, const finalists *finalists, const config *config) {
    const cached_trial *entry = trial_cache_find(&shape_run->trials, config);
    return entry && entry->outcome == OUTCOME_OK ? find_variant(finalists, &entry->variant) : NULL;
}

static void add_finalist(const shape_run *shape_run, const cached_trial *entry, finalists *finalists) {
    if (entry && entry->outcome == OUTCOME_OK && !find_variant(finalists, &entry->variant)) {
        finalists->trials[finalists->count++] = shape_run_new_trial(shape_run, &entry->config, &entry->variant);
    }
}

static bool is_outside(const cached_trial *entry, const void *finalists) {
    return !find_variant(finalists, &entry->variant);
}

static const cached_trial *fastest_outside(const shape_run *shape_run, const finalists *finalists) {
    return shape_run_fastest(shape_run, is_outside, finalists);
}

static void choose_finalists(const shape_run *shape_run, finalists *finalists) {
    finalists->count = 0;
    const cached_trial *fastest = fastest_outside(shape_run, finalists);
    if (shape_run->incumbent.exists) {
        add_finalist(shape_run, trial_cache_find(&shape_run->trials, &shape_run->incumbent.config), finalists);
    }
    add_finalist(shape_run, trial_cache_find(&shape_run->trials, shape_run->baseline), finalists);

    for (size_t i = 0; fastest && i < shape_run->most_leaders; i++) {
        const cached_trial *next = fastest_outside(shape_run, finalists);
        add_finalist(shape_run,
                     next && next->timing.time_us <= close_to_fastest * fastest->timing.time_us ? next : NULL,
                     finalists);
    }
}

/* A finalist of an earlier run may have left the cache since. One that no longer compiles is recorded as such. */
static bool compile_finalists(shape_run *shape_run, finalists *finalists, bool *passed, error *err) {
    bool ok = true;
    *passed = true;
    for (size_t i = 0; ok && *passed && i < finalists->count; i++) {
        trial *finalist = &finalists->trials[i];
        compile_batch kernels = {0};
        error refusal; /* It has run, so there is none. */
        ok = shape_run_submit(shape_run, &finalist->config, &kernels, &refusal, err) &&
             shape_run_await(shape_run, &kernels, err);
        const compile_job *failure = compile_batch_failure(&kernels);
        free(kernels.items);

        if (ok && failure) {
            trial_take_compile_failure(finalist, failure);
            ok = shape_run_disqualify(shape_run, finalist, err);
            *passed = false;
        }
    }
    return ok;
}

/* A trial that the final has disproved is superseded in the database too, where priors and `explain` read it. */
static bool take_final_time(shape_run *shape_run, const trial *retimed, error *err) {
    double before_us = trial_cache_find(&shape_run->trials, &retimed->config)->timing.time_us;
    double after_us = retimed->timing.time_us;
    bool disproved = fmax(before_us, after_us) > close_to_fastest * fmin(before_us, after_us);
    return disproved ? shape_run_record(shape_run, retimed, err) : trial_cache_put(&shape_run->trials, retimed, err);
}

static bool time_together(shape_run *shape_run, trial *finalists, size_t count, bool *passed, error *err) {
    measure_request request = {MEASURE_FINAL, shape_run->problem.shape, shape_run->options->l2, .count = count};
    for (size_t i = 0; i < count; i++) {
        request.configs[i] = finalists[i].config;
    }

    measure_result result;
    double before_s = clock_now_s();
    if (!measurer_submit(shape_run->measurer, &request, err) || !measurer_wait(shape_run->measurer, &result, err)) {
        return false;
    }
    shape_run->report->measuring_s += clock_now_s() - before_s;
    if (result.tightening[0]) {
        shape_run_remark(shape_run, REMARK_TIGHTENED, NULL, result.tightening);
    }

    /* When the scratch of them all does not fit at once, they are timed in several groups. */
    *passed = result.outcome == OUTCOME_OK;
    if (result.outcome == OUTCOME_OVER_LIMIT && result.culprit > 0) {
        return time_together(shape_run, finalists, result.culprit, passed, err) &&
               (!*passed || time_together(shape_run, finalists + result.culprit, count - result.culprit, passed, err));
    }
    if (!*passed) {
        trial_take_result(&finalists[result.culprit], &result, result.culprit);
        return shape_run_disqualify(shape_run, &finalists[result.culprit], err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        trial_take_result(&finalists[i], &result, i);
        ok = take_final_time(shape_run, &finalists[i], err);
    }
    return ok;
}

static const trial *fastest_of(const finalists *finalists) {
    const trial *fastest = NULL;
    for (size_t i = 0; i < finalists->count; i++) {
        fastest =
            !fastest || finalists->trials[i].timing.time_us < fastest->timing.time_us ? &finalists->trials[i] : fastest;
    }
    return fastest;
}

/* The round is held again without a finalist that fails, and when the leaders prove slower than one left outside. */
static bool run_final(shape_run *shape_run, finalists *finalists, error *err) {
    for (int repeats = 0;;) {
        bool passed = true;
        choose_finalists(shape_run, finalists);
        if (finalists->count == 0) {
            return true;
        }
        if (!compile_finalists(shape_run, finalists, &passed, err) ||
            (passed && !time_together(shape_run, finalists->trials, finalists->count, &passed, err))) {
            return false;
        }

        const cached_trial *outsider = fastest_outside(shape_run, finalists);
        if (passed && (!outsider || !timing_beats(&outsider->timing, &fastest_of(finalists)->timing) ||
                       ++repeats > MAX_REPEATS)) {
            return true;
        }
    }
}

bool shape_run_compare(shape_run *shape_run, double *gain, error *err) {
    finalists finalists;
    TRY(run_final(shape_run, &finalists, err));
    const trial *baseline = find_config(shape_run, &finalists, shape_run->baseline);
    *gain = baseline ? baseline->timing.time_us / fastest_of(&finalists)->timing.time_us : 1;
    return true;
}

static bool store_decision(const shape_run *shape_run, decision_kind kind, const trial *trial, const json_t *profile,
                           error *err) {
    decision made = {
        .kind = kind,
        .trial = trial,
        .replaces = shape_run->incumbent.decision_id,
        .default_time_us = shape_run->report->default_time_us,
        .profile = profile,
        .evidence = kind == DECISION_FAILED ? NULL : &shape_run->report->evidence,
    };
    return winners_decide(shape_run->run, &made, err);
}

static bool retire_incumbent(const shape_run *shape_run, error *err) {
    const cached_trial *entry =
        shape_run->incumbent.exists ? trial_cache_find(&shape_run->trials, &shape_run->incumbent.config) : NULL;
    if (!entry) {
        return true;
    }
    trial failed = shape_run_new_trial(shape_run, &entry->config, &entry->variant);
    cached_trial_copy(entry, &failed);
    return store_decision(shape_run, DECISION_FAILED, &failed, NULL, err);
}

/* What queries get so far is not replaced unless it had its turn: not after a stop, a kill, or on a GPU that others
 * fill. */
static bool is_unmeasured(const shape_run *shape_run, const winner *served) {
    if (!served->exists || !problem_allows(&shape_run->problem, &served->config, NULL)) {
        return false;
    }
    const cached_trial *entry = trial_cache_find(&shape_run->trials, &served->config);
    return !entry || (entry->outcome != OUTCOME_OK && entry->timing.disturbed);
}

static void pick_winner(const shape_run *shape_run, const finalists *finalists) {
    const winner *incumbent = &shape_run->incumbent;
    const trial *fastest = fastest_of(finalists);
    const trial *kept = incumbent->exists ? find_config(shape_run, finalists, &incumbent->config) : NULL;
    const trial *fallback = find_config(shape_run, finalists, problem_default(&shape_run->problem));

    tuning_report *report = shape_run->report;
    report->winner_is_new = !kept || (!incumbent->pinned && timing_beats(&fastest->timing, &kept->timing));
    report->winner = report->winner_is_new ? *fastest : *kept;
    report->default_time_us = fallback ? fallback->timing.time_us : 0;
}

/* Stores the winner, unless the run for its profile finds it wrong after all. */
static bool store_winner(shape_run *shape_run, error *err) {
    tuning_report *report = shape_run->report;
    double before_s = clock_now_s();
    json_t *profile = shape_run_profile(shape_run, &report->winner);
    report->profiling_s += clock_now_s() - before_s;

    report->has_winner = report->winner.outcome == OUTCOME_OK;
    decision_kind kind = report->winner_is_new ? DECISION_WON : DECISION_RETIMED;
    bool ok = report->has_winner ? store_decision(shape_run, kind, &report->winner, profile, err)
                                 : shape_run_disqualify(shape_run, &report->winner, err);
    json_decref(profile);
    return ok;
}

/* Leaves the report without a winner, and not `settled`, if the one that was picked fails after all. */
static bool try_to_decide(shape_run *shape_run, bool *settled, error *err) {
    const winner *served = shape_run->incumbent.exists ? &shape_run->incumbent : &shape_run->nearest_winner;
    tuning_report *report = shape_run->report;
    finalists finalists = {.count = 0};
    TRY(is_unmeasured(shape_run, served) || run_final(shape_run, &finalists, err));

    *settled = true;
    report->undecided = is_unmeasured(shape_run, served);
    if (report->undecided || finalists.count == 0) {
        return report->undecided || retire_incumbent(shape_run, err);
    }

    pick_winner(shape_run, &finalists);
    TRY(shape_run_check_winner(shape_run, &report->winner, err));

    /* Ranks that took turns on one card have times that say nothing. */
    TRY(report->winner.outcome != OUTCOME_OK || shape_run->options->share_gpu || store_winner(shape_run, err));
    *settled = report->winner.outcome == OUTCOME_OK;
    return true;
}

bool shape_run_decide(shape_run *shape_run, error *err) {
    bool settled = false;
    TRY(shape_run_reject_odd_default(shape_run, &settled, err));
    TRY(!settled || retire_incumbent(shape_run, err));
    while (!settled) {
        TRY(try_to_decide(shape_run, &settled, err));
    }
    shape_run_report_near_miss(shape_run);
    return true;
}
