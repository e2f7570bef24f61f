#include "db/store/trials.h"

#include "base/chars.h"
#include "db/store/entities.h"
#include "db/store/keys.h"
#include "db/store/records.h"
#include "db/store/selection.h"
#include "db/store/timestamp.h"

/* A verdict can move a winner only if its configuration has a decision at the problem. */
static bool update_winners(const run *run, int64_t problem_id, const trial *trial, error *err) {
    text key = {0};
    key_of_config(run->family, &trial->config, &key);
    sql query = SQL("SELECT 1 FROM decisions WHERE problem_id = ? AND config = ?", value_int(problem_id),
                    value_string(key.data));
    int64_t has_decision = 0;
    bool ok = text_check(&key, err) && sql_integer(run->store, query, &has_decision, err);
    text_free(&key);
    return ok && (!has_decision || selection_update(run->store, run->family, &(problem_ids){&problem_id, 1, 1}, err));
}

static bool add_next(const run *run, const trial *trial, error *err) {
    trial_record record = {.trial = trial, .at = timestamp_now()};
    int64_t problem_id = 0;
    TRY(sql_integer(run->store,
                    SQL("SELECT coalesce(max(sequence), 0) + 1 FROM trials WHERE run_id = ?", value_int(run->id)),
                    &record.sequence, err));
    TRY(records_put_problem(run, &trial->shape, &problem_id, err));
    TRY(records_add_trial(run, problem_id, &record, err));
    return !record.has_verdict || update_winners(run, problem_id, trial, err);
}

bool trials_add(const run *run, const trial *trial, error *err) {
    return run_begin_writing(run, err) && store_end(run->store, add_next(run, trial, err), err);
}

/* False for a trial that means nothing to this revision of the family. */
static bool read_trial(const rows *rows, const family *family, trial *trial) {
    int ending = string_index(row_string(rows, 2), outcome_names, OUTCOME_COUNT);
    if (ending < 0 || !key_to_config(family, row_string(rows, 0), &trial->config)) {
        return false;
    }

    trial->variant = row_digest(rows, 1);
    trial->outcome = (outcome)ending;
    trial->timing = row_timing(rows, 3);
    trial->registers = row_int(rows, 7);
    trial->spill_bytes = row_int(rows, 8);
    string_copy(trial->detail, sizeof trial->detail, row_string(rows, 9));
    return true;
}

#define SELECT_TRIALS                                                                                                  \
    "SELECT config, variant, outcome, time_us, spread_us, samples, disturbed, registers, spill_bytes, detail "         \
    "FROM trials JOIN runs ON runs.id = run_id WHERE problem_id = ?1 AND l2 = ?2 "

/* Binds ?1 the problem, ?2 the state of L2, and ?3 `filter`. */
static bool visit(store *store, const char *source, const problem *problem, l2_state l2, value filter,
                  trial_visitor *visitor, void *context, error *err) {
    int64_t problem_id = 0;
    if (!entities_find_problem(store, problem, &problem_id, err)) {
        return false;
    }

    const value arguments[] = {value_int(problem_id), value_string(l2_state_names[l2]), filter};
    rows rows = sql_rows(store, (sql){source, arguments, COUNT_OF(arguments)}, err);
    trial trial = {.shape = problem->shape, .l2 = l2};
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = !read_trial(&rows, problem->family, &trial) || visitor(&trial, context, err);
    }
    return rows_close(&rows) && ok;
}

bool trials_visit(store *store, const problem *problem, l2_state l2, const digest *environment, trial_visitor *visitor,
                  void *context, error *err) {
    return visit(store, SELECT_TRIALS "AND (?3 IS NULL OR environment = ?3) ORDER BY trials.id", problem, l2,
                 value_string(environment ? environment->hex : NULL), visitor, context, err);
}

bool trials_visit_comparable(const run *run, const problem *problem, l2_state l2, trial_visitor *visitor, void *context,
                             error *err) {
    return visit(run->store,
                 SELECT_TRIALS "AND (environment, interconnect) IS (SELECT environment, interconnect FROM runs "
                               "WHERE id = ?3) ORDER BY trials.id",
                 problem, l2, value_int(run->id), visitor, context, err);
}

bool trials_visit_failures(const run *run, const config *config, failure_visitor *visitor, void *context, error *err) {
    text key = {0};
    key_of_config(run->family, config, &key);
    TRY(text_check(&key, err));
    rows rows = sql_rows(run->store,
                         SQL("SELECT shape, outcome FROM problems CROSS JOIN verdicts ON problem_id = problems.id "
                             "CROSS JOIN runs ON runs.id = run_id WHERE problems.family_id = ? AND config = ? "
                             "AND outcome != 'ok' AND revision_id = (SELECT revision_id FROM runs WHERE id = ?)",
                             value_int(run->family_id), value_string(key.data), value_int(run->id)),
                         err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        shape failed;
        int ending = string_index(row_string(&rows, 1), outcome_names, OUTCOME_COUNT);
        ok = ending < 0 || !key_to_shape(run->family, row_string(&rows, 0), &failed) ||
             visitor(&failed, (outcome)ending, context, err);
    }
    ok = rows_close(&rows) && ok;
    text_free(&key);
    return ok;
}

/* The test of both outcomes lets SQLite use the partial index. */
bool trials_visit_crashed(const run *run, config_visitor *visitor, void *context, error *err) {
    rows rows = sql_rows(run->store,
                         SQL("SELECT DISTINCT config FROM verdicts CROSS JOIN runs ON runs.id = run_id "
                             "WHERE family_id = ? AND outcome IN ('wrong', 'crashed') AND outcome = 'crashed' "
                             "AND revision_id = (SELECT revision_id FROM runs WHERE id = ?)",
                             value_int(run->family_id), value_int(run->id)),
                         err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        config crashed;
        ok = !key_to_config(run->family, row_string(&rows, 0), &crashed) || visitor(&crashed, context, err);
    }
    return rows_close(&rows) && ok;
}
