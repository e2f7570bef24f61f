#include "db/lookup/failure_results.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/chars.h"
#include "db/store/entities.h"
#include "db/store/keys.h"

typedef struct stored_verdict {
    int64_t at;
    bool passed;
    bool was_wrong;  /* Or it crashed. */
    bool is_foreign; /* Another tuner's, whose code is unknown. */
    digest variant;
    digest revision;
} stored_verdict;

typedef struct {
    family_results *results;
    known_config *config; /* Of the verdicts that are being gathered. */
    ARRAY(stored_verdict) verdicts;
    ARRAY(failure_history) failures;
} verdict_reader;

/* *result is NULL for a configuration that the family does not list. */
static bool know_key(family_results *results, const char *key, known_config **result, error *err) {
    size_t length = strlen(key);
    *result = map_get(&results->by_key, key, length);
    if (*result || map_has(&results->by_key, key, length)) {
        return true;
    }
    config parsed;
    TRY(!key_to_config(results->family, key, &parsed) || (*result = family_results_know(results, &parsed, err)));
    return map_put(&results->by_key, key, length, *result, err);
}

/* What was only ever wrong here needs no history: it is barred wherever it has not passed. */
static bool end_config(verdict_reader *reader, error *err) {
    size_t count = reader->verdicts.count;
    size_t passes = 0;
    size_t wrongs = 0;
    for (size_t i = 0; i < count; i++) {
        passes += reader->verdicts.items[i].passed;
        wrongs += reader->verdicts.items[i].was_wrong && !reader->verdicts.items[i].is_foreign;
    }
    reader->verdicts.count = 0;
    if (wrongs > 0) {
        reader->config->wrongs_are_known = false;
    }
    if (passes == count || wrongs == count) {
        return true;
    }

    stored_verdict *kept = arena_new(&reader->results->arena, stored_verdict, count, err);
    TRY(kept);
    memcpy(kept, reader->verdicts.items, count * sizeof *kept);
    return array_push(&reader->failures, ((failure_history){reader->config, FAILURE_UNJUDGED, kept, count}), err);
}

static bool read_verdict(verdict_reader *reader, const rows *rows, error *err) {
    known_config *config = NULL;
    TRY(know_key(reader->results, row_string(rows, 0), &config, err));
    if (!config) {
        return true;
    }
    TRY(config == reader->config || end_config(reader, err));
    reader->config = config;
    stored_verdict read = {row_integer(rows, 1),  row_int(rows, 2) != 0, row_int(rows, 3) != 0,
                           row_int(rows, 4) != 0, row_digest(rows, 5),   row_digest(rows, 6)};
    return array_push(&reader->verdicts, read, err);
}

static bool keep_failures(verdict_reader *reader, problem_results *problem, error *err) {
    TRY(end_config(reader, err));
    if (reader->failures.count == 0) {
        return true;
    }
    TRY(problem->failures = arena_new(&reader->results->arena, failure_history, reader->failures.count, err));
    problem->failure_count = reader->failures.count;
    memcpy(problem->failures, reader->failures.items, reader->failures.count * sizeof(failure_history));
    return true;
}

bool failure_results_read(family_results *results, store *store, problem_results *problem, error *err) {
    verdict_reader reader = {.results = results};
    rows rows = sql_rows(store,
                         SQL("SELECT config, at, outcome = 'ok', outcome IN ('wrong', 'crashed'), environment = '', "
                             "variant, digest FROM verdicts CROSS JOIN runs ON runs.id = run_id "
                             "CROSS JOIN revisions ON revisions.id = revision_id WHERE problem_id = ? ORDER BY config",
                             value_int(problem->id)),
                         err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        ok = read_verdict(&reader, &rows, err);
    }
    ok = rows_close(&rows) && ok && keep_failures(&reader, problem, err);
    free(reader.verdicts.items);
    free(reader.failures.items);
    return ok;
}

