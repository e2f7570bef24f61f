#include "db/store/history.h"

#include <sys/param.h>

#include "db/store/entities.h"
#include "db/store/keys.h"
#include "db/store/records.h"
#include "db/store/timestamp.h"
#include "kernels/model/config.h"

bool history_time_on_card(store *store, const problem *problem, l2_state l2, const environment *card, int64_t before,
                          timing *result, error *err) {
    int64_t problem_id = 0;
    if (!entities_find_problem(store, problem, &problem_id, err)) {
        return false;
    }
    rows rows =
        sql_rows(store,
                 SQL("SELECT time_us, spread_us, samples, disturbed FROM decisions JOIN runs ON runs.id = run_id "
                     "WHERE problem_id = ?1 AND l2 = ?2 AND card_uuid = ?3 AND method = ?4 AND at < ?5 "
                     "AND kind != 'failed' AND NOT disturbed AND at >= (SELECT coalesce(max(at), 0) "
                     "  FROM decisions WHERE problem_id = ?1 AND l2 = ?2 AND kind = 'pinned') "
                     "ORDER BY at DESC LIMIT 1",
                     value_int(problem_id), value_string(l2_state_names[l2]), value_string(card->uuid),
                     value_string(timing_method_names[card->method]), value_int(before)),
                 err);
    *result = rows_next(&rows) ? row_timing(&rows, 0) : (timing){0};
    return rows_close(&rows);
}

/* A problem that is about to be decided by hand. */
typedef struct {
    store *store;
    const problem *problem;
    l2_state l2;
    int64_t problem_id;
    winner incumbent;
} contested;

/* Opens a transaction, which the caller ends unless this fails. */
static bool begin(store *store, const problem *problem, l2_state l2, contested *result, error *err) {
    *result = (contested){store, problem, l2, 0, {0}};
    if (!store_begin(store, STORE_WRITE, err)) {
        return false;
    }
    return (entities_find_problem(store, problem, &result->problem_id, err) &&
            winners_get(store, problem, l2, &result->incumbent, err) &&
            (result->incumbent.decision_id != 0 ||
             error_set(err, ERROR_NOT_FOUND, "%s has never had a winner on the %s; tune it first",
                       problem->family->name, problem->gpu.name))) ||
           store_end(store, false, err);
}

static bool check_usable(const contested *place, const config *config, const char *key, error *err) {
    int64_t failing = 0;
    return problem_allows(place->problem, config, err) &&
           sql_integer(place->store,
                       SQL("SELECT outcome != 'ok' FROM verdicts WHERE problem_id = ? AND config = ?",
                           value_int(place->problem_id), value_string(key)),
                       &failing, err) &&
           (!failing || error_set(err, ERROR_INVALID, "it is on record as failing here"));
}

/* From the configuration's last decision if it has one, whose time is the more exact, else from its last trial. */
static bool repeat(const contested *place, const char *key, decision_kind kind, error *err) {
    int64_t id = 0;
    return sql_integer(
               place->store,
               SQL("INSERT INTO decisions (run_id, problem_id, l2, kind, config, variant, time_us, spread_us, samples, "
                   "disturbed, default_time_us, verified, pinned, adopted, profile, at, evidence) "
                   "SELECT run_id, ?1, ?2, ?4, ?3, variant, time_us, spread_us, samples, disturbed, default_time_us, "
                   "verified, ?5, 1, profile, ?6, evidence FROM ("
                   "  SELECT 1 AS decided, at, run_id, variant, time_us, spread_us, samples, disturbed, "
                   "default_time_us,"
                   "    verified, profile, evidence FROM decisions"
                   "  WHERE problem_id = ?1 AND l2 = ?2 AND config = ?3 AND kind != 'failed' UNION ALL"
                   "  SELECT 0, at, run_id, variant, time_us, spread_us, samples, disturbed, 0, environment != '', "
                   "NULL, NULL"
                   "  FROM trials JOIN runs ON runs.id = run_id"
                   "  WHERE problem_id = ?1 AND l2 = ?2 AND config = ?3 AND outcome = 'ok'"
                   ") ORDER BY decided DESC, at DESC LIMIT 1 RETURNING id",
                   value_int(place->problem_id), value_string(l2_state_names[place->l2]), value_string(key),
                   value_string(decision_kind_names[kind]), value_bool(kind == DECISION_PINNED),
                   value_int(MAX(timestamp_now(), place->incumbent.decided_at + 1))),
               &id, err) &&
           (id != 0 ||
            error_set(err, ERROR_NOT_FOUND, "it has never been measured here, and nothing unverified wins")) &&
           records_adopt(place->store, id, err);
}

static bool decide(const contested *place, const config *config, decision_kind kind, error *err) {
    text key = {0};
    key_of_config(place->problem->family, config, &key);
    bool ok = text_check(&key, err) && (kind == DECISION_UNPINNED || check_usable(place, config, key.data, err)) &&
              repeat(place, key.data, kind, err);
    text_free(&key);
    return ok || config_blame(place->problem->family, config, err);
}

bool history_pin(store *store, const problem *problem, l2_state l2, const config *config, error *err) {
    contested place;
    if (!begin(store, problem, l2, &place, err)) {
        return false;
    }
    bool ok = config || place.incumbent.exists || error_set(err, ERROR_NOT_FOUND, "there is no winner to pin");
    return store_end(store, ok && decide(&place, config ? config : &place.incumbent.config, DECISION_PINNED, err), err);
}

bool history_unpin(store *store, const problem *problem, l2_state l2, error *err) {
    contested place;
    if (!begin(store, problem, l2, &place, err)) {
        return false;
    }
    bool ok =
        (place.incumbent.exists && place.incumbent.pinned) || error_set(err, ERROR_NOT_FOUND, "nothing is pinned");
    return store_end(store, ok && decide(&place, &place.incumbent.config, DECISION_UNPINNED, err), err);
}

/* Passes over what the family no longer lists or allows, and what has failed since. */
static bool find_predecessor(const contested *place, config *result, error *err) {
    rows rows = sql_rows(place->store,
                         SQL("WITH past AS (SELECT * FROM decisions WHERE problem_id = ?1 AND l2 = ?2 AND adopted), "
                             "present AS (SELECT * FROM decisions WHERE id = ?3) "
                             "SELECT past.config FROM past, present WHERE past.config != present.config AND past.at < "
                             "coalesce((SELECT max(at) FROM past WHERE config = present.config AND kind = 'won'), "
                             "present.at) ORDER BY past.at DESC",
                             value_int(place->problem_id), value_string(l2_state_names[place->l2]),
                             value_int(place->incumbent.decision_id)),
                         err);
    bool found = false;
    while (!found && rows_next(&rows)) {
        const char *key = row_string(&rows, 0);
        error unusable;
        found = key_to_config(place->problem->family, key, result) && check_usable(place, result, key, &unusable);
    }
    return rows_close(&rows) &&
           (found ||
            error_set(err, ERROR_NOT_FOUND, "there is no earlier winner that still works; see `tuner history`"));
}

bool history_roll_back(store *store, const problem *problem, l2_state l2, error *err) {
    contested place;
    config earlier;
    return begin(store, problem, l2, &place, err) &&
           store_end(store, find_predecessor(&place, &earlier, err) && decide(&place, &earlier, DECISION_PINNED, err),
                     err);
}
