#include <string.h>

#include "db/store/pruning.h"
#include "db/store/reports.h"
#include "db/store/timestamp.h"
#include "tests/db/fixture.h"

static pruning prune_before(int64_t moment) {
    error err;
    pruning dropped;
    store *store = store_open(NULL, STORE_WRITE, &err);
    assert_ok(store && store_prune(store, moment, &dropped, &err), err);
    store_close(store);
    return dropped;
}

static void add_long_logs(const run *run, int count) {
    trial failed = fixture_trial(run, "n=1024", "VECTOR=4", OUTCOME_COMPILE_ERROR, 0);
    memset(failed.detail, 'x', sizeof failed.detail - 1);
    error err;
    bool ok = store_begin(run->store, STORE_WRITE, &err);
    for (int i = 0; ok && i < count; i++) {
        ok = trials_add(run, &failed, &err);
    }
    assert_ok(store_end(run->store, ok, &err), err);
}

static void old_trials_go_and_the_file_shrinks_but_every_decision_stays(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    run old = fixture_begin(NULL, tile, H100);
    fixture_win(&old, "n=1024", "BLOCK=64", 30);
    fixture_win(&old, "n=1024", "BLOCK=128", 20);
    add_long_logs(&old, 300);
    fixture_end(&old);
    run idle = fixture_begin(NULL, tile, H100);
    fixture_end(&idle);

    int64_t between = timestamp_now();
    fixture_tune(NULL, tile, H100, "n=2048", "BLOCK=256", 40);
    const char *winners_and_failures = fixture_export(NULL, "jsonl", false);

    pruning dropped = prune_before(between);
    assert_int_equal(dropped.trials, 302);
    assert_true(dropped.bytes_after < dropped.bytes_before / 4);
    assert_string_equal(fixture_export(NULL, "jsonl", false), winners_and_failures);
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM decisions"), "3");
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), "1");
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM runs"), "2");
    family_free(tile);
}

static void what_is_going_on_and_the_last_report_stay(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    run going_on = fixture_begin(NULL, tile, H100);
    add_long_logs(&going_on, 1);
    fixture_sql(NULL, "INSERT INTO jobs (request, state, created_at, finished_at) "
                      "VALUES ('{}', 'running', 1, NULL), ('{}', 'done', 1, 2) RETURNING id");

    json_t *body = json_object();
    bool added = false;
    error err;
    assert_ok(reports_add(going_on.store, body, 1, &added, &err) && reports_add(going_on.store, body, 2, &added, &err),
              err);
    json_decref(body);

    pruning dropped = prune_before(INT64_MAX);
    assert_true(dropped.trials == 0 && dropped.jobs == 1 && dropped.reports == 1);
    assert_string_equal(fixture_sql(NULL, "SELECT at FROM reports"), "2");
    fixture_win(&going_on, "n=1024", "BLOCK=64", 30);
    fixture_end(&going_on);
    family_free(tile);
}

static void a_profile_is_kept_where_it_won_and_where_it_was_last_seen(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    run nights = fixture_begin(NULL, tile, H100);
    trial same = fixture_trial(&nights, "n=1024", "BLOCK=64", OUTCOME_OK, 30);
    for (int night = 0; night < 4; night++) {
        fixture_decide(&nights, night == 0 ? DECISION_WON : DECISION_RETIMED, &same);
    }
    fixture_end(&nights);
    fixture_sql(NULL, "UPDATE decisions SET profile = '{}'; SELECT 1");

    prune_before(INT64_MAX);
    assert_string_equal(fixture_sql(NULL, "SELECT group_concat(coalesce(profile, '-')) FROM decisions"), "{},-,-,{}");
    family_free(tile);
}

static void what_was_just_imported_stays_however_old_it_is(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *tile = fixture_tile(folder);
    const char *elsewhere = test_format("%s/elsewhere.db", folder);
    fixture_tune(elsewhere, tile, H100, "n=8", "", 1);
    fixture_sql(elsewhere,
                "UPDATE trials SET at = 1; INSERT INTO reports (uid, body, at) VALUES (1, '{}', 1), (2, '{}', 2)");
    fixture_import(NULL, fixture_export(elsewhere, "jsonl", true));

    pruning dropped = prune_before(timestamp_now() - INT64_C(60000000));
    assert_true(dropped.trials == 0 && dropped.reports == 0);
    dropped = prune_before(timestamp_now() + 1);
    assert_true(dropped.trials == 1 && dropped.reports == 1);
    family_free(tile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_trials_go_and_the_file_shrinks_but_every_decision_stays),
        cmocka_unit_test(what_was_just_imported_stays_however_old_it_is),
        cmocka_unit_test(what_is_going_on_and_the_last_report_stay),
        cmocka_unit_test(a_profile_is_kept_where_it_won_and_where_it_was_last_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
