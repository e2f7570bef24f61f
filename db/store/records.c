#include "db/store/records.h"

#include "base/json_text.h"
#include "db/store/entities.h"
#include "db/store/evidence_json.h"
#include "db/store/keys.h"
#include "db/store/timestamp.h"

#define TIMING_VALUES(timing)                                                                                          \
    value_float((timing).time_us), value_float((timing).spread_us), value_int((timing).samples),                       \
        value_bool((timing).disturbed)

bool records_add_run(run *run, const run_record *record, error *err) {
    const environment *environment = &record->environment;
    const char *method = record->fingerprint.hex[0] ? timing_method_names[environment->method] : "";
    run->uid = record->uid;
    run->interconnect = environment->interconnect;
    TRY(sql_integer(
        run->store,
        SQL("INSERT INTO runs (uid, revision_id, gpu_id, environment, nvrtc, driver, method, card_uuid, sm_clock_mhz, "
            "memory_clock_mhz, power_limit_w, strategy, seed, started_at, finished_at, interconnect, checkout) "
            "VALUES (?, (SELECT id FROM revisions WHERE digest = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), "
            "nullif(?, 'none'), ?) "
            "ON CONFLICT (uid) DO UPDATE SET finished_at = coalesce(finished_at, excluded.finished_at) "
            "WHERE revision_id = excluded.revision_id AND gpu_id = excluded.gpu_id RETURNING id",
            value_string(record->uid.hex), value_string(run->family->revision_id.hex), value_int(run->gpu_id),
            value_string(record->fingerprint.hex), value_string(environment->nvrtc), value_string(environment->driver),
            value_string(method), value_string(environment->uuid), value_int(environment->sm_clock_mhz),
            value_int(environment->memory_clock_mhz), value_int(environment->power_limit_w),
            value_string(record->strategy), value_int((int64_t)record->seed), value_int(record->started_at),
            value_int(record->finished_at), value_string(interconnect_names[environment->interconnect]),
            value_string(record->checkout.hex)),
        &run->id, err));
    return run->id != 0 ||
           error_set(err, ERROR_INVALID, "run %s is stored with another revision or GPU", record->uid.hex);
}

bool records_put_problem(const run *run, const shape *shape, int64_t *problem_id, error *err) {
    text key = {0};
    key_of_shape(run->family, shape, &key);
    bool ok = text_check(&key, err) &&
              entities_put_problem(run->store, run->family_id, run->gpu_id, key.data, problem_id, err);
    text_free(&key);
    return ok;
}

#define INSERT_VERDICT "INSERT INTO verdicts (problem_id, config, variant, outcome, family_id, run_id, at) "
#define KEEP_LATER_VERDICT "ON CONFLICT DO UPDATE SET run_id = excluded.run_id, at = excluded.at WHERE at < excluded.at"

static bool put_verdict(const run *run, int64_t problem_id, const char *config_key, const trial *trial, int64_t at,
                        error *err) {
    return sql_run(run->store,
                   SQL(INSERT_VERDICT "VALUES (?, ?, ?, ?, ?, ?, ?) " KEEP_LATER_VERDICT, value_int(problem_id),
                       value_string(config_key), value_string(trial->variant.hex),
                       value_string(outcome_names[trial->outcome]), value_int(run->family_id), value_int(run->id),
                       value_int(at)),
                   err);
}

bool records_add_verdict(const run *run, int64_t problem_id, const trial *trial, int64_t at, error *err) {
    text key = {0};
    key_of_config(run->family, &trial->config, &key);
    bool ok = text_check(&key, err) && put_verdict(run, problem_id, key.data, trial, at, err);
    text_free(&key);
    return ok;
}

bool records_add_passes(store *store, int64_t problem_id, error *err) {
    return sql_run(store,
                   SQL(INSERT_VERDICT
                       "SELECT ?1, config, variant, 'ok', (SELECT family_id FROM problems WHERE id = ?1), "
                       "run_id, at FROM trials WHERE problem_id = ?1 AND outcome = 'ok' AND config IN ("
                       "  SELECT config FROM verdicts WHERE problem_id = ?1 AND outcome != 'ok'"
                       ") " KEEP_LATER_VERDICT,
                       value_int(problem_id)),
                   err);
}