static failure_state judge(const family_results *results, const problem_results *stored,
                           const failure_history *failure) {
    for (size_t i = 0; i < stored->winner_count; i++) {
        if (stored->winners[i].config == failure->config && stored->winners[i].is_same_code) {
            return FAILURE_PASSED_SINCE; /* A winner that is failing was never read. */
        }
    }

    problem problem = {.family = results->family, .gpu = results->gpus.items[stored->model]};
    memcpy(problem.shape.values, stored->shape, results->family->dimension_count * sizeof *stored->shape);
    int64_t passed_at = -1;
    int64_t failed_at = -1;
    for (size_t i = 0; i < failure->verdict_count; i++) {
        const stored_verdict *verdict = &failure->verdicts[i];
        int64_t *last = verdict->passed ? &passed_at : &failed_at;
        if (verdict->is_foreign ||
            variant_holds(&problem, &failure->config->config, &verdict->revision, &verdict->variant)) {
            *last = MAX(*last, verdict->at);
        }
    }
    return failed_at < 0 ? FAILURE_OF_OTHER_CODE : passed_at > failed_at ? FAILURE_PASSED_SINCE : FAILURE_STANDS;
}

failure_state failure_results_judge(const family_results *results, const problem_results *problem,
                                    failure_history *failure) {
    if (failure->state == FAILURE_UNJUDGED) {
        failure->state = judge(results, problem, failure);
    }
    return failure->state;
}

#define FROM_WRONG_VERDICTS "FROM verdicts INDEXED BY wrong_verdicts "
#define WHERE_WRONG                                                                                                    \
    "WHERE verdicts.family_id = (SELECT id FROM families WHERE name = ?1) AND outcome IN ('wrong', 'crashed') "

static bool find_wrongs_of(const family *family, store *store, const char *key, known_config *config, error *err) {
    rows rows = sql_rows(store,
                         SQL("SELECT gpus.name, sm_count, compute_capability, shared_memory_limit, shape, digest, "
                             "variant " FROM_WRONG_VERDICTS "CROSS JOIN runs ON runs.id = run_id "
                             "CROSS JOIN revisions ON revisions.id = revision_id "
                             "CROSS JOIN problems ON problems.id = problem_id "
                             "CROSS JOIN gpus ON gpus.id = problems.gpu_id " WHERE_WRONG
                             "AND config = ?2 AND runs.environment != ''",
                             value_string(family->name), value_string(key)),
                         err);
    while (!config->was_wrong && rows_next(&rows)) {
        problem problem = {.family = family, .gpu = row_gpu(&rows, 0)};
        digest revision = row_digest(&rows, 5);
        digest variant = row_digest(&rows, 6);
        config->was_wrong = key_to_shape(family, row_string(&rows, 4), &problem.shape) &&
                            variant_holds(&problem, &config->config, &revision, &variant);
        config->was_wrong_earlier |= !config->was_wrong;
    }
    return rows_close(&rows);
}

/* Each revision may spell a configuration in its own way, so this steps through the index from spelling to spelling. */
static bool scan_wrongs(family_results *results, store *store, error *err) {
    rows rows =
        sql_rows(store,
                 SQL("WITH spellings(spelling) AS (SELECT '' UNION ALL SELECT (SELECT min(config) " FROM_WRONG_VERDICTS
                         WHERE_WRONG "AND config > spelling) FROM spellings "
                     "WHERE spelling IS NOT NULL) SELECT spelling FROM spellings WHERE spelling != ''",
                     value_string(results->family->name)),
                 err);
    bool ok = true;
    while (ok && rows_next(&rows)) {
        const char *key = row_string(&rows, 0);
        known_config *config = NULL;
        ok = know_key(results, key, &config, err);
        if (ok && config && config->json && !config->wrongs_are_known) {
            ok = find_wrongs_of(results->family, store, key, config, err);
        }
    }
    return rows_close(&rows) && ok;
}

bool failure_results_find_wrongs(family_results *results, store *store, error *err) {
    bool all_known = true;
    for (size_t i = 0; i < results->choices.count; i++) {
        all_known &= results->choices.items[i]->wrongs_are_known;
    }
    TRY(all_known || scan_wrongs(results, store, err));
    for (size_t i = 0; i < results->choices.count; i++) {
        results->choices.items[i]->wrongs_are_known = true;
    }
    return true;
}
