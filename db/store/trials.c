#include "db/store/trials.h"

#include "base/chars.h"
#include "db/store/entities.h"
#include "db/store/keys.h"
#include "db/store/records.h"
#include "db/store/timestamp.h"

static bool add_next(const run *run, const trial *trial, error *err) {
    int64_t last = 0;
    bool added = false;
    return sql_integer(run->store, SQL("SELECT max(sequence) FROM trials WHERE run_id = ?", value_int(run->id)), &last,
                       err) &&
           records_add_trial(run, trial, last + 1, timestamp_now(), &added, err);
}

bool trials_add(const run *run, const trial *trial, error *err) {
    return store_begin(run->store, STORE_WRITE, err) && store_end(run->store, add_next(run, trial, err), err);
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
