/* From a database to the benchmark's table, with made-up times in place of the GPU's. */
#include "tools/benchmark/kernels/report.h"

#include <string.h>

#include "db/store/trials.h"
#include "db/store/winners.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "tests/support/testing.h"

static const environment card = {.gpu = {"Test GPU", 90, 132, 232448}, .nvrtc = "13.0", .driver = "580"};
static const peer_group peers = {.family = "sum", .peers = {{.name = "peer"}}};

/* The order in which benchmark_cases_load finds them. */
enum {
    FIRST_WINNER,
    SECOND_WINNER,
    DEFAULT,
    BEST_OVERALL
};

typedef struct {
    family *family;
    store *store;
    run run;
    benchmark_cases cases;
    text report;
} fixture;

static void add_trial(fixture *fixture, size_t shape_index, const char *typed_config, double time_us, bool wins) {
    error err;
    trial trial = {.shape = fixture->family->shapes[shape_index], .timing = {.time_us = time_us, .samples = 9}};
    assert_ok(config_parse(fixture->family, typed_config, &trial.config, &err), err);
    assert_ok(trials_add(&fixture->run, &trial, &err), err);
    assert_ok(!wins || winners_decide(&fixture->run, &(decision){.kind = DECISION_WON, .trial = &trial}, &err), err);
}

/* Two shapes, each with a winner that is poor at the other, and a configuration that is nearly best at both. */
static int set_up(void **state) {
    static fixture made;
    error err;
    test_folder();
    made = (fixture){0};
    assert_ok(made.family = catalog_load("sum", &err), err);
    assert_ok(made.store = store_open(NULL, STORE_WRITE, &err), err);
    assert_ok(run_begin(made.store, made.family, &card, "exhaustive", 0, &made.run, &err), err);

    add_trial(&made, 0, "BLOCK=128", 10, true);
    add_trial(&made, 0, "BLOCK=512", 11, false);
    add_trial(&made, 0, "QUADS=4", 20, false);
    add_trial(&made, 0, "QUADS=8", 10.5, false);
    add_trial(&made, 1, "BLOCK=128", 80, false);
    add_trial(&made, 1, "BLOCK=512", 44, false);
    add_trial(&made, 1, "QUADS=4", 40, true);
    assert_ok(benchmark_cases_load(made.store, made.family, &card.gpu, &made.cases, &err), err);
    made.cases.list.items[0].alone_us = 10;
    made.cases.list.items[1].alone_us = 40;
    *state = &made;
    return 0;
}

static int tear_down(void **state) {
    fixture *fixture = *state;
    text_free(&fixture->report);
    benchmark_cases_free(&fixture->cases);
    store_close(fixture->store);
    family_free(fixture->family);
    return 0;
}

static void time_config(fixture *fixture, size_t position, double first_us, double second_us) {
    fixture->cases.list.items[0].config_us[position] = first_us;
    fixture->cases.list.items[1].config_us[position] = second_us;
}

static const char *report(fixture *fixture) {
    fixture->cases.list.items[0].peer_us[0] = 20;
    fixture->cases.list.items[1].peer_us[0] = 320;
    text_truncate(&fixture->report, 0);
    report_append(&fixture->cases, &peers, &fixture->report);
    return text_string(&fixture->report);
}

static void ratios_and_means_follow_from_the_times(void **state) {
    fixture *fixture = *state;
    assert_int_equal(fixture->cases.config_count, BEST_OVERALL + 1);
    time_config(fixture, FIRST_WINNER, 10, 80);
    time_config(fixture, SECOND_WINNER, 20, 40);
    time_config(fixture, BEST_OVERALL, 11, 44);

    const char *printed = report(fixture);
    assert_contains(printed, "at 2 of its 12 shapes");
    assert_contains(printed, "320.0  8.000x");
    assert_contains(printed, "80.00  4.000x");
    assert_contains(printed, "gains 1.100x over the best single configuration, FINISH=mail,BLOCK=512");
    assert_contains(printed, "Of the 4 configurations compared, 3 ran at every shape");
    assert_lacks(printed, "NO");
}

static void weights_count_in_the_choice_and_in_the_mean(void **state) {
    fixture *fixture = *state;
    time_config(fixture, FIRST_WINNER, 10, 640);
    time_config(fixture, SECOND_WINNER, 80, 40);
    assert_int_equal(benchmark_cases_best_single(&fixture->cases), SECOND_WINNER);

    fixture->cases.list.items[0].weight = 3;
    assert_int_equal(benchmark_cases_best_single(&fixture->cases), FIRST_WINNER);
    assert_contains(report(fixture), "gains 2.000x");
}

static void a_shape_of_no_weight_runs_only_its_own_and_stays_out_of_the_mean(void **state) {
    fixture *fixture = *state;
    benchmark_case *items = fixture->cases.list.items;
    items[1].weight = 0;
    assert_true(benchmark_cases_compares(&fixture->cases, &items[0], BEST_OVERALL));
    assert_false(benchmark_cases_compares(&fixture->cases, &items[0], SECOND_WINNER));
    assert_false(benchmark_cases_compares(&fixture->cases, &items[1], FIRST_WINNER));
    assert_true(benchmark_cases_compares(&fixture->cases, &items[1], DEFAULT));

    time_config(fixture, FIRST_WINNER, 10, 0);
    time_config(fixture, SECOND_WINNER, 0, 40);
    time_config(fixture, DEFAULT, 15, 50);
    const char *printed = report(fixture);
    assert_contains(printed, "50.00  1.250x");
    assert_contains(strstr(printed, "geometric mean"), "20.00  2.000x");
    assert_contains(printed, "gains 1.000x");
}

static void a_time_that_left_the_stored_one_is_flagged(void **state) {
    fixture *fixture = *state;
    benchmark_case *items = fixture->cases.list.items;
    time_config(fixture, FIRST_WINNER, 11, 80);
    time_config(fixture, SECOND_WINNER, 20, 44);
    items[0].alone_us = 10.29;
    items[1].alone_us = 40.79;
    assert_lacks(report(fixture), "NO");

    items[0].alone_us = 9.69;
    assert_contains(report(fixture), "10.00  NO");
    items[1].alone_us = 40.81;
    assert_contains(report(fixture), "40.00  NO");
}

static void no_single_configuration_is_named_when_none_runs_everywhere(void **state) {
    fixture *fixture = *state;
    time_config(fixture, FIRST_WINNER, 10, 0);
    time_config(fixture, SECOND_WINNER, 0, 40);
    assert_contains(report(fixture), "None of the 4 configurations");
}

static void a_gpu_with_no_winners_is_told_to_tune(void **state) {
    fixture *fixture = *state;
    error err;
    benchmark_cases empty;
    assert_false(benchmark_cases_load(fixture->store, fixture->family, &(gpu_model){"Other GPU", 80, 108, 166912},
                                      &empty, &err));
    assert_contains(err.message, "run `tuner tune sum`");
    benchmark_cases_free(&empty);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(ratios_and_means_follow_from_the_times, set_up, tear_down),
        cmocka_unit_test_setup_teardown(weights_count_in_the_choice_and_in_the_mean, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_shape_of_no_weight_runs_only_its_own_and_stays_out_of_the_mean, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_time_that_left_the_stored_one_is_flagged, set_up, tear_down),
        cmocka_unit_test_setup_teardown(no_single_configuration_is_named_when_none_runs_everywhere, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_gpu_with_no_winners_is_told_to_tune, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
