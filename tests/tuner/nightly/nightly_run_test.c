/* Whole nights on one host, through the real binary. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/tuner/nightly/fixture.h"

#define ONE_SHAPE "[{`n`: 1000}]"
#define TWO_SHAPES "[{`n`: 1000}, {`n`: 2000}]"

static const char *best_at(workspace local, const char *shape) {
    return assert_exit(run_tuner("best", local.folder, "--shape", shape, "--gpu", "Test Driver GPU"), 0).out;
}

static void the_first_night_tunes_and_the_second_is_quiet(void **state) {
    (void)state;
    workspace local = workspace_create(TWO_SHAPES, "");
    assert_string_equal(run_nightly(0, local.plan), "1000 improved untuned US=120; 2000 improved untuned US=220; ");

    const char *markdown = test_format("%s/reports/last.md", local.folder);
    const char *json = test_format("%s/reports/last.json", local.folder);
    const char *text = assert_exit(run_tuner("nightly", local.plan, "-o", markdown, "-o", json), 0).out;
    assert_contains(text, "no alarm\n\n0 failed, 0 regressed, 0 improved, 2 unchanged, 0 skipped");
    assert_contains(test_read(markdown),
                    "| negate | n=2000,type=float | Test Driver GPU | 221.00 | 221.00 | +0.0% | 0 |");
    assert_string_equal(summarize_report(test_read(json)),
                        "1000 unchanged current US=120; 2000 unchanged current US=220; ");

    assert_string_equal(assert_exit(run_tuner("report"), 0).out, text);
    assert_contains(assert_exit(run_tuner("report", "--back", "1"), 0).out, "2 improved");
    assert_contains(assert_exit(run_tuner("report", "--back", "2"), 1).err, "has 2 reports");
}

/* Once stored, it is covered without being named. */
static void a_range_is_one_item_of_a_night(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    const char *plan = test_write(local.folder, "ranges.json",
                                  test_json("{`families`: [{`family`: `.`, `ranges`: [`n=1000..3000:1000`]}]}"));
    const char *report = assert_exit(run_tuner("nightly", plan), 0).out;
    assert_contains(report, "1 improved, 0 unchanged");
    assert_contains(report, "at n=1000..3000:1000: 3 configurations win at 3 shapes");
    assert_contains(best_at(local, "n=3000"), "US=320");
    assert_string_equal(run_nightly(0, local.plan), "1000 unchanged current US=120; 0 unchanged range US=0; "
                                                    "2000 unchanged current US=220; 3000 unchanged current US=320; ");
}

static void a_range_that_slows_raises_the_alarm_once_for_each_configuration(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    const char *plan = test_write(local.folder, "ranges.json",
                                  test_json("{`families`: [{`family`: `.`, `ranges`: [`n=1000..1500:500`]}]}"));
    assert_contains(assert_exit(run_tuner("nightly", plan), 0).out, "1 configuration wins at 2 shapes");
    setenv("TEST_DRIVER_SLOWED", "0:20", true);
    assert_contains(assert_exit(run_tuner("nightly", plan), 1).err, "1 regressed, 0 failed");
    assert_exit(run_tuner("nightly", plan), 0);
}

static void without_a_plan_every_installed_family_is_covered(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    assert_int_equal(symlink(local.folder, test_format("%s/negate", local.folder)), 0);
    setenv("TUNER_PATH", local.folder, true);
    const char *report = assert_exit(run_tuner("nightly", "--budget", "1ms"), 1).out;
    unsetenv("TUNER_PATH");

    assert_contains(report, "\nnegate ");
    assert_contains(report, "\nscan ");
    assert_contains(report, "the budget ran out");
    assert_contains(report, "no shape was finished");
}

