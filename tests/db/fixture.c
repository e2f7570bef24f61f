#include "tests/db/fixture.h"

#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "api/export/export.h"
#include "db/lookup/answer.h"
#include "db/store/cross_times.h"
#include "db/store/entities.h"
#include "db/store/revisions.h"
#include "kernels/manifest/manifest.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/plan/fingerprint.h"

environment fixture_environment(const char *name, int compute_capability, int sm_count) {
    environment result = {.gpu = gpu_typical(compute_capability), .nvrtc = "13.0", .driver = "580.1", .uuid = "GPU-1"};
    result.gpu.sm_count = sm_count;
    string_copy(result.gpu.name, sizeof result.gpu.name, name);
    return result;
}

family *fixture_tile_with(const char *folder, const char *source, const char *description) {
    test_write(folder, "tile/tile.cu", source);
    const char *path = test_write(
        folder, "tile/family.json",
        test_json(test_format(
            "{`format`: 1, `name`: `tile`, `description`: `%s`, `source`: `tile.cu`,"
            " `shape`: {`m`: {`default`: 1}, `n`: {`min`: 0}, `layout`: {`choices`: [`row`, `column`], `default`: "
            "`row`}},"
            " `parameters`: {`BLOCK`: [64, 128, 256], `VECTOR`: [1, 4], `SCALE`: [0.5, 1.0]},"
            " `constraints`: [`n %% VECTOR == 0`], `default`: {`BLOCK`: 128, `SCALE`: 1.0},"
            " `buffers`: {`y`: {`type`: `f32`, `count`: 1, `role`: `output`}},"
            " `steps`: [{`kernel`: `tile<VECTOR>`, `grid`: [1], `block`: [`BLOCK`], `args`: [`y`, {`f32`: `SCALE`}]}],"
            " `reference`: [{`kernel`: `tile<1>`, `grid`: [1], `block`: [1], `args`: [`y`, {`f32`: 1}]}],"
            " `work`: {`bytes`: `8.0 * m * n`}}",
            description)));
    error err;
    family *tile = manifest_examine(path, NULL, &err);
    assert_ok(tile, err);
    return tile;
}

family *fixture_tile(const char *folder) {
    return fixture_tile_with(folder, "// first", "A family to test on");
}

family *fixture_family(const char *name, const char *members) {
    error err;
    family *result = manifest_load_revision(
        test_json(test_format("{`manifest`: {`format`: 1, `name`: `%s`, %s}, `sources`: {}}", name, members)), &err);
    assert_ok(result, err);
    return result;
}

const char *fixture_database(void) {
    const char *path = getenv("TUNER_DB");
    assert_non_null(path);
    return test_format("%s", path);
}

run fixture_begin(const char *path, const family *family, environment environment) {
    error err;
    store *store = store_open(path, STORE_WRITE, &err);
    run result = {.family = family};
    assert_ok(store && run_begin(store, family, &environment, "random", UINT64_MAX, &result, &err), err);
    return result;
}

void fixture_end(const run *run) {
    error err;
    assert_ok(run_finish(run, &err), err);
    store_close(run->store);
}

static problem problem_of(const run *run, const shape *shape) {
    error err;
    problem result = {.family = run->family, .shape = *shape};
    assert_ok(entities_load_gpu(run->store, run->gpu_id, &result.gpu, &err), err);
    return result;
}

trial fixture_trial(const run *run, const char *shape, const char *config, outcome outcome, double time_us) {
    trial result = {.outcome = outcome, .registers = 32};
    if (outcome == OUTCOME_OK) {
        result.timing = (timing){time_us, time_us / 64, 20, false, 0};
    }

    error err;
    assert_ok(shape_parse(run->family, shape, &result.shape, &err) &&
                  config_parse(run->family, config, &result.config, &err),
              err);
    problem problem = problem_of(run, &result.shape);
    result.variant = digest_of(&result.config, sizeof result.config);
    assert_ok(run->family->steps.count == 0 || variant_fingerprint(&problem, &result.config, &result.variant, &err),
              err);
    return result;
}

void fixture_fail(const run *run, const char *shape, const char *config) {
    error err;
    trial crashed = fixture_trial(run, shape, config, OUTCOME_CRASHED, 0);
    assert_ok(trials_add(run, &crashed, &err), err);
}

void fixture_decide(const run *run, decision_kind kind, const trial *trial) {
    error err;
    problem problem = problem_of(run, &trial->shape);
    winner incumbent;
    assert_ok(winners_get_over(run->store, &problem, trial->l2, run->interconnect, &incumbent, &err), err);
    assert_ok(winners_decide(run, &(decision){.kind = kind, trial, incumbent.decision_id}, &err), err);
}