/* A plain INSERT of one row is the only kind for which SQLite keeps no journal of the statement's own. */
static bool put_trial(const run *run, int64_t problem_id, const char *config_key, trial_record *record, error *err) {
    const trial *trial = record->trial;
    TRY(sql_run(run->store,
                SQL("INSERT INTO trials (run_id, sequence, problem_id, l2, config, variant, outcome, time_us, "
                    "spread_us, samples, disturbed, registers, spill_bytes, detail, at, stored_at) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    value_int(run->id), value_int(record->sequence), value_int(problem_id),
                    value_string(l2_state_names[trial->l2]), value_string(config_key), value_string(trial->variant.hex),
                    value_string(outcome_names[trial->outcome]), TIMING_VALUES(trial->timing),
                    value_int(trial->registers), value_int(trial->spill_bytes), value_string(trial->detail),
                    value_int(record->at), value_int(record->stored_at)),
                err));
    record->was_added = true;

    /* Most trials pass, and need no verdict unless their configuration already has one. */
    int64_t needed = trial->outcome != OUTCOME_OK;
    TRY(needed || sql_integer(run->store,
                              SQL("SELECT 1 FROM verdicts WHERE problem_id = ? AND config = ?", value_int(problem_id),
                                  value_string(config_key)),
                              &needed, err));
    record->has_verdict = needed != 0;
    return !needed || put_verdict(run, problem_id, config_key, trial, record->at, err);
}

bool records_add_trial(const run *run, int64_t problem_id, trial_record *record, error *err) {
    int64_t known = 0;
    TRY(sql_integer(
        run->store,
        SQL("SELECT 1 FROM trials WHERE run_id = ? AND sequence = ?", value_int(run->id), value_int(record->sequence)),
        &known, err));
    if (known) {
        return true;
    }

    text key = {0};
    key_of_config(run->family, &record->trial->config, &key);
    bool ok = text_check(&key, err) && put_trial(run, problem_id, key.data, record, err);
    text_free(&key);
    return ok;
}

bool records_date_decision(store *store, int64_t problem_id, int64_t *at, error *err) {
    return sql_integer(store,
                       SQL("SELECT max(?2, coalesce(max(at), 0) + 1) FROM decisions WHERE problem_id = ?1",
                           value_int(problem_id), value_int(timestamp_now())),
                       at, err);
}

typedef struct {
    text config;
    text profile;
    text evidence;
} decision_texts;

static bool put_decision(const run *run, int64_t problem_id, const decision_record *record, const decision_texts *texts,
                         int64_t *decision_id, error *err) {
    const trial *trial = record->decision.trial;
    TRY(text_check(&texts->config, err) && text_check(&texts->profile, err) && text_check(&texts->evidence, err));
    sql add = SQL(
        "INSERT INTO decisions (problem_id, l2, at, run_id, replaces_at, interconnect, kind, config, variant, "
        "time_us, spread_us, samples, disturbed, default_time_us, verified, pinned, adopted, profile, "
        "evidence, decided_under) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, '')) "
        "ON CONFLICT DO NOTHING",
        value_int(problem_id), value_string(l2_state_names[trial->l2]), value_int(record->at), value_int(run->id),
        value_int(record->replaces_at), value_string(interconnect_names[run->interconnect]),
        value_string(decision_kind_names[record->decision.kind]), value_string(texts->config.data),
        value_string(trial->variant.hex), TIMING_VALUES(trial->timing), value_float(record->decision.default_time_us),
        value_bool(record->verified), value_bool(record->pinned), value_bool(record->adopted),
        value_string(texts->profile.data), value_string(texts->evidence.data), value_string(record->decided_under.hex));
    TRY(sql_insert(run->store, add, decision_id, err));

    /* An export of format 1 tells what a decision replaced only if it has the history. */
    sql complete = {"UPDATE decisions SET replaces_at = ?5 "
                    "WHERE problem_id = ?1 AND l2 = ?2 AND at = ?3 AND run_id = ?4 AND replaces_at < ?5",
                    add.arguments, 5};
    return *decision_id != 0 || sql_run(run->store, complete, err);
}

bool records_add_decision(const run *run, int64_t problem_id, const decision_record *record, int64_t *decision_id,
                          error *err) {
    const decision *decision = &record->decision;
    decision_texts texts = {0};
    key_of_config(run->family, &decision->trial->config, &texts.config);
    if (decision->profile) {
        text_append_json(&texts.profile, decision->profile);
    }
    evidence_append_json(run->family, decision->evidence, &texts.evidence);

    bool ok = put_decision(run, problem_id, record, &texts, decision_id, err);
    text_free(&texts.config);
    text_free(&texts.profile);
    text_free(&texts.evidence);
    return ok;
}