static void a_card_that_slows_past_the_threshold_raises_the_alarm_once(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    run_nightly(0, local.plan);

    setenv("TEST_DRIVER_SLOWED", "0:2", true);
    assert_string_equal(run_nightly(0, local.plan), "1000 unchanged current US=120; ");
    setenv("TEST_DRIVER_SLOWED", "0:8", true);
    assert_string_equal(run_nightly(0, local.plan, "--threshold=10%"), "1000 unchanged current US=120; ");

    setenv("TEST_DRIVER_SLOWED", "0:13", true);
    process_result alarm = assert_exit(run_tuner("nightly", local.plan), 1);
    assert_contains(alarm.out, "ALARM");
    assert_contains(alarm.out, "130.60  136.60   +4.6%");
    assert_contains(alarm.err, "1 regressed, 0 failed");
    assert_string_equal(run_nightly(0, local.plan), "1000 unchanged current US=120; ");
}

static void another_card_of_the_model_is_not_held_to_the_first_ones_time(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    run_nightly(0, local.plan);

    setenv("TEST_DRIVER_HOST", "slower", true);
    setenv("TEST_DRIVER_SLOWED", "0:20", true);
    assert_string_equal(run_nightly(0, local.plan), "1000 unchanged current US=120; ");
}

static void every_card_works_and_each_is_compared_with_itself(void **state) {
    (void)state;
    workspace local = workspace_create(TWO_SHAPES, "");
    setenv("TEST_DRIVER_CARDS", "2", true);
    run_nightly(0, local.plan);
    assert_string_equal(fixture_sql(NULL, "SELECT count(DISTINCT card_uuid) FROM decision_details"), "2");

    setenv("TEST_DRIVER_SLOWED", "1:10", true);
    assert_string_equal(run_nightly(1, local.plan), "1000 unchanged current US=120; 2000 regressed current US=220; ");
}

static void the_work_of_a_card_that_drops_out_goes_to_the_others(void **state) {
    (void)state;
    workspace local = workspace_create(TWO_SHAPES, "");
    setenv("TEST_DRIVER_CARDS", "2", true);
    run_nightly(0, local.plan);

    setenv("TEST_DRIVER_BROKEN", "0", true);
    const char *report = assert_exit(run_tuner("nightly", local.plan), 1).out;
    assert_contains(report, "0 failed, 0 regressed, 0 improved, 2 unchanged, 0 skipped");
    assert_contains(report, "Troubles\n- GPU 0 (GPU-");
}

static void stale_winners_come_first_then_missed_shapes_then_the_rest(void **state) {
    (void)state;
    workspace local = workspace_create("[{`n`: 1000}, {`n`: 2000}, {`n`: 3000}]", "");
    assert_exit(run_tuner("tune", local.folder, "--shape", "n=4000"), 0);
    setenv("TEST_DRIVER_VERSION", "2.0-test", true);
    assert_exit(run_tuner("tune", local.folder, "--shape", "n=1000"), 0);

    served server = serve(NULL);
    const int asked[] = {5000, 6000, 6000, 99000};
    for (size_t i = 0; i < COUNT_OF(asked); i++) {
        http_get(server, test_format("/v1/best/negate?n=%d", asked[i]));
    }
    served_stop(server);

    process_result result = assert_exit(run_tuner("nightly", local.plan, "--json"), 0);
    const char *rest = result.err;
    const int order[] = {4000, 6000, 5000, 2000, 3000, 1000};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        assert_contains(rest, test_format("n=%d,", order[i]));
        rest = strstr(rest, test_format("n=%d,", order[i]));
    }
    assert_contains(summarize_report(result.out), "4000 unchanged stale US=420; 6000 improved missed US=620; ");
    assert_contains(summarize_report(result.out), "99000 skipped missed");
    assert_lacks(best_at(local, "n=4000"), "stale");
    assert_contains(best_at(local, "n=6000"), "exact");
}

static void a_new_value_is_found_by_deeper_search(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    run_nightly(0, local.plan);
    workspace_change(local, ONE_SHAPE, "[150, 120, 100]", "");
    assert_string_equal(run_nightly(0, local.plan), "1000 improved current US=100; ");
}

