#include "db/store/history.h"

#include <string.h>

#include "db/store/entities.h"
#include "db/store/evidence_json.h"
#include "db/store/keys.h"
#include "db/store/records.h"
#include "db/store/revisions.h"
#include "db/store/selection.h"
#include "kernels/model/config.h"
#include "kernels/plan/fingerprint.h"

bool history_time_on_card(store *store, const problem *problem, l2_state l2, const environment *card, int64_t before,
                          timing *result, error *err) {
    int64_t problem_id = 0;
    TRY(entities_find_problem(store, problem, &problem_id, err));
    map lineage = {0};
    int64_t adopted_at = 0;
    bool ok = revisions_load_predecessors(store, problem->family, &lineage, &adopted_at, err);

    rows rows = sql_rows(
        store,
        SQL("SELECT time_us, spread_us, samples, disturbed, digest, at FROM decisions JOIN runs ON runs.id = run_id "
            "JOIN revisions ON revisions.id = revision_id "
            "WHERE problem_id = ?1 AND l2 = ?2 AND card_uuid = ?3 AND method = ?4 AND at < ?5 "
            "AND decisions.interconnect = ?6 AND kind != 'failed' AND NOT disturbed "
            "AND at >= (SELECT coalesce(max(at), 0) FROM decisions "
            "  WHERE problem_id = ?1 AND l2 = ?2 AND kind = 'pinned') ORDER BY at DESC",
            value_int(problem_id), value_string(l2_state_names[l2]), value_string(card->uuid),
            value_string(timing_method_names[card->method]), value_int(before),
            value_string(interconnect_names[card->interconnect])),
        err);
    *result = (timing){0};
    while (ok && result->samples == 0 && rows_next(&rows)) {
        digest revision = row_digest(&rows, 4);
        bool came_before = row_integer(&rows, 5) < adopted_at && map_has(&lineage, revision.hex, strlen(revision.hex));
        if (came_before || digest_equal(&revision, &problem->family->revision_id)) {
            *result = row_timing(&rows, 0);
        }
    }
    map_free(&lineage);
    return rows_close(&rows) && ok;
}

/* An earlier measurement that a decision by hand repeats. One of its ids is set. */
typedef struct {
    int64_t decision_id;
    int64_t trial_id;
    digest variant;
    bool is_same_code;
} measurement;

/* A problem that is about to be decided by hand. */
typedef struct {
    store *store;
    const problem *problem;
    winner incumbent;
} pin_target;

/* Binds ?1 the problem, ?2 the state of L2, and ?3 the link. */
#define TARGET_VALUES(target)                                                                                          \
    value_int((target)->incumbent.problem_id), value_string(l2_state_names[(target)->incumbent.l2]),                   \
        value_string(interconnect_names[(target)->incumbent.interconnect])

static bool find_incumbent(pin_target *target, l2_state l2, interconnect link, error *err) {
    const problem *problem = target->problem;
    TRY(winners_get_over(target->store, problem, l2, link, &target->incumbent, err));
    return target->incumbent.decision_id != 0 ||
           error_set(err, ERROR_NOT_FOUND, "%s has never had a winner on the %s%s%s; tune it first",
                     problem->family->name, problem->gpu.name, link ? " over " : "",
                     link ? interconnect_names[link] : "");
}

/* Opens a transaction, which the caller ends unless this fails. */
static bool begin(store *store, const problem *problem, l2_state l2, interconnect link, pin_target *result,
                  error *err) {
    *result = (pin_target){.store = store, .problem = problem};
    TRY(store_begin(store, STORE_WRITE, err));
    return find_incumbent(result, l2, link, err) || store_end(store, false, err);
}

static bool check_passing(const pin_target *target, const char *key, const digest *variant, error *err) {
    int64_t failing = 0;
    TRY(sql_integer(target->store,
                    SQL("SELECT outcome != 'ok' FROM verdicts WHERE problem_id = ? AND config = ? AND variant = ? "
                        "ORDER BY at DESC, outcome = 'ok'",
                        value_int(target->incumbent.problem_id), value_string(key), value_string(variant->hex)),
                    &failing, err));
    return !failing || error_set(err, ERROR_INVALID, "it is on record as failing here");
}

/*
 * Its last decision if it has one, whose time is the more exact, else its last trial. One of other code serves only
 * while the winner is of other code too.
 */
static bool find_measurement(const pin_target *target, const config *config, const char *key, measurement *result,
                             error *err) {
    rows rows = sql_rows(
        target->store,
        SQL("SELECT decision_id, trial_id, variant, digest, counts FROM ("
            "  SELECT id AS decision_id, 0 AS trial_id, run_id, variant, at, evidence, NOT other_code AS counts"
            "  FROM decisions WHERE problem_id = ?1 AND l2 = ?2 AND config = ?4 AND kind != 'failed' UNION ALL"
            "  SELECT 0, id, run_id, variant, at, NULL, 1 FROM trials"
            "  WHERE problem_id = ?1 AND l2 = ?2 AND config = ?4 AND outcome = 'ok'"
            ") JOIN runs ON runs.id = run_id JOIN revisions ON revisions.id = revision_id "
            "WHERE coalesce(interconnect, 'none') = ?3 ORDER BY decision_id = 0, evidence IS NULL, at DESC",
            TARGET_VALUES(target), value_string(key)),
        err);
    bool takes_other_code = !winner_variant_holds(&target->incumbent, target->problem->family);
    bool was_measured = false;
    *result = (measurement){0};
    while (!result->is_same_code && rows_next(&rows)) {
        digest revision = row_digest(&rows, 3);
        measurement found = {row_integer(&rows, 0), row_integer(&rows, 1), row_digest(&rows, 2), false};
        found.is_same_code = variant_holds(target->problem, config, &revision, &found.variant);
        bool is_first = !result->decision_id && !result->trial_id;
        *result = found.is_same_code || (is_first && takes_other_code && row_int(&rows, 4)) ? found : *result;
        was_measured = true;
    }
    TRY(rows_close(&rows));
    return result->decision_id || result->trial_id ||
           error_set(err, ERROR_NOT_FOUND, "it has never been measured here%s, and nothing unverified wins",
                     was_measured ? " with this code" : "");
}

