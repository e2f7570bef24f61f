/* Runs in which circumstances could make the wrong variant win. On the test driver, which adds 1 us to every time. */
#include <stdlib.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"

#define THREE_TIMES "`parameters`: {`FAULT`: [`none`], `US`: [50, 20, 30]}"

/* The default has no scratch to speak of, and the others 40 MB each. */
#define LARGE_SCRATCH                                                                                                  \
    ", `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`}, `y`: {`type`: `f32`, `count`: `n`, `role`: "   \
    "`output`},"                                                                                                       \
    " `runs`: {`type`: `i32`, `count`: `1 if US == 50 else 10**7`, `role`: `scratch`, `zeroed`: true}}"

static const char *write_with(const char *members) {
    use_test_driver();
    return write_family(negate_manifest(test_format("{%s}", members)));
}

static const char *tune(const char *folder, int status) {
    return assert_exit(run_tuner("tune", folder, "--strategy", "exhaustive"), status).out;
}

static const char *best(const char *shape) {
    return assert_exit(run_tuner("best", "negate", "--shape", shape), 0).out;
}

/* It passes its trial and the final, and fails when it is loaded for its profile. SPARE=1 gives the same variant. */
static void a_variant_found_wrong_late_falls_with_its_twins(void **state) {
    (void)state;
    const char *folder = write_with("`parameters`: {`FAULT`: [`none`, `right_until_reloaded_twice`], `US`: [50, 20],"
                                    " `SPARE`: [0, 1]}, `constraints`: [`(FAULT == 'none') == (US == 50)`],"
                                    " `steps`: [{`kernel`: `negate<type>`, `grid`: `max(cdiv(n, 128), SPARE)`,"
                                    "   `block`: 128,"
                                    "   `args`: [`x`, `y`, {`i64`: `n`}, {`i32`: `fault`}, {`i64`: `US`}, `runs`]}]");
    assert_contains(tune(folder, 0), "2 ok, 2 wrong  FAULT=none");
    assert_trial(folder, "FAULT=right_until_reloaded_twice,US=20,SPARE=1", OUTCOME_WRONG, "y[77] is 500");
    assert_contains(best("n=1000"), "US=50");
}

static void finalists_that_do_not_fit_together_are_timed_in_groups(void **state) {
    (void)state;
    const char *folder = write_with("`parameters`: {`FAULT`: [`none`], `US`: [31, 30, 29]}" LARGE_SCRATCH);
    setenv("TEST_DRIVER_FREE_MB", "70", true);
    assert_contains(tune(folder, 0), "3 ok    FAULT=none,US=29\n");
}

static timing final_timing(const char *fault, const char *more) {
    const char *folder = write_with(test_format("`parameters`: {`FAULT`: [`%s`], `US`: [100]},"
                                                " `default`: {`FAULT`: `%s`, `US`: 100}%s",
                                                fault, fault, more));
    json_t *answer = run_tuner_json("tune", folder);
    const json_t *winner = json_object_get(json_array_get(json_object_get(answer, "results"), 0), "winner");
    timing result = {.time_us = json_number_value(json_object_get(winner, "time_us")),
                     .spread_us = json_number_value(json_object_get(winner, "spread_us"))};
    json_decref(answer);
    return result;
}

static void a_final_time_is_the_mean_over_places_for_the_buffers(void **state) {
    (void)state;
    static const char *const faults[] = {"slowed_by_input", "slowed_by_scratch"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        timing found = final_timing(faults[i], "");
        assert_in_range(found.time_us, 125, 175);
        assert_in_range(found.spread_us, 20, 90);
    }
}

static void buffers_stay_where_a_kernel_may_have_stored_their_addresses(void **state) {
    (void)state;
    timing found = final_timing("slowed_by_input", ", `cases`: [{`name`: `made`, `steps`: [{`memset`: `x`}]}]");
    assert_in_range(found.time_us, 100, 202);
    assert_true(found.spread_us == 0);
}

static void a_crowded_gpu_does_not_replace_the_winner(void **state) {
    (void)state;
    const char *folder = write_with(THREE_TIMES LARGE_SCRATCH);
    tune(folder, 0);

    setenv("TEST_DRIVER_FREE_MB", "30", true);
    setenv("TEST_DRIVER_THROTTLED", "1000", true);
    assert_contains(tune(folder, 1), "undecided");
    assert_contains(best("n=1000"), "US=20\nexact");

    use_test_driver();
    assert_contains(tune(folder, 0), "3 ok    FAULT=none,US=20 (kept)");
}