static void only_a_shape_without_a_valid_winner_has_failed(void **state) {
    (void)state;
    workspace local = workspace_create(TWO_SHAPES, "");
    const char faulty[] = ", `parameters`: {`FAULT`: [`none`, `far_off`], `US`: [20]}, `constraints`: [`%s`]";
    workspace_change(local, TWO_SHAPES, NULL, test_format(faulty, "True"));
    assert_string_equal(run_nightly(0, local.plan), "1000 improved untuned US=20; 2000 improved untuned US=20; ");

    workspace_change(local, TWO_SHAPES, NULL, test_format(faulty, "n == 1000 or FAULT != 'none'"));
    process_result result = assert_exit(run_tuner("nightly", local.plan), 1);
    assert_contains(result.out, "1 failed, 0 regressed, 0 improved, 1 unchanged");
    assert_contains(result.out, "n=2000,type=float: no configuration passed; the first to fail: wrong: y[77] is 500");
}

static void a_family_that_is_broken_fails_with_the_cause(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    run_nightly(0, local.plan);
    test_write(local.folder, "faults.cu", "#error not today\n");

    const char *report = assert_exit(run_tuner("nightly", local.plan), 1).out;
    assert_contains(report, "1 failed");
    assert_contains(report, "not today");
}

static void a_kernel_that_never_returns_does_not_outlast_the_budget(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    run_nightly(0, local.plan);
    hold_kernels(local, 120);
    assert_string_equal(run_nightly(1, local.plan, "--budget=2s", "--timeout=24h"), "1000 skipped current US=120; ");
}

static void a_space_too_large_to_finish_is_searched_until_the_budget_ends(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    run_nightly(0, local.plan);
    workspace_change(local, ONE_SHAPE, NULL,
                     ", `parameters`: {`FAULT`: [`none`], `US`: `[150, 120] + [200 + i for i in range(200)]`,"
                     " `A`: `[i for i in range(200)]`, `B`: `[i for i in range(200)]`}, `constraints`: []");

    /* How much fits in a budget is up to the machine. */
    const char *summary = "";
    for (int budget_s = 2; string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), "2"); budget_s *= 2) {
        assert_in_range(budget_s, 2, 64);
        summary =
            summarize_report(run_tuner("nightly", local.plan, "--json", test_format("--budget=%d", budget_s)).out);
    }
    assert_string_equal(summary, "1000 unchanged current US=120; ");
}

static void interrupt_and_resume(int signal_number, int status) {
    workspace local = workspace_create(TWO_SHAPES, "");
    run_nightly(0, local.plan);

    setenv("TEST_DRIVER_SLOWED", "0:10", true);
    const char *hold = hold_kernels(local, 220);
    process running = start_tuner("nightly", local.plan, "--timeout=1h");
    await_held(hold, 1);
    assert_contains(assert_exit(run_tuner("nightly", local.plan), 1).err, "another nightly run is going on");
    kill(running.pid, signal_number);
    unlink(hold);
    assert_exit(process_finish(running), status);

    process_result resumed = assert_exit(run_tuner("nightly", local.plan, "--json"), 1);
    assert_contains(resumed.err, "resuming the night");
    assert_lacks(resumed.err, "n=1000");
    assert_string_equal(summarize_report(resumed.out),
                        "1000 regressed current US=120; 2000 regressed current US=220; ");
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), "4");
    assert_lacks(assert_exit(run_tuner("nightly", local.plan), 0).err, "resuming");
}

static void a_night_resumes_after_a_kill_or_a_stop_with_its_results(void **state) {
    (void)state;
    interrupt_and_resume(SIGKILL, 128 + SIGKILL);
    interrupt_and_resume(SIGTERM, 1);
}

/* After a quiet night, one on a slower card that is killed between its two shapes. */
static workspace kill_a_slow_night(void) {
    workspace local = workspace_create(TWO_SHAPES, "");
    run_nightly(0, local.plan);

    setenv("TEST_DRIVER_SLOWED", "0:10", true);
    const char *hold = hold_kernels(local, 220);
    process running = start_tuner("nightly", local.plan, "--timeout=1h");
    await_held(hold, 1);
    kill(running.pid, SIGKILL);
    process_finish(running);
    unlink(hold);
    return local;
}