static bool find_usable(const pin_target *target, const config *config, measurement *result, error *err) {
    TRY(problem_allows(target->problem, config, err));
    digest variant;
    TRY(variant_fingerprint(target->problem, config, &variant, err));

    text key = {0};
    key_of_config(target->problem->family, config, &key);
    bool ok = text_check(&key, err) && check_passing(target, key.data, &variant, err) &&
              find_measurement(target, config, key.data, result, err);
    ok = ok && check_passing(target, key.data, &result->variant, err);
    text_free(&key);
    return ok;
}

/* A variant that has had only the checks of a trial answers at its own shape alone. */
static bool repeat(const pin_target *target, const measurement *earlier, decision_kind kind, error *err) {
    const family *family = target->problem->family;
    int64_t problem_id = target->incumbent.problem_id;
    int64_t at = 0;
    TRY(records_date_decision(target->store, problem_id, &at, err));

    text reach = {0};
    evidence one_shape = evidence_of_one_shape(family, &target->problem->shape);
    evidence_append_json(family, &one_shape, &reach);
    sql add = SQL("INSERT INTO decisions (problem_id, l2, interconnect, kind, pinned, adopted, at, replaces_at, "
                  "decided_under, run_id, config, variant, time_us, spread_us, samples, disturbed, default_time_us, "
                  "verified, profile, evidence) SELECT ?1, ?2, ?3, ?4, ?4 = 'pinned', 1, ?5, ?6, ?7, * FROM ("
                  "  SELECT run_id, config, variant, time_us, spread_us, samples, disturbed, default_time_us,"
                  "    verified, profile, evidence FROM decisions WHERE id = ?8 UNION ALL"
                  "  SELECT run_id, config, variant, time_us, spread_us, samples, disturbed, 0, environment != '',"
                  "    NULL, ?10 FROM trials JOIN runs ON runs.id = run_id WHERE trials.id = ?9)",
                  TARGET_VALUES(target), value_string(decision_kind_names[kind]), value_int(at),
                  value_int(target->incumbent.decided_at),
                  value_string(earlier->is_same_code ? NULL : family->revision_id.hex), value_int(earlier->decision_id),
                  value_int(earlier->trial_id), value_string(reach.data));
    bool ok = text_check(&reach, err) && sql_run(target->store, add, err);
    text_free(&reach);
    return ok && selection_update(target->store, family, &(problem_ids){&problem_id, 1, 1}, err);
}

static bool pin(const pin_target *target, const config *config, error *err) {
    TRY(config || target->incumbent.exists || error_set(err, ERROR_NOT_FOUND, "there is no winner to pin"));
    config = config ? config : &target->incumbent.config;

    measurement earlier;
    TRY(find_usable(target, config, &earlier, err) || config_blame(target->problem->family, config, err));
    return repeat(target, &earlier, DECISION_PINNED, err);
}

bool history_pin(store *store, const problem *problem, l2_state l2, interconnect link, const config *config,
                 error *err) {
    pin_target target;
    return begin(store, problem, l2, link, &target, err) && store_end(store, pin(&target, config, err), err);
}

static bool unpin(const pin_target *target, error *err) {
    const winner *pinned = &target->incumbent;
    TRY((pinned->exists && pinned->pinned) || error_set(err, ERROR_NOT_FOUND, "nothing is pinned"));
    measurement same = {pinned->decision_id, 0, pinned->variant, winner_variant_holds(pinned, target->problem->family)};
    return repeat(target, &same, DECISION_UNPINNED, err);
}

bool history_unpin(store *store, const problem *problem, l2_state l2, interconnect link, error *err) {
    pin_target target;
    return begin(store, problem, l2, link, &target, err) && store_end(store, unpin(&target, err), err);
}

/* Passes over what the family no longer lists or allows, what has failed since, and what this code has not run. */
static bool roll_back(const pin_target *target, error *err) {
    rows rows =
        sql_rows(target->store,
                 SQL("WITH past AS (SELECT * FROM decisions WHERE problem_id = ?1 AND l2 = ?2 AND interconnect = ?3 "
                     "AND adopted), "
                     "present AS (SELECT * FROM decisions WHERE id = ?4) "
                     "SELECT past.config FROM past, present WHERE past.config != present.config AND past.at < "
                     "coalesce((SELECT max(at) FROM past WHERE config = present.config AND kind = 'won'), present.at) "
                     "ORDER BY past.at DESC",
                     TARGET_VALUES(target), value_int(target->incumbent.decision_id)),
                 err);
    measurement earlier;
    bool found = false;
    while (!found && rows_next(&rows)) {
        config config;
        error unusable;
        found = key_to_config(target->problem->family, row_string(&rows, 0), &config) &&
                find_usable(target, &config, &earlier, &unusable);
    }
    TRY(rows_close(&rows));
    TRY(found || error_set(err, ERROR_NOT_FOUND, "there is no earlier winner that still works; see `tuner history`"));
    return repeat(target, &earlier, DECISION_PINNED, err);
}

bool history_roll_back(store *store, const problem *problem, l2_state l2, interconnect link, error *err) {
    pin_target target;
    return begin(store, problem, l2, link, &target, err) && store_end(store, roll_back(&target, err), err);
}
