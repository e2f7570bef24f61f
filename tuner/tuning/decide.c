/*
 * The last stage. The fastest of many noisy trials is likely to be the luckiest, so the leaders are verified and
 * timed again, by turns with the incumbent and the default, and only those times decide and are stored.
 */
#include <math.h>

#include "base/chars.h"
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
        const compile_job *failure = NULL;
        plan *built = plan_build(&contest->problem, &finalist->config, &contest->problem.family->steps, err);
        ok = built && contest_compile(contest, &built, 1, &failure, err);
        plan_free(built);

        if (ok && failure) {
            finalist->outcome = failure->outcome;
            string_copy(finalist->detail, sizeof finalist->detail, failure->detail);
            ok = contest_record(contest, finalist, err);
            *passed = false;
        }
    }
    return ok;
}

static bool time_field(contest *contest, field *field, bool *passed, error *err) {
    measure_request request = {MEASURE_FINAL, contest->problem.shape, contest->options->l2, .count = field->count};
    for (size_t i = 0; i < field->count; i++) {
        request.configs[i] = field->trials[i].config;
    }

    measure_result result;
    double before_s = clock_now_s();
    if (!measurer_submit(contest->measurer, &request, err) || !measurer_wait(contest->measurer, &result, err)) {
        return false;
    }
    contest->report->measuring_s += clock_now_s() - before_s;

    *passed = result.outcome == OUTCOME_OK;
    if (result.outcome == OUTCOME_OVER_LIMIT && result.culprit > 0) {
        field->count = result.culprit; /* It ran alone: it is the scratch of them all that does not fit. */
        return time_field(contest, field, passed, err);
    }
    if (!*passed) {
        trial_take_result(&field->trials[result.culprit], &result, result.culprit);
        return contest_record(contest, &field->trials[result.culprit], err);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < field->count; i++) {
        trial_take_result(&field->trials[i], &result, i);
        ok = ledger_put(&contest->ledger, &field->trials[i], err);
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
        if (!compile_field(contest, field, &passed, err) || (passed && !time_field(contest, field, &passed, err))) {
            return false;
        }

        const ledger_entry *outsider = fastest_outside(contest, field);
        if (passed &&
            (!outsider || !timing_beats(&outsider->timing, &fastest_of(field)->timing) || ++recalls > MAX_RECALLS)) {
            return true;
        }
    }
}

static bool store_decision(contest *contest, decision_kind kind, const trial *trial, error *err) {
    double before_s = clock_now_s();
    json_t *portrait = kind == DECISION_FAILED ? NULL : contest_examine(contest, trial);
    contest->report->profiling_s = clock_now_s() - before_s;

    decision made = {kind, trial, contest->incumbent.decision_id, contest->report->default_time_us, portrait};
    bool ok = winners_decide(contest->run, &made, err);
    json_decref(portrait);
    return ok;
}

static bool retire_incumbent(contest *contest, error *err) {
    const ledger_entry *entry =
        contest->incumbent.exists ? ledger_find(&contest->ledger, &contest->incumbent.config) : NULL;
    if (!entry) {
        return true;
    }
    trial failed = contest_new_trial(contest, &entry->config, &entry->variant);
    ledger_entry_copy(entry, &failed);
    return store_decision(contest, DECISION_FAILED, &failed, err);
}

bool contest_decide(contest *contest, error *err) {
    const winner *incumbent = &contest->incumbent;
    bool unheard = incumbent->exists && space_contains(contest->space, &incumbent->config) &&
                   !ledger_find(&contest->ledger, &incumbent->config);
    if (unheard) {
        return true; /* The run was stopped before it had its turn, so nothing may replace it. */
    }

    field field;
    if (!hold_final(contest, &field, err)) {
        return false;
    }
    if (field.count == 0) {
        return retire_incumbent(contest, err);
    }

    const trial *fastest = fastest_of(&field);
    const trial *holder = incumbent->exists ? find_config(contest, &field, &incumbent->config) : NULL;
    const trial *fallback = find_config(contest, &field, &contest->problem.family->default_config);

    tuning_report *report = contest->report;
    report->has_winner = true;
    report->winner_is_new = !holder || (!incumbent->pinned && timing_beats(&fastest->timing, &holder->timing));
    report->winner = report->winner_is_new ? *fastest : *holder;
    report->default_time_us = fallback ? fallback->timing.time_us : 0;
    return store_decision(contest, report->winner_is_new ? DECISION_WON : DECISION_RETIMED, &report->winner, err);
}
