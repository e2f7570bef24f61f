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
} scene;

/* At n = 1024, BLOCK=64 won, then 128, then 256. */
static int set_up(void **state) {
    static scene made;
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
    scene *scene = *state;
    fixture_end(&scene->run);
    family_free(scene->tile);
    return 0;
}

static const char *best(void) {
    return fixture_best(NULL, "tile", H100_NAME, "n=1024");
}

static const char *roll_back(const scene *scene) {
    error err;
    return history_roll_back(scene->run.store, &scene->problem, L2_COLD, INTERCONNECT_NONE, &err)
               ? best()
               : test_format("%s", err.message);
}

static const char *pin(const scene *scene, const char *typed) {
    config wanted;
    error err;
    assert_ok(config_parse(scene->tile, typed, &wanted, &err), err);
    return history_pin(scene->run.store, &scene->problem, L2_COLD, INTERCONNECT_NONE, &wanted, &err)
               ? best()
               : test_format("%s", err.message);
}

static double time_before(const scene *scene, environment card, int64_t moment) {
    timing found;
    error err;
    assert_ok(history_time_on_card(scene->run.store, &scene->problem, L2_COLD, &card, moment, &found, &err), err);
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
    const scene *scene = *state;
    fixture_fail(&scene->run, "n=1024", "BLOCK=128");
    assert_contains(roll_back(scene), "`BLOCK`:64");
}

static void only_what_has_passed_here_can_be_pinned(void **state) {
    const scene *scene = *state;
    fixture_fail(&scene->run, "n=1024", "BLOCK=128");
    assert_contains(pin(scene, "BLOCK=128"), "on record as failing");
    assert_contains(pin(scene, "VECTOR=4"), "never been measured");
    assert_contains(best(), "`BLOCK`:256");

    error err;
    assert_false(history_unpin(scene->run.store, &scene->problem, L2_COLD, INTERCONNECT_NONE, &err));
    assert_string_equal(err.message, "nothing is pinned");

    trial loser = fixture_trial(&scene->run, "n=1024", "VECTOR=4", OUTCOME_OK, 50);
    assert_ok(trials_add(&scene->run, &loser, &err), err);
    assert_contains(pin(scene, "VECTOR=4"), "`VECTOR`:4");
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
    const scene *scene = *state;
    pin(scene, "BLOCK=64");
    const char *elsewhere = test_format("%s/elsewhere.db", scene->folder);
    run other = fixture_begin(elsewhere, scene->tile, H100);
    import_into(other.store, fixture_export(NULL, "jsonl", true));

    error err;
    assert_ok(history_unpin(scene->run.store, &scene->problem, L2_COLD, INTERCONNECT_NONE, &err), err);
    trial again = fixture_trial(&other, "n=1024", "BLOCK=64", OUTCOME_OK, 29);
    fixture_decide(&other, DECISION_RETIMED, &again);
    import_into(scene->run.store, fixture_export(elsewhere, "jsonl", true));
    assert_lacks(best(), "`pinned`:true");
    fixture_end(&other);
}

static void a_failing_winner_that_was_unpinned_still_fails_after_an_import(void **state) {
    const scene *scene = *state;
    pin(scene, "BLOCK=64");
    fixture_fail(&scene->run, "n=1024", "BLOCK=64");
    error err;
    assert_ok(history_unpin(scene->run.store, &scene->problem, L2_COLD, INTERCONNECT_NONE, &err), err);

    const char *server = test_format("%s/server.db", scene->folder);
    fixture_import(server, fixture_export(NULL, "jsonl", false));
    assert_contains(fixture_best(server, "tile", H100_NAME, "n=1024"), "`match`:`default`");
}

static void a_cards_past_is_its_own_last_undisturbed_time(void **state) {
    const scene *scene = *state;
    trial throttled = fixture_trial(&scene->run, "n=1024", "BLOCK=256", OUTCOME_OK, 99);
    throttled.timing.disturbed = true;
    fixture_decide(&scene->run, DECISION_RETIMED, &throttled);
    assert_true(time_before(scene, H100, INT64_MAX) == 10);
    assert_true(time_before(scene, H100, 1) == 0);

    family *edited = fixture_tile_with(scene->folder, "// second", "");
    fixture_tune(NULL, edited, H100, "n=1024", "BLOCK=64", 3);
    family_free(edited);
    assert_true(time_before(scene, H100, INT64_MAX) == 10);

    environment sibling = H100;
    environment with_events = H100;
    string_copy(sibling.uuid, sizeof sibling.uuid, "GPU-sibling");
    with_events.method = TIMING_EVENTS;
    assert_true(time_before(scene, sibling, INT64_MAX) == 0);
    assert_true(time_before(scene, with_events, INT64_MAX) == 0);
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