void fixture_win(const run *run, const char *shape, const char *config, double time_us) {
    error err;
    trial best = fixture_trial(run, shape, config, OUTCOME_OK, time_us);
    assert_ok(trials_add(run, &best, &err), err);
    fixture_decide(run, DECISION_WON, &best);
}

void fixture_win_checked(const run *run, const char *shape, const char *config, double time_us, evidence evidence) {
    error err;
    trial best = fixture_trial(run, shape, config, OUTCOME_OK, time_us);
    problem problem = problem_of(run, &best.shape);
    winner incumbent;
    evidence.checks_version = CHECKS_VERSION;
    assert_ok(winners_get_over(run->store, &problem, best.l2, run->interconnect, &incumbent, &err), err);
    decision won = {.kind = DECISION_WON, .trial = &best, .replaces = incumbent.decision_id, .evidence = &evidence};
    assert_ok(trials_add(run, &best, &err) && winners_decide(run, &won, &err), err);
}

void fixture_put_times(const run *run, const char *shape, const fixture_time *times) {
    cross_time listed[8];
    cross_row row = {.times.items = listed};
    for (const fixture_time *timed = times; timed->config; timed++) {
        trial made = fixture_trial(run, shape, timed->config, OUTCOME_OK, timed->time_us);
        row.shape = made.shape;
        listed[row.times.count++] = (cross_time){made.config, timed->time_us};
    }
    error err;
    assert_ok(cross_times_put(run, &row, &err), err);
}

void fixture_win_timed(const run *run, const char *shape, const fixture_time *times) {
    fixture_put_times(run, shape, times);
    fixture_win(run, shape, times->config, times->time_us);
}

void fixture_tune(const char *path, const family *family, environment environment, const char *shape,
                  const char *config, double time_us) {
    run run = fixture_begin(path, family, environment);
    fixture_win(&run, shape, config, time_us);
    fixture_end(&run);
}

char *fixture_backticks(const char *json) {
    char *copy = test_format("%s", json);
    for (char *at = copy; (at = strchr(at, '"'));) {
        *at = '`';
    }
    return copy;
}

const char *fixture_best(const char *path, const char *family_name, const char *gpu, const char *shape) {
    error err;
    gpu_list gpus = {0};
    store *store = store_open(path, STORE_READ_IF_ANY, &err);
    assert_ok(store && gpus_load(store, &gpus, &err), err);
    family_index *index = family_index_load(store, family_name, &gpus, &err);
    free(gpus.items);
    store_close(store);

    query query = {.gpu = {.name = gpu}};
    answer answer;
    text json = {0};
    if (index && shape_parse(index->family, shape, &query.shape, &err) && answer_find(index, &query, &answer, &err)) {
        answer_append_json(&answer, &json);
    }
    const char *result = fixture_backticks(json.data ? json.data : err.message);
    text_free(&json);
    family_index_free(index);
    return result;
}

const char *fixture_export(const char *path, const char *format, bool trials) {
    char *content = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&content, &size);
    error err;
    store *store = store_open(path, STORE_READ_IF_ANY, &err);
    assert_ok(store && export_write(store, &(export_request){.format = format, .trials = trials}, out, &err), err);
    store_close(store);
    fclose(out);

    const char *kept = test_format("%s", content);
    free(content);
    return kept;
}

import_summary fixture_import(const char *path, const char *content) {
    FILE *in = fmemopen((void *)content, strlen(content), "r");
    import_summary summary = {0};
    error err;
    store *store = store_open(path, STORE_WRITE, &err);
    assert_ok(store && import_read(store, in, "results.jsonl", &summary, &err), err);
    store_close(store);
    fclose(in);
    return summary;
}

void fixture_choose(const char *path, const char *family_name, const char *revision) {
    error err;
    store *store = store_open(path, STORE_WRITE, &err);
    assert_ok(store && revisions_choose(store, family_name, revision, &err), err);
    store_close(store);
}

static int keep_first(void *result, int count, char **values, char **names) {
    (void)names;
    const char **first = result;
    *first = *first || count == 0 ? *first : test_format("%s", values[0] ? values[0] : "NULL");
    return 0;
}

const char *fixture_sql(const char *path, const char *statements) {
    sqlite3 *database = NULL;
    const char *first = NULL;
    assert_int_equal(sqlite3_open(path ? path : fixture_database(), &database), SQLITE_OK);
    sqlite3_busy_timeout(database, 60000);
    if (sqlite3_exec(database, statements, keep_first, &first, NULL) != SQLITE_OK) {
        fail_msg("%s", sqlite3_errmsg(database));
    }
    sqlite3_close(database);
    return first ? first : "";
}