static void a_regression_that_was_never_reported_survives_a_change_of_plan(void **state) {
    (void)state;
    assert_contains(run_nightly(1, kill_a_slow_night().plan, "--budget=2h"), "1000 regressed");
}

static void a_night_is_not_resumed_on_a_new_database(void **state) {
    (void)state;
    workspace local = kill_a_slow_night();
    const char *old_state = test_format("--state=%s-nightly", getenv("TUNER_DB"));
    assert_string_equal(run_nightly(0, local.plan, old_state, "--db", test_format("%s/new.db", local.folder)),
                        "1000 improved untuned US=120; 2000 improved untuned US=220; ");
}

static void a_rollback_holds_through_a_night_and_raises_no_alarm(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    run_nightly(0, local.plan);
    workspace_change(local, ONE_SHAPE, "[150, 120, 100]", "");
    run_nightly(0, local.plan);

    assert_contains(assert_exit(run_tuner("rollback", "negate", "--shape", "n=1000"), 0).out, "US=120 (121.00 us)");
    assert_string_equal(run_nightly(0, local.plan), "1000 unchanged current US=120; ");
    assert_contains(best_at(local, "n=1000"), "pinned");

    assert_exit(run_tuner("pin", "negate", "--shape", "n=1000", "--config", "US=150", "--gpu", "test"), 0);
    assert_string_equal(run_nightly(0, local.plan), "1000 unchanged stale US=150; "); /* It had never won. */
    assert_exit(run_tuner("unpin", "negate", "--shape", "n=1000"), 0);
    assert_string_equal(run_nightly(0, local.plan), "1000 improved current US=100; ");

    const char *history = assert_exit(run_tuner("history", "negate", "--shape", "n=1000", "--limit", "2"), 0).out;
    assert_contains(history, "won        101.00  FAULT=none,US=100\n");
    assert_contains(history, "unpinned   151.00  FAULT=none,US=150\n");
}

static void pruning_leaves_the_next_night_its_winners_and_their_past(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    assert_contains(assert_exit(run_tuner("prune"), 0).err, "there is no database to prune at");
    assert_false(test_database_exists());
    assert_exit(run_tuner("prune", "--db", test_format("%s.db", local.plan)), 1);

    run_nightly(0, local.plan);
    assert_contains(assert_exit(run_tuner("prune"), 0).out, "Dropped 0 trials");
    assert_contains(assert_exit(run_tuner("prune", "--older-than", "1ms"), 0).out, "Dropped 2 trials");

    setenv("TEST_DRIVER_SLOWED", "0:10", true);
    assert_string_equal(run_nightly(1, local.plan), "1000 regressed current US=120; ");
}

static void mistakes_are_named_before_any_work(void **state) {
    (void)state;
    workspace local = workspace_create(ONE_SHAPE, "");
    assert_contains(assert_exit(run_tuner("nightly", local.plan, "--threshold=much"), 2).err, "takes a percentage");
    assert_contains(assert_exit(run_tuner("nightly", local.plan, "--slurm"), 2).err, "needs --server");
    assert_contains(assert_exit(run_tuner("nightly", local.plan, "-o", local.folder), 2).err, "needs a file's name");
    assert_contains(assert_exit(run_tuner("pin", "sum", "--shape", "n=1"), 1).err, "no such file");

    setenv("TEST_DRIVER_GPU", "", true);
    assert_contains(assert_exit(run_tuner("nightly", local.plan), 1).err, "no GPU was found");
    assert_int_equal(count_files(test_format("%s/tuner.db*", local.folder)), 0);
}

