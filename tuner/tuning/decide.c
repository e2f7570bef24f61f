/*
 * The last stage. The fastest of many noisy trials is likely to be the luckiest, so the leaders are verified and
 * timed again, by turns with the incumbent and the default, and only those times decide and are stored.
 */
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "kernels/model/config.h"
#include "tuner/measure/statistics.h"
#include "tuner/tuning/contest.h"

enum {
    MAX_LEADERS = MEASURE_MAX_CONFIGS - 2,
    MAX_RECALLS = 4
};

static const double within_reach = 1.1; /* Of the fastest trial. */

typedef struct {
    trial trials[MEASURE_MAX_CONFIGS];
    size_t count;
} field;

static const trial *find_variant(const field *field, const digest *variant) {
    for (size_t i = 0; i < field->count; i++) {
        if (digest_equal(&field->trials[i].variant, variant)) {
            return &field->trials[i];
        }
    }
    return NULL;
}

static const trial *find_config(const contest *contest, const field *field, const config *config) {
    const ledger_entry *entry = ledger_find(&contest->ledger, config);
    return entry && entry->outcome == OUTCOME_OK ? find_variant(field, &entry->variant) : NULL;
}

static void enter(const contest *contest, const ledger_entry *entry, field *field) {
    if (entry && entry->outcome == OUTCOME_OK && !find_variant(field, &entry->variant)) {
        field->trials[field->count++] = contest_new_trial(contest, &entry->config, &entry->variant);
    }
}

/* The fastest trial that is not in the field, or NULL. */
static const ledger_entry *fastest_outside(const contest *contest, const field *field) {
    const ledger_entry *fastest = NULL;
    for (size_t i = 0; i < contest->ledger.entries.count; i++) {
        const ledger_entry *entry = contest->ledger.entries.items[i];
        if (entry->outcome == OUTCOME_OK && (!fastest || entry->timing.time_us < fastest->timing.time_us) &&
            !find_variant(field, &entry->variant)) {
            fastest = entry;
        }
    }
    return fastest;
}

static void choose_field(const contest *contest, field *field) {
    field->count = 0;
    const ledger_entry *fastest = fastest_outside(contest, field);
    if (contest->incumbent.exists) {
        enter(contest, ledger_find(&contest->ledger, &contest->incumbent.config), field);
    }
    enter(contest, ledger_find(&contest->ledger, &contest->problem.family->default_config), field);

    for (size_t i = 0; fastest && i < MAX_LEADERS; i++) {
        const ledger_entry *next = fastest_outside(contest, field);
        enter(contest, next && next->timing.time_us <= within_reach * fastest->timing.time_us ? next : NULL, field);
    }
}

/* A finalist of an earlier run may have left the cache since. One that no longer compiles is recorded as such. */
static bool compile_field(contest *contest, field *field, bool *passed, error *err) {
    bool ok = true;
    *passed = true;
    for (size_t i = 0; ok && *passed && i < field->count; i++) {
        trial *finalist = &field->trials[i];
        compile_batch kernels = {0};
        error refusal; /* It has run, so there is none. */
        ok = contest_submit(contest, &finalist->config, &kernels, &refusal, err) &&
             contest_await(contest, &kernels, err);
        const compile_job *failure = compile_batch_failure(&kernels);
        free(kernels.items);

        if (ok && failure) {
            trial_take_compile_failure(finalist, failure);
            ok = contest_disqualify(contest, finalist, err);
            *passed = false;
        }
    }
    return ok;
}

/* A trial that the final has disproved is superseded in the database too, where priors and `explain` read it. */
static bool take_final_time(contest *contest, const trial *retimed, error *err) {
    double before_us = ledger_find(&contest->ledger, &retimed->config)->timing.time_us;
    double after_us = retimed->timing.time_us;
    bool disproved = fmax(before_us, after_us) > within_reach * fmin(before_us, after_us);
    return disproved ? contest_record(contest, retimed, err) : ledger_put(&contest->ledger, retimed, err);
}

