#include "db/store/records.h"

#include "base/json_text.h"
#include "db/store/entities.h"
#include "db/store/evidence_json.h"
#include "db/store/keys.h"

#define TIMING_VALUES(timing)                                                                                          \
    value_float((timing).time_us), value_float((timing).spread_us), value_int((timing).samples),                       \
        value_bool((timing).disturbed)

/* What a trial is about, in the database's terms. */
typedef struct {
    int64_t problem_id;
    text config;
} subject;

static bool subject_of(const run *run, const trial *trial, subject *result, error *err) {
    text shape = {0};
    key_of_shape(run->family, &trial->shape, &shape);
    key_of_config(run->family, &trial->config, &result->config);

    bool ok = text_check(&shape, err) && text_check(&result->config, err) &&
              entities_put_problem(run->store, run->family_id, run->gpu_id, shape.data, &result->problem_id, err);
    text_free(&shape);
    return ok;
}

bool records_add_run(run *run, const run_record *record, error *err) {
    const environment *environment = &record->environment;
    const char *method = record->fingerprint.hex[0] ? timing_method_names[environment->method] : "";
    return sql_integer(run->store,
                       SQL("INSERT INTO runs (uid, revision_id, gpu_id, environment, nvrtc, driver, method, card_uuid, "
                           "sm_clock_mhz, "
                           "memory_clock_mhz, power_limit_w, strategy, seed, started_at, finished_at, interconnect) "
                           "VALUES (?, (SELECT id FROM revisions WHERE digest = ?), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
                           "?, nullif(?, 0), nullif(?, 'none')) "
                           "ON CONFLICT (uid) DO UPDATE SET finished_at = coalesce(finished_at, excluded.finished_at) "
                           "WHERE revision_id = excluded.revision_id AND gpu_id = excluded.gpu_id RETURNING id",
                           value_string(record->uid.hex), value_string(run->family->revision_id.hex),
                           value_int(run->gpu_id), value_string(record->fingerprint.hex),
                           value_string(environment->nvrtc), value_string(environment->driver), value_string(method),
                           value_string(environment->uuid), value_int(environment->sm_clock_mhz),
                           value_int(environment->memory_clock_mhz), value_int(environment->power_limit_w),
                           value_string(record->strategy), value_int((int64_t)record->seed),
                           value_int(record->started_at), value_int(record->finished_at),
                           value_string(interconnect_names[environment->interconnect])),
                       &run->id, err) &&
           (run->id != 0 ||
            error_set(err, ERROR_INVALID, "run %s is stored with another revision or GPU", record->uid.hex));
}

static bool put_verdict(const run *run, const subject *subject, const trial *trial, int64_t at, error *err) {
    return sql_run(run->store,
                   SQL("INSERT INTO verdicts (problem_id, config, run_id, variant, outcome, at) "
                       "VALUES (?1, ?2, ?3, ?4, ?5, ?6) "
                       "ON CONFLICT DO UPDATE SET run_id = ?3, variant = ?4, outcome = ?5, at = ?6 WHERE at < ?6",
                       value_int(subject->problem_id), value_string(subject->config.data), value_int(run->id),
                       value_string(trial->variant.hex), value_string(outcome_names[trial->outcome]), value_int(at)),
                   err);
}

bool records_add_verdict(const run *run, const trial *trial, int64_t at, error *err) {
    subject subject = {0};
    bool ok = subject_of(run, trial, &subject, err) && put_verdict(run, &subject, trial, at, err);
    text_free(&subject.config);
    return ok;
}

/* A plain INSERT of one row is the only kind for which SQLite keeps no journal of the statement's own. */
static bool put_trial(const run *run, const subject *subject, const trial *trial, int64_t sequence, int64_t at,
                      error *err) {
    return sql_run(run->store,
                   SQL("INSERT INTO trials (run_id, sequence, problem_id, l2, config, variant, outcome, time_us, "
                       "spread_us, samples, disturbed, registers, spill_bytes, detail, at) "
                       "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                       value_int(run->id), value_int(sequence), value_int(subject->problem_id),
                       value_string(l2_state_names[trial->l2]), value_string(subject->config.data),
                       value_string(trial->variant.hex), value_string(outcome_names[trial->outcome]),
                       TIMING_VALUES(trial->timing), value_int(trial->registers), value_int(trial->spill_bytes),
                       value_string(trial->detail), value_int(at)),
                   err);
}

/* Most trials pass, and need no verdict unless their configuration already has one. */
static bool update_verdict(const run *run, const subject *subject, const trial *trial, int64_t at, error *err) {
    int64_t needed = trial->outcome != OUTCOME_OK;
    return (needed || sql_integer(run->store,
                                  SQL("SELECT 1 FROM verdicts WHERE problem_id = ? AND config = ?",
                                      value_int(subject->problem_id), value_string(subject->config.data)),
                                  &needed, err)) &&
           (!needed || put_verdict(run, subject, trial, at, err));
}

bool records_add_trial(const run *run, const trial *trial, int64_t sequence, int64_t at, bool *added, error *err) {
    subject subject = {0};
    int64_t known = 0;
    bool ok = subject_of(run, trial, &subject, err) &&
              sql_integer(run->store,
                          SQL("SELECT 1 FROM trials WHERE run_id = ? AND sequence = ?", value_int(run->id),
                              value_int(sequence)),
                          &known, err) &&
              (known ||
               (put_trial(run, &subject, trial, sequence, at, err) && update_verdict(run, &subject, trial, at, err)));
    *added = ok && !known;
    text_free(&subject.config);
    return ok;
}

bool records_add_decision(const run *run, const decision_record *record, int64_t *decision_id, error *err) {
    const decision *decision = &record->decision;
    const trial *trial = decision->trial;
    text profile = {0};
    if (decision->profile) {
        text_append_json(&profile, decision->profile);
    }

    text evidence = {0};
    evidence_append_json(run->family, decision->evidence, &evidence);

    subject subject = {0};
    bool ok =
        text_check(&profile, err) && text_check(&evidence, err) && subject_of(run, trial, &subject, err) &&
        sql_integer(run->store,
                    SQL("INSERT INTO decisions (run_id, problem_id, l2, kind, config, variant, time_us, spread_us, "
                        "samples, disturbed, default_time_us, verified, pinned, adopted, profile, at, evidence) "
                        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
                        "ON CONFLICT DO NOTHING RETURNING id",
                        value_int(run->id), value_int(subject.problem_id), value_string(l2_state_names[trial->l2]),
                        value_string(decision_kind_names[decision->kind]), value_string(subject.config.data),
                        value_string(trial->variant.hex), TIMING_VALUES(trial->timing),
                        value_float(decision->default_time_us), value_bool(record->verified),
                        value_bool(record->pinned), value_bool(record->adopted), value_string(profile.data),
                        value_int(record->at), value_string(evidence.data)),
                    decision_id, err);
    text_free(&subject.config);
    text_free(&profile);
    text_free(&evidence);
    return ok;
}

bool records_adopt(store *store, int64_t decision_id, error *err) {
    return sql_run(store, SQL("UPDATE decisions SET adopted = 1 WHERE id = ?", value_int(decision_id)), err) &&
           sql_run(store,
                   SQL("INSERT INTO winners (problem_id, l2, decision_id) SELECT problem_id, l2, id FROM decisions "
                       "WHERE id = ?1 ON CONFLICT (problem_id, l2) DO UPDATE SET decision_id = ?1",
                       value_int(decision_id)),
                   err);
}
