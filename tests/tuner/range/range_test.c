/* Ranges, from the command line to the answers. On the test driver, where a kernel lasts as long as it is told to. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/db/fixture.h"
#include "tests/support/families.h"
#include "tests/support/gpu.h"

/* KIND=0 is the best up to 300, 1 up to 5000, and 2 beyond. KIND=3 never is. */
#define COST "[20 + (n > 300) * 30, 30 + (n > 5000) * 20, 40, 60][KIND]"

static const char *write_cliffs(const char *fault, const char *more) {
    use_test_driver();
    return write_family(negate_manifest(
        test_format("{`parameters`: {`FAULT`: [`none`], `KIND`: [3, 0, 1, 2]}, `shapes`: [],"
                    " `shape`: {`n`: {`max`: 40000}, `type`: {`choices`: [`float`], `default`: `float`}},"
                    " `steps`: [{`kernel`: `negate<type>`, `grid`: `cdiv(n, 128)`, `block`: 128,"
                    "   `args`: [`x`, `y`, {`i64`: `n`}, {`i32`: `%s`}, {`i64`: `" COST "`}, `runs`]}]%s}",
                    fault, more)));
}

static const char *best(int n) {
    return assert_exit(run_tuner("best", "negate", "--shape", test_format("n=%d", n)), 0).out;
}

static double member(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static void a_range_is_served_by_the_best_on_each_side_of_a_cliff(void **state) {
    (void)state;
    const char *folder = write_cliffs("fault", ", `ranges`: [{`n`: `100..10000`}]");
    json_t *summary = run_tuner_json("tune", folder, "--trials", "4", "--check-time", "50ms");
    const json_t *range = json_array_get(json_object_get(summary, "ranges"), 0);
    assert_int_equal(member(range, "configs"), 3);
    assert_true(json_is_true(json_object_get(range, "complete")));
    assert_int_equal(member(json_object_get(range, "held_out"), "count"), 20);
    assert_true(member(json_object_get(range, "held_out"), "mean") < 1.05);
    double first_trials = member(range, "new_trials");
    json_decref(summary);

    static const int expected[][2] = {{57, 0}, {101, 0}, {283, 0}, {319, 1}, {4703, 1}, {5311, 2}, {19999, 2}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_contains(best(expected[i][0]), test_format("KIND=%d", expected[i][1]));
    }

    const char *explained = assert_exit(run_tuner("explain", "negate"), 0).out;
    assert_contains(explained, "range n=100..10000\n");
    assert_contains(explained, "served over tuned at 20 fresh shapes");

    process_result two = assert_exit(run_tuner("export", "negate", "--max-configs", "2"), 0);
    assert_contains(two.err, "negate keeps 2 of 3 configurations");
    assert_contains(two.out, "X(TUNER_NEGATE_FAULT_NONE, 1)");

    /* A second run measures little but its own fresh shapes. */
    summary = run_tuner_json("tune", folder, "--trials", "4");
    assert_true(member(json_array_get(json_object_get(summary, "ranges"), 0), "new_trials") < first_trials * 2 / 3);
    json_decref(summary);
}

static void an_interrupted_range_resumes(void **state) {
    (void)state;
    const char *folder = write_cliffs("fault", "");
    const char *hold = test_write(folder, "hold", "");
    setenv("TEST_DRIVER_HOLD", test_format("50:%s", hold), true);
    process first = start_tuner("tune", folder, "--range", "n=200..400", "--trials", "4", "--check-time", "50ms");
    while (!test_read(hold)[0]) {
        usleep(10000);
    }
    kill(first.pid, SIGINT);
    unlink(hold);
    assert_contains(assert_exit(process_finish(first), 1).err, "the same command resumes");
    unsetenv("TEST_DRIVER_HOLD");
    assert_string_not_equal(fixture_sql(NULL, "SELECT count(*) FROM cross_times"), "0");

    assert_exit(run_tuner("tune", folder, "--range", "n=200..400", "--trials", "4", "--check-time", "50ms"), 0);
    assert_contains(best(391), "KIND=1");
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) - count(DISTINCT problem_id || config) FROM trials"), "0");
}

static void a_configuration_that_is_wrong_anywhere_serves_nowhere(void **state) {
    (void)state;
    const char *folder = write_cliffs("3 if KIND == 0 and n % 2 else 0", "");
    const char *out =
        assert_exit(run_tuner("tune", folder, "--range", "n=100..200", "--trials", "4", "--check-time", "50ms"), 0).out;
    assert_contains(out, "wrong");
    assert_contains(best(150), "KIND=1");
    assert_contains(best(99), "KIND=1");
}

static void a_configuration_that_crashes_is_tried_once(void **state) {
    (void)state;
    const char *folder = write_cliffs("1 if KIND == 2 else 0", "");
    assert_exit(run_tuner("tune", folder, "--range", "n=100..200", "--trials", "4", "--check-time", "50ms"), 0);
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials WHERE outcome = 'crashed'"), "1");
}

static void shapes_keep_to_the_constraints_and_to_the_memory(void **state) {
    (void)state;
    const char *folder = write_cliffs("fault", ", `constraints`: [`n % 64 == 0`],"
                                               " `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`},"
                                               "   `y`: {`type`: `f32`, `count`: `n`, `role`: `output`},"
                                               "   `runs`: {`type`: `i32`, `count`: `1 + (n > 2000) * 10**9`,"
                                               "     `role`: `scratch`, `zeroed`: true}}");
    setenv("TEST_DRIVER_FREE_MB", "100", true);
    const char *out =
        assert_exit(run_tuner("tune", folder, "--range", "n=1..10000", "--trials", "4", "--check-time", "50ms"), 0).out;
    unsetenv("TEST_DRIVER_FREE_MB");
    assert_contains(out, "would take too much memory or time");
    assert_lacks(out, "passed over");
    assert_contains(best(1216), "KIND=1");
}

static void a_range_with_no_legal_shape_does_not_stop_the_next(void **state) {
    (void)state;
    const char *folder = write_cliffs("fault", ", `constraints`: [`n >= 100`]");
    process_result tuned = assert_exit(
        run_tuner("tune", folder, "--range=n=1..9", "--range=n=100..200:100", "--trials=4", "--check-time=50ms"), 1);
    assert_contains(tuned.err, "in n=1..9: no shape of the range");
    assert_contains(tuned.out, "n=100..200:100: 1 configuration wins");
}

static void a_wrong_range_is_refused_by_name(void **state) {
    (void)state;
    static const char *const mistakes[][2] = {
        {"n=9..3", "put the smaller first"}, {"n=5", "a single shape"},           {"n=1..50000", "at most 40000"},
        {"n=1..", "whole number"},           {"n=5..7:8", "no multiple of 8"},    {"n=1..9:0", "at least 1"},
        {"k=1..9", "no dimension \"k\""},    {"type=float", "the range lacks n"}, {"n=1..4,n=5..9", "n is given twice"},
    };
    const char *folder = write_cliffs("fault", "");
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_contains(assert_exit(run_tuner("tune", folder, "--range", mistakes[i][0]), 1).err, mistakes[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_is_served_by_the_best_on_each_side_of_a_cliff),
        cmocka_unit_test(an_interrupted_range_resumes),
        cmocka_unit_test(a_configuration_that_is_wrong_anywhere_serves_nowhere),
        cmocka_unit_test(a_configuration_that_crashes_is_tried_once),
        cmocka_unit_test(shapes_keep_to_the_constraints_and_to_the_memory),
        cmocka_unit_test(a_range_with_no_legal_shape_does_not_stop_the_next),
        cmocka_unit_test(a_wrong_range_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