static void a_plan_with_ranks_shares_the_cards_with_single_shapes(void **state) {
    (void)state;
    workspace local = workspace_create(TWO_SHAPES, "");
    assert_exit(run_program("cp", "-rL", "examples/rank_sum", local.folder), 0);
    test_write(
        local.folder, "plan.json",
        test_json("{`families`: [`.`, {`family`: `rank_sum`, `ranks`: 2, `shapes`: [`n=64`, {`n`: 128}]},"
                  " {`family`: `rank_sum`, `ranks`: 3, `shapes`: [`n=64`]}, {`family`: `rank_sum`, `ranks`: 4}]}"));
    setenv("TEST_DRIVER_CARDS", "3", true);
    const char *report = assert_exit(run_tuner("nightly", local.plan), 0).out;
    assert_contains(report, "0 failed, 0 regressed, 5 improved, 0 unchanged, 2 skipped");
    assert_contains(report, "n=3072,world=4 and the next 1: this host has no 4 neighbouring GPUs");
    const char *answer = assert_exit(run_tuner("best", "rank_sum", "--shape=n=64,world=3", "--json"), 0).out;
    assert_contains(answer, "\"exact\"");
    assert_contains(answer, "\"nvlink\"");

    assert_contains(assert_exit(run_tuner("nightly", local.plan), 0).out, "0 improved, 5 unchanged, 2 skipped");
}

/* The plan does not list the shape, and the second winner is pinned, so nothing else would bring them up. */
static void a_winner_from_before_the_present_checks_is_put_through_them(void **state) {
    (void)state;
    workspace local = workspace_create(TWO_SHAPES, "");
    run_nightly(0, local.plan);
    assert_exit(run_tuner("pin", "negate", "--shape=n=2000"), 0);
    fixture_sql(NULL, "UPDATE decisions SET evidence = NULL");

    test_write(local.folder, "plan.json", test_json("{`families`: [{`family`: `.`, `shapes`: []}]}"));
    assert_string_equal(run_nightly(0, local.plan), "1000 unchanged stale US=120; 2000 unchanged stale US=220; ");
    assert_string_equal(fixture_sql(NULL, "SELECT count(evidence) FROM winners JOIN decisions ON id = decision_id"),
                        "2");
    assert_string_equal(run_nightly(0, local.plan), "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_night_tunes_and_the_second_is_quiet),
        cmocka_unit_test(a_range_is_one_item_of_a_night),
        cmocka_unit_test(a_range_that_slows_raises_the_alarm_once_for_each_configuration),
        cmocka_unit_test(without_a_plan_every_installed_family_is_covered),
        cmocka_unit_test(a_card_that_slows_past_the_threshold_raises_the_alarm_once),
        cmocka_unit_test(another_card_of_the_model_is_not_held_to_the_first_ones_time),
        cmocka_unit_test(every_card_works_and_each_is_compared_with_itself),
        cmocka_unit_test(the_work_of_a_card_that_drops_out_goes_to_the_others),
        cmocka_unit_test(stale_winners_come_first_then_missed_shapes_then_the_rest),
        cmocka_unit_test(a_new_value_is_found_by_deeper_search),
        cmocka_unit_test(only_a_shape_without_a_valid_winner_has_failed),
        cmocka_unit_test(a_family_that_is_broken_fails_with_the_cause),
        cmocka_unit_test(a_kernel_that_never_returns_does_not_outlast_the_budget),
        cmocka_unit_test(a_space_too_large_to_finish_is_searched_until_the_budget_ends),
        cmocka_unit_test(a_night_resumes_after_a_kill_or_a_stop_with_its_results),
        cmocka_unit_test(a_regression_that_was_never_reported_survives_a_change_of_plan),
        cmocka_unit_test(a_night_is_not_resumed_on_a_new_database),
        cmocka_unit_test(a_rollback_holds_through_a_night_and_raises_no_alarm),
        cmocka_unit_test(pruning_leaves_the_next_night_its_winners_and_their_past),
        cmocka_unit_test(mistakes_are_named_before_any_work),
        cmocka_unit_test(a_plan_with_ranks_shares_the_cards_with_single_shapes),
        cmocka_unit_test(a_winner_from_before_the_present_checks_is_put_through_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