/* The first run is disturbed in its first trial, and the second, which has no trial to make, in its final. */
static void disturbed_samples_are_retaken(void **state) {
    (void)state;
    const char *folder = write_with(THREE_TIMES);
    setenv("TEST_DRIVER_THROTTLED", "3", true);
    for (int run = 0; run < 2; run++) {
        assert_lacks(tune(folder, 0), "!");
        assert_false(stored_trial(folder, "US=50").timing.disturbed);
    }
}

static void a_lasting_disturbance_is_flagged_and_its_trials_are_made_again_later(void **state) {
    (void)state;
    static const char *const causes[] = {"TEST_DRIVER_THROTTLED", "TEST_DRIVER_SHARED"};
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        const char *folder = write_with(THREE_TIMES);
        setenv(causes[i], "1000", true);
        assert_contains(tune(folder, 0), "21.00!");
        assert_true(stored_trial(folder, "US=30").timing.disturbed);
        assert_contains(tune(folder, 0), "0 new trials");

        use_test_driver();
        assert_contains(tune(folder, 0), "3 new trials");
    }
}

static void a_process_that_only_holds_a_context_disturbs_nothing(void **state) {
    (void)state;
    const char *folder = write_with(THREE_TIMES);
    setenv("TEST_DRIVER_SHARED", "idle", true);
    assert_lacks(tune(folder, 0), "!");
}

static void a_short_run_makes_no_answer_worse(void **state) {
    (void)state;
    const char *folder = write_with(THREE_TIMES);
    tune(folder, 0);
    assert_exit(run_tuner("tune", folder, "--shape", "n=1001", "--trials", "1"), 0);
    assert_contains(best("n=1001"), "US=20\nexact");
}

static void a_shape_that_cannot_be_tuned_does_not_stop_the_rest(void **state) {
    (void)state;
    const char *folder = write_with("`constraints`: [`n % 2 == 0`]");
    process_result result =
        assert_exit(run_tuner("tune", folder, "--shape", "n=7", "--shape", "n=2^27", "--shape", "n=8"), 1);
    assert_contains(result.err, "at n=7,type=float: no configuration is legal");
    assert_contains(result.err, "at n=134217728,type=float: cannot allocate");
    assert_contains(best("n=8"), "exact");
}

static void a_winner_that_became_illegal_yields_on_import(void **state) {
    (void)state;
    const char *folder = write_with(THREE_TIMES);
    const char *central = test_format("%s/central.db", folder);
    const char *exported = test_format("%s/exported.jsonl", folder);

    for (int round = 0; round < 2; round++) {
        tune(folder, 0);
        assert_exit(run_tuner("export", "--format", "jsonl", "--family", folder, "-o", exported), 0);
        assert_exit(run_tuner("import", exported, "--db", central), 0);
        test_write(folder, "family.json", negate_manifest("{" THREE_TIMES ", `constraints`: [`US != 20`]}"));
    }
    assert_contains(assert_exit(run_tuner("best", "negate", "--shape", "n=1000", "--db", central), 0).out,
                    "US=30\nexact");
}

static void a_header_is_not_replaced_from_the_wrong_source(void **state) {
    (void)state;
    const char *folder = write_with(THREE_TIMES);
    const char *header = test_write(folder, "tuned.h", "good");
    tune(folder, 0);

    assert_contains(assert_exit(run_tuner("export", "--db", "typo.db", "-o", header), 1).err, "typo.db: no such file");
    test_write(folder, "family.json", negate_manifest("{" THREE_TIMES ", `constraints`: [`US != 20`]}"));
    assert_contains(assert_exit(run_tuner("export", "--family", folder, "-o", header), 1).err,
                    "has changed since it was tuned");
    assert_string_equal(test_read(header), "good");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_variant_found_wrong_late_falls_with_its_twins),
        cmocka_unit_test(finalists_that_do_not_fit_together_are_timed_in_groups),
        cmocka_unit_test(a_final_time_is_the_mean_over_places_for_the_buffers),
        cmocka_unit_test(buffers_stay_where_a_kernel_may_have_stored_their_addresses),
        cmocka_unit_test(a_crowded_gpu_does_not_replace_the_winner),
        cmocka_unit_test(disturbed_samples_are_retaken),
        cmocka_unit_test(a_lasting_disturbance_is_flagged_and_its_trials_are_made_again_later),
        cmocka_unit_test(a_process_that_only_holds_a_context_disturbs_nothing),
        cmocka_unit_test(a_short_run_makes_no_answer_worse),
        cmocka_unit_test(a_shape_that_cannot_be_tuned_does_not_stop_the_rest),
        cmocka_unit_test(a_winner_that_became_illegal_yields_on_import),
        cmocka_unit_test(a_header_is_not_replaced_from_the_wrong_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
