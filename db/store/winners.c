#include "db/store/winners.h"

#include <sys/param.h>

#include "base/chars.h"
#include "db/store/entities.h"
#include "db/store/evidence_json.h"
#include "db/store/keys.h"
#include "db/store/merge_policy.h"
#include "db/store/records.h"
#include "db/store/timestamp.h"
#include "kernels/model/config.h"
#include "kernels/plan/fingerprint.h"

const char *const decision_kind_names[DECISION_KIND_COUNT] = {"won", "retimed", "failed", "pinned", "unpinned"};

#define SELECT_WINNER                                                                                                  \
    "SELECT id, kind, at, gpu, sm_count, compute_capability, shared_memory_limit, shape, config, time_us, spread_us, " \
    "samples, disturbed, variant, environment, revision, environment IN ('', newest_environment), card_uuid, "         \
    "verified, pinned, default_time_us, failing, coalesce(interconnect, 'none'), evidence FROM decision_details "

static winner read_winner(const rows *rows, const family *family) {
    int kind = string_index(row_string(rows, 1), decision_kind_names, DECISION_KIND_COUNT);
    int link = string_index(row_string(rows, 22), interconnect_names, INTERCONNECT_COUNT);
    winner result = {
        .decision_id = row_integer(rows, 0),
        .kind = kind < 0 ? DECISION_FAILED : (decision_kind)kind,
        .decided_at = row_integer(rows, 2),
        .gpu = row_gpu(rows, 3),
        .timing = row_timing(rows, 9),
        .variant = row_digest(rows, 13),
        .environment = row_digest(rows, 14),
        .revision = row_digest(rows, 15),
        .newest_environment = row_int(rows, 16) != 0,
        .verified = row_int(rows, 18) != 0,
        .pinned = row_int(rows, 19) != 0,
        .default_time_us = row_real(rows, 20),
        .failing = row_int(rows, 21) != 0,
        .interconnect = link < 0 ? INTERCONNECT_UNKNOWN : (interconnect)link,
    };
    string_copy(result.card_uuid, sizeof result.card_uuid, row_string(rows, 17));
    result.exists = key_to_shape(family, row_string(rows, 7), &result.shape) &&
                    key_to_config(family, row_string(rows, 8), &result.config) && result.kind != DECISION_FAILED;
    result.evidence = evidence_from_column(family, &result.shape, row_string(rows, 23));
    return result;
}

static bool load(store *store, sql query, const family *family, winner *result, error *err) {
    rows rows = sql_rows(store, query, err);
    *result = rows_next(&rows) ? read_winner(&rows, family) : (winner){0};
    return rows_close(&rows);
}

/* The decision in force for the same problem and state of L2 as another. */
static bool load_rival(store *store, const family *family, int64_t decision_id, winner *result, error *err) {
    return load(store,
                SQL(SELECT_WINNER "WHERE id = (SELECT decision_id FROM decisions JOIN winners USING (problem_id, l2) "
                                  "WHERE decisions.id = ?)",
                    value_int(decision_id)),
                family, result, err);
}

bool winners_get(store *store, const problem *problem, l2_state l2, winner *result, error *err) {
    int64_t problem_id = 0;
    return entities_find_problem(store, problem, &problem_id, err) &&
           load(store,
                SQL(SELECT_WINNER "WHERE id = (SELECT decision_id FROM winners WHERE problem_id = ? AND l2 = ?)",
                    value_int(problem_id), value_string(l2_state_names[l2])),
                problem->family, result, err);
}

json_t *winners_load_profile(store *store, int64_t decision_id, error *err) {
    json_t *row =
        sql_one(store, SQL("SELECT profile AS 'profile:json' FROM decisions WHERE id = ?", value_int(decision_id)),
                "decision", err);
    json_t *profile = json_incref(json_object_get(row, "profile"));
    json_decref(row);
    return profile;
}

bool winner_variant_holds(const winner *winner, const family *family) {
    /* Another tuner's result has no fingerprint to lose. */
    if (!winner->variant.hex[0] || digest_equal(&winner->revision, &family->revision_id)) {
        return true;
    }

    problem problem = {family, winner->shape, winner->gpu};
    digest variant;
    error ignored;
    return variant_fingerprint(&problem, &winner->config, &variant, &ignored) &&
           digest_equal(&variant, &winner->variant);
}

bool winners_visit(store *store, const family *family, l2_state l2, winner_visitor *visitor, void *context,
                   error *err) {
    rows rows = sql_rows(store,
                         SQL(SELECT_WINNER "WHERE id IN (SELECT decision_id FROM families "
                                           "JOIN problems ON family_id = families.id "
                                           "JOIN winners ON problem_id = problems.id WHERE name = ? AND l2 = ?)",
                             value_string(family->name), value_string(l2_state_names[l2])),
                         err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        winner winner = read_winner(&rows, family);
        ok = !winner.exists || visitor(&winner, context, err);
    }
    return rows_close(&rows) && ok;
}

bool winners_merge(store *store, const family *family, int64_t decision_id, bool *adopted, error *err) {
    winner challenger;
    winner incumbent;
    if (!load(store, SQL(SELECT_WINNER "WHERE id = ?", value_int(decision_id)), family, &challenger, err) ||
        !load_rival(store, family, decision_id, &incumbent, err)) {
        return false;
    }
    *adopted = merge_prefers_challenger(&challenger, &incumbent, family);
    return !*adopted || records_adopt(store, decision_id, err);
}

static bool decide(const run *run, const decision *decision, error *err) {
    problem problem = {.family = run->family, .shape = decision->trial->shape};
    winner incumbent;
    if (!entities_load_gpu(run->store, run->gpu_id, &problem.gpu, err) ||
        !winners_get(run->store, &problem, decision->trial->l2, &incumbent, err)) {
        return false;
    }

    bool about_pin = decision->kind == DECISION_PINNED || decision->kind == DECISION_UNPINNED;
    bool held = incumbent.exists && incumbent.pinned && !about_pin;
    bool keeps_pin =
        held && decision->kind != DECISION_FAILED && config_equal(&incumbent.config, &decision->trial->config);
    decision_record record = {
        .decision = *decision,
        .verified = decision->trial->outcome == OUTCOME_OK,
        .pinned = decision->kind == DECISION_PINNED || keeps_pin,
        .at = MAX(timestamp_now(), incumbent.decided_at + 1),
    };
    if (!decision->evidence && digest_equal(&incumbent.variant, &decision->trial->variant)) {
        record.decision.evidence = &incumbent.evidence;
    }
    int64_t id = 0;
    if (!records_add_decision(run, &record, &id, err) || !records_add_verdict(run, decision->trial, record.at, err)) {
        return false;
    }

    if (about_pin || keeps_pin || (!held && incumbent.decision_id == decision->replaces)) {
        return records_adopt(run->store, id, err);
    }
    bool adopted = false;
    return winners_merge(run->store, run->family, id, &adopted, err);
}

bool winners_decide(const run *run, const decision *decision, error *err) {
    bool passed = decision->trial->outcome == OUTCOME_OK;
    if (passed == (decision->kind == DECISION_FAILED)) {
        return error_set(err, ERROR_INVALID, "a trial that ended as \"%s\" cannot be recorded as \"%s\"",
                         outcome_names[decision->trial->outcome], decision_kind_names[decision->kind]);
    }
    return store_begin(run->store, STORE_WRITE, err) && store_end(run->store, decide(run, decision, err), err);
}
