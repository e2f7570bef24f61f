#include <string.h>

#include "db/import/import.h"
#include "db/store/history.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tests/db/fixture.h"

typedef struct {
    const char *folder;
    family *tile;
    run run;
    problem problem;
} test_state;

/* At n = 1024, BLOCK=64 won, then 128, then 256. */
static int set_up(void **state) {
    static test_state made;
    made.folder = test_folder();
    made.tile = fixture_tile(made.folder);
    made.run = fixture_begin(NULL, made.tile, H100);
    made.problem = (problem){.family = made.tile, .gpu = H100.gpu};
    fixture_win(&made.run, "n=1024", "BLOCK=64", 30);
    fixture_win(&made.run, "n=1024", "BLOCK=128", 20);
    fixture_win(&made.run, "n=1024", "BLOCK=256", 10);

    error err;
    *state = &made;
    return !shape_parse(made.tile, "n=1024", &made.problem.shape, &err);
}

static int tear_down(void **state) {
    test_state *test = *state;
    fixture_end(&test->run);
    family_free(test->tile);
    return 0;
}

static const char *best(void) {
    return fixture_best(NULL, "tile", H100_NAME, "n=1024");
}

static const char *roll_back(const test_state *test) {
    error err;
    return history_roll_back(test->run.store, &test->problem, L2_COLD, INTERCONNECT_NONE, &err)
               ? best()
               : test_format("%s", err.message);
}

static const char *pin(const test_state *test, const char *typed) {
    config wanted;
    error err;
    assert_ok(config_parse(test->tile, typed, &wanted, &err), err);
    return history_pin(test->run.store, &test->problem, L2_COLD, INTERCONNECT_NONE, &wanted, &err)
               ? best()
               : test_format("%s", err.message);
}

static double time_before(const test_state *test, environment card, int64_t moment) {
    timing found;
    error err;
    assert_ok(history_time_on_card(test->run.store, &test->problem, L2_COLD, &card, moment, &found, &err), err);
    return found.time_us;
}

static void each_rollback_goes_further_back(void **state) {
    assert_contains(roll_back(*state), "`BLOCK`:128");
    assert_contains(roll_back(*state), "`BLOCK`:64");
    assert_contains(roll_back(*state), "no earlier winner");
    assert_contains(best(), "`pinned`:true");
    assert_string_equal(fixture_sql(NULL, "SELECT group_concat(kind) FROM (SELECT kind FROM decisions ORDER BY at)"),
                        "won,won,won,pinned,pinned");
}

static void a_rollback_passes_over_what_has_failed_since(void **state) {
    const test_state *test = *state;
    fixture_fail(&test->run, "n=1024", "BLOCK=128");
    assert_contains(roll_back(test), "`BLOCK`:64");
}

static void only_what_has_passed_here_can_be_pinned(void **state) {
    const test_state *test = *state;
    fixture_fail(&test->run, "n=1024", "BLOCK=128");
    assert_contains(pin(test, "BLOCK=128"), "on record as failing");
    assert_contains(pin(test, "VECTOR=4"), "never been measured");
    assert_contains(best(), "`BLOCK`:256");

    error err;
    assert_false(history_unpin(test->run.store, &test->problem, L2_COLD, INTERCONNECT_NONE, &err));
    assert_string_equal(err.message, "nothing is pinned");

    trial loser = fixture_trial(&test->run, "n=1024", "VECTOR=4", OUTCOME_OK, 50);
    assert_ok(trials_add(&test->run, &loser, &err), err);
    assert_contains(pin(test, "VECTOR=4"), "`VECTOR`:4");
    assert_contains(best(), "`verified`:true");
}

static void import_into(store *store, const char *lines) {
    FILE *in = fmemopen((char *)lines, strlen(lines), "r");
    import_summary summary = {0};
    error err;
    assert_ok(import_read(store, in, "export", &summary, &err), err);
    fclose(in);
}

static void a_late_timing_from_another_host_does_not_undo_an_unpinning(void **state) {
    const test_state *test = *state;
    pin(test, "BLOCK=64");
    const char *elsewhere = test_format("%s/elsewhere.db", test->folder);
    run other = fixture_begin(elsewhere, test->tile, H100);
    import_into(other.store, fixture_export(NULL, "jsonl", true));

    error err;
    assert_ok(history_unpin(test->run.store, &test->problem, L2_COLD, INTERCONNECT_NONE, &err), err);
    trial again = fixture_trial(&other, "n=1024", "BLOCK=64", OUTCOME_OK, 29);
    fixture_decide(&other, DECISION_RETIMED, &again);
    import_into(test->run.store, fixture_export(elsewhere, "jsonl", true));
    assert_lacks(best(), "`pinned`:true");
    fixture_end(&other);
}

static void a_failing_winner_that_was_unpinned_still_fails_after_an_import(void **state) {
    const test_state *test = *state;
    pin(test, "BLOCK=64");
    fixture_fail(&test->run, "n=1024", "BLOCK=64");
    error err;
    assert_ok(history_unpin(test->run.store, &test->problem, L2_COLD, INTERCONNECT_NONE, &err), err);

    const char *server = test_format("%s/server.db", test->folder);
    fixture_import(server, fixture_export(NULL, "jsonl", false));
    assert_contains(fixture_best(server, "tile", H100_NAME, "n=1024"), "`match`:`default`");
}

static void a_cards_past_is_its_own_last_undisturbed_time(void **state) {
    const test_state *test = *state;
    trial throttled = fixture_trial(&test->run, "n=1024", "BLOCK=256", OUTCOME_OK, 99);
    throttled.timing.disturbed = true;
    fixture_decide(&test->run, DECISION_RETIMED, &throttled);
    assert_true(time_before(test, H100, INT64_MAX) == 10);
    assert_true(time_before(test, H100, 1) == 0);

    family *edited = fixture_tile_with(test->folder, "// second", "");
    fixture_tune(NULL, edited, H100, "n=1024", "BLOCK=64", 3);
    family_free(edited);
    assert_true(time_before(test, H100, INT64_MAX) == 10);

    environment sibling = H100;
    environment with_events = H100;
    string_copy(sibling.uuid, sizeof sibling.uuid, "GPU-sibling");
    with_events.method = TIMING_EVENTS;
    assert_true(time_before(test, sibling, INT64_MAX) == 0);
    assert_true(time_before(test, with_events, INT64_MAX) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_rollback_goes_further_back, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_rollback_passes_over_what_has_failed_since, set_up, tear_down),
        cmocka_unit_test_setup_teardown(only_what_has_passed_here_can_be_pinned, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_late_timing_from_another_host_does_not_undo_an_unpinning, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_failing_winner_that_was_unpinned_still_fails_after_an_import, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_cards_past_is_its_own_last_undisturbed_time, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
