#include "db/store/selection.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "db/store/decision_rows.h"
#include "db/store/families.h"
#include "db/store/merge_policy.h"
#include "db/store/revisions.h"
#include "kernels/model/config.h"

typedef enum {
    SAME_CODE,
    INHERITED,
    OTHER_CODE
} code_relation;

/* What the replay makes of a decision, where the table says otherwise. */
typedef struct {
    int64_t decision_id;
    bool adopted;
    bool other_code;
} correction;

typedef struct {
    store *store;
    decision_reader reader;
    bool is_current;
    int64_t adopted_at;
    map predecessors; /* A set of digests; for the current revision only. */

    /* Of the problem that was replayed last. */
    merge_state states[L2_STATE_COUNT][INTERCONNECT_COUNT][OTHER_CODE];
    ARRAY(correction) corrections;
    winner compared; /* A history repeats one variant night after night, and a fingerprint takes time. */
    bool compared_holds;
} selector;

enum {
    COLUMN_REPLACES_AT = DECISION_COLUMN_COUNT,
    COLUMN_DECIDED_UNDER,
    COLUMN_ADOPTED,
    COLUMN_OTHER_CODE,
    COLUMN_OBJECTIVE,
    COLUMN_MERIT
};

static bool holds(selector *selector, const winner *decision) {
    const winner *last = &selector->compared;
    bool is_repeat = last->problem_id == decision->problem_id && config_equal(&last->config, &decision->config) &&
                     digest_equal(&last->variant, &decision->variant) &&
                     digest_equal(&last->revision, &decision->revision);
    if (!is_repeat) {
        selector->compared = *decision;
        selector->compared_holds = winner_variant_holds(decision, selector->reader.family);
    }
    return selector->compared_holds;
}

/* A revision that is not current borrows whatever the current one counts, so that tuning it has a place to start. */
static code_relation relation_of(selector *selector, const rows *rows, const winner *decision) {
    if (holds(selector, decision)) {
        return SAME_CODE;
    }
    const char *under = row_string(rows, COLUMN_DECIDED_UNDER);
    if (!decision->environment.hex[0] || string_equal(under, selector->reader.family->revision_id.hex)) {
        return INHERITED;
    }
    bool inherited = selector->is_current ? decision->decided_at < selector->adopted_at &&
                                                map_has(&selector->predecessors, under, strlen(under))
                                          : !row_int(rows, COLUMN_OTHER_CODE);
    return inherited ? INHERITED : OTHER_CODE;
}

static bool replay_row(selector *selector, const rows *rows, error *err) {
    merge_candidate candidate = {
        .replaces_at = row_integer(rows, COLUMN_REPLACES_AT),
        .merit = row_real(rows, COLUMN_MERIT),
    };
    string_copy(candidate.objective, sizeof candidate.objective, row_string(rows, COLUMN_OBJECTIVE));
    const winner *decision = &candidate.decision;
    bool is_listed = decision_read(&selector->reader, rows, &candidate.decision);
    code_relation relation = is_listed ? relation_of(selector, rows, decision) : OTHER_CODE;

    correction found = {decision->decision_id, row_int(rows, COLUMN_ADOPTED) != 0, relation == OTHER_CODE};
    if (relation != OTHER_CODE) {
        merge_state *state = &selector->states[decision->l2][decision->interconnect][relation];
        found.adopted = merge_offer(state, &candidate, selector->reader.family);
    }
    bool is_stored = found.adopted == (row_int(rows, COLUMN_ADOPTED) != 0) &&
                     found.other_code == (row_int(rows, COLUMN_OTHER_CODE) != 0);
    return is_stored || array_push(&selector->corrections, found, err);
}

static bool replay(selector *selector, int64_t problem_id, error *err) {
    memset(selector->states, 0, sizeof selector->states);
    selector->corrections.count = 0;
    rows rows = sql_rows(selector->store,
                         SQL(SELECT_DECISION ", replaces_at, coalesce(decided_under, revision), adopted, other_code, "
                                             "iif(environment = '', json_extract(profile, '$.objective'), NULL), "
                                             "iif(environment = '', json_extract(profile, '$.merit'), NULL) "
                                             "FROM decision_details WHERE problem_id = ? ORDER BY l2, at, run",
                             value_int(problem_id)),
                         err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = replay_row(selector, &rows, err);
    }
    return rows_close(&rows) && ok;
}

static bool visit_replayed(const selector *selector, winner_visitor *visitor, void *context, error *err) {
    for (l2_state l2 = 0; l2 < L2_STATE_COUNT; l2++) {
        for (interconnect link = 0; link < INTERCONNECT_COUNT; link++) {
            const winner *own = &selector->states[l2][link][SAME_CODE].incumbent.decision;
            const winner *selected = own->decision_id ? own : &selector->states[l2][link][INHERITED].incumbent.decision;
            TRY(selected->decision_id == 0 || visitor(selected, context, err));
        }
    }
    return true;
}

static bool list_problems(store *store, sql query, problem_ids *result, error *err) {
    rows rows = sql_rows(store, query, err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = array_push(result, row_integer(&rows, 0), err);
    }
    return rows_close(&rows) && ok;
}

#define FAMILY_ID "(SELECT id FROM families WHERE name = ?1)"

static bool list_all_problems(store *store, const family *family, problem_ids *result, error *err) {
    return list_problems(
        store, SQL("SELECT id FROM problems WHERE family_id = " FAMILY_ID " ORDER BY id", value_string(family->name)),
        result, err);
}