static bool time_heat(contest *contest, trial *finalists, size_t count, bool *passed, error *err) {
    measure_request request = {MEASURE_FINAL, contest->problem.shape, contest->options->l2, .count = count};
    for (size_t i = 0; i < count; i++) {
        request.configs[i] = finalists[i].config;
    }

    measure_result result;
    double before_s = clock_now_s();
    if (!measurer_submit(contest->measurer, &request, err) || !measurer_wait(contest->measurer, &result, err)) {
        return false;
    }
    contest->report->measuring_s += clock_now_s() - before_s;

    /* When the scratch of them all does not fit at once, they are timed in several heats. */
    *passed = result.outcome == OUTCOME_OK;
    if (result.outcome == OUTCOME_OVER_LIMIT && result.culprit > 0) {
        return time_heat(contest, finalists, result.culprit, passed, err) &&
               (!*passed || time_heat(contest, finalists + result.culprit, count - result.culprit, passed, err));
    }
    if (!*passed) {
        trial_take_result(&finalists[result.culprit], &result, result.culprit);
        return contest_disqualify(contest, &finalists[result.culprit], err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        trial_take_result(&finalists[i], &result, i);
        ok = take_final_time(contest, &finalists[i], err);
    }
    return ok;
}

static const trial *fastest_of(const field *field) {
    const trial *fastest = NULL;
    for (size_t i = 0; i < field->count; i++) {
        fastest = !fastest || field->trials[i].timing.time_us < fastest->timing.time_us ? &field->trials[i] : fastest;
    }
    return fastest;
}

/* The round is held again without a finalist that fails, and when the leaders prove slower than one left outside. */
static bool hold_final(contest *contest, field *field, error *err) {
    for (int recalls = 0;;) {
        bool passed = true;
        choose_field(contest, field);
        if (field->count == 0) {
            return true;
        }
        if (!compile_field(contest, field, &passed, err) ||
            (passed && !time_heat(contest, field->trials, field->count, &passed, err))) {
            return false;
        }

        const ledger_entry *outsider = fastest_outside(contest, field);
        if (passed &&
            (!outsider || !timing_beats(&outsider->timing, &fastest_of(field)->timing) || ++recalls > MAX_RECALLS)) {
            return true;
        }
    }
}

static bool store_decision(const contest *contest, decision_kind kind, const trial *trial, const json_t *portrait,
                           error *err) {
    decision made = {kind, trial, contest->incumbent.decision_id, contest->report->default_time_us, portrait};
    return winners_decide(contest->run, &made, err);
}

static bool retire_incumbent(const contest *contest, error *err) {
    const ledger_entry *entry =
        contest->incumbent.exists ? ledger_find(&contest->ledger, &contest->incumbent.config) : NULL;
    if (!entry) {
        return true;
    }
    trial failed = contest_new_trial(contest, &entry->config, &entry->variant);
    ledger_entry_copy(entry, &failed);
    return store_decision(contest, DECISION_FAILED, &failed, NULL, err);
}

/* What queries get so far is not replaced unless it had its turn: not after a stop, a kill, or on a GPU that others
 * fill. */
static bool is_unheard(const contest *contest, const winner *served) {
    if (!served->exists || !space_contains(contest->space, &served->config)) {
        return false;
    }
    const ledger_entry *entry = ledger_find(&contest->ledger, &served->config);
    return !entry || (entry->outcome != OUTCOME_OK && entry->timing.disturbed);
}

static void pick_winner(const contest *contest, const field *field) {
    const winner *incumbent = &contest->incumbent;
    const trial *fastest = fastest_of(field);
    const trial *holder = incumbent->exists ? find_config(contest, field, &incumbent->config) : NULL;
    const trial *fallback = find_config(contest, field, &contest->problem.family->default_config);

    tuning_report *report = contest->report;
    report->winner_is_new = !holder || (!incumbent->pinned && timing_beats(&fastest->timing, &holder->timing));
    report->winner = report->winner_is_new ? *fastest : *holder;
    report->default_time_us = fallback ? fallback->timing.time_us : 0;
}

/* Stores the winner, unless the run for its profile finds it wrong after all. */
static bool crown(contest *contest, error *err) {
    tuning_report *report = contest->report;
    double before_s = clock_now_s();
    json_t *portrait = contest_examine(contest, &report->winner);
    report->profiling_s += clock_now_s() - before_s;

    report->has_winner = report->winner.outcome == OUTCOME_OK;
    decision_kind kind = report->winner_is_new ? DECISION_WON : DECISION_RETIMED;
    bool ok = report->has_winner ? store_decision(contest, kind, &report->winner, portrait, err)
                                 : contest_disqualify(contest, &report->winner, err);
    json_decref(portrait);
    return ok;
}

bool contest_decide(contest *contest, error *err) {
    const winner *served = contest->incumbent.exists ? &contest->incumbent : &contest->stand_in;
    tuning_report *report = contest->report;
    bool ok = true;
    while (ok && !report->has_winner) {
        field field = {.count = 0};
        if (!is_unheard(contest, served) && !hold_final(contest, &field, err)) {
            return false;
        }

        if (contest->options->share_gpu) {
            return true; /* The ranks took turns on one card, so their times say nothing. */
        }

        report->undecided = is_unheard(contest, served);
        if (report->undecided || field.count == 0) {
            return report->undecided || retire_incumbent(contest, err);
        }
        pick_winner(contest, &field);
        ok = crown(contest, err);
    }
    return ok;
}