static void selector_free(selector *selector) {
    decision_reader_free(&selector->reader);
    map_free(&selector->predecessors);
    free(selector->corrections.items);
}

static bool visit_rows(selector *selector, sql query, winner_visitor *visitor, void *context, error *err) {
    rows rows = sql_rows(selector->store, query, err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        winner stored;
        ok = !decision_read(&selector->reader, &rows, &stored) || visitor(&stored, context, err);
    }
    return rows_close(&rows) && ok;
}

static bool visit_problem(selector *selector, int64_t problem_id, winner_visitor *visitor, void *context, error *err) {
    if (!selector->is_current) {
        return replay(selector, problem_id, err) && visit_replayed(selector, visitor, context, err);
    }
    return visit_rows(selector,
                      SQL(SELECT_DECISION "FROM (SELECT decision_id FROM winners WHERE problem_id = ?) "
                                          "CROSS JOIN decision_details ON id = decision_id",
                          value_int(problem_id)),
                      visitor, context, err);
}

bool selection_visit(store *store, const family *family, const problem_ids *problems, winner_visitor *visitor,
                     void *context, error *err) {
    TRY(store_begin(store, STORE_READ, err));
    selector selector = {.store = store, .reader.family = family};
    problem_ids all = {0};
    bool ok = revisions_is_current(store, family, &selector.is_current, err) &&
              (problems || list_all_problems(store, family, &all, err));
    problems = problems ? problems : &all;
    for (size_t i = 0; ok && i < problems->count; i++) {
        ok = visit_problem(&selector, problems->items[i], visitor, context, err);
    }
    free(all.items);
    selector_free(&selector);
    return store_end(store, ok, err);
}

static bool put_winner(const winner *winner, void *store, error *err) {
    return sql_run(store,
                   SQL("INSERT INTO winners (problem_id, l2, interconnect, decision_id) VALUES (?1, ?2, ?3, ?4) "
                       "ON CONFLICT (problem_id, l2, interconnect) DO UPDATE SET decision_id = ?4 "
                       "WHERE decision_id != ?4",
                       value_int(winner->problem_id), value_string(l2_state_names[winner->l2]),
                       value_string(interconnect_names[winner->interconnect]), value_int(winner->decision_id)),
                   err);
}

static bool update_problem(selector *selector, int64_t problem_id, error *err) {
    TRY(replay(selector, problem_id, err));
    for (size_t i = 0; i < selector->corrections.count; i++) {
        const correction *found = &selector->corrections.items[i];
        value id = value_int(found->decision_id);
        TRY(sql_run(selector->store,
                    SQL("UPDATE decisions SET adopted = ?2, other_code = ?3 WHERE id = ?1", id,
                        value_bool(found->adopted), value_bool(found->other_code)),
                    err));
        TRY(!found->other_code || sql_run(selector->store, SQL("DELETE FROM winners WHERE decision_id = ?", id), err));
    }
    return visit_replayed(selector, put_winner, selector->store, err);
}

static bool update_problems(store *store, const family *current, const problem_ids *problems, error *err) {
    selector selector = {.store = store, .reader.family = current, .is_current = true};
    problem_ids all = {0};
    bool ok = revisions_load_predecessors(store, current, &selector.predecessors, &selector.adopted_at, err) &&
              (problems || list_all_problems(store, current, &all, err));
    problems = problems ? problems : &all;
    for (size_t i = 0; ok && i < problems->count; i++) {
        ok = update_problem(&selector, problems->items[i], err);
    }
    free(all.items);
    selector_free(&selector);
    return ok;
}

static bool update_by_name(store *store, const char *name, const problem_ids *problems, error *err) {
    family *current = families_load(store, name, err);
    bool ok = current && update_problems(store, current, problems, err);
    family_free(current);
    return ok;
}

bool selection_update(store *store, const family *family, const problem_ids *problems, error *err) {
    bool is_current = false;
    TRY(revisions_is_current(store, family, &is_current, err));
    return is_current ? update_problems(store, family, problems, err)
                      : update_by_name(store, family->name, problems, err);
}

/* The newest environment matters only where two decisions meet, and they or a failure come from different ones. */
static bool update_family_on_gpu(store *store, const char *name, int64_t gpu_id, error *err) {
    problem_ids problems = {0};
    sql query = SQL("SELECT problem_id FROM problems JOIN decisions ON problem_id = problems.id "
                    "JOIN runs ON runs.id = run_id WHERE family_id = " FAMILY_ID " AND problems.gpu_id = ?2 "
                    "GROUP BY problem_id HAVING count(*) > 1 AND (min(environment) != max(environment) OR EXISTS ("
                    "  SELECT 1 FROM verdicts WHERE verdicts.problem_id = problems.id AND outcome != 'ok'))",
                    value_string(name), value_int(gpu_id));
    bool ok = list_problems(store, query, &problems, err) &&
              (problems.count == 0 || update_by_name(store, name, &problems, err));
    free(problems.items);
    return ok;
}

bool selection_update_gpu(store *store, int64_t gpu_id, error *err) {
    rows rows = sql_rows(store, SQL_PLAIN("SELECT name FROM families"), err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = update_family_on_gpu(store, row_string(&rows, 0), gpu_id, err);
    }
    return rows_close(&rows) && ok;
}
