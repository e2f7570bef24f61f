/* Through the command, so that what is printed is checked too. */
#include <math.h>

#include "tests/support/process.h"

static const char *write_space(void) {
    return test_write(test_folder(), "space.csv", "BLOCK,time_ms\n32,\n64,8\n128,4\n256,2\n512,5\n");
}

static double field(json_t *answer, const char *name) {
    assert_true(json_is_number(json_object_get(answer, name)));
    return json_number_value(json_object_get(answer, name));
}

static void scores_the_best_of_the_first_trials_counting_failures(void **state) {
    (void)state;
    const double expected[] = {0, 0.25, 0.5, 1, 1, 1};
    for (size_t trials = 1; trials <= COUNT_OF(expected); trials++) {
        json_t *answer = run_tuner_json("replay", write_space(), "--strategy", "exhaustive", "--seeds", "3",
                                        "--pending", "2", "--trials", test_format("%zu", trials));
        assert_true(field(answer, "fraction_of_optimum") == expected[trials - 1]);
        assert_true(field(answer, "optimum_found") == (trials >= 4 ? 3 : 0));
        assert_true(field(answer, "trials") == fmin((double)trials, 5));
        json_decref(answer);
    }
}

/* One random trial scores (0 + 0.25 + 0.5 + 1 + 0.4) / 5, with a standard deviation of 0.331. */
static void averages_over_seeds(void **state) {
    (void)state;
    json_t *answer =
        run_tuner_json("replay", write_space(), "--strategy", "random", "--trials", "1", "--seeds", "2500");
    assert_true(fabs(field(answer, "fraction_of_optimum") - 0.43) < 0.02);
    assert_true(fabs(field(answer, "standard_error") - 0.331 / 50) < 3e-4);
    assert_true(field(answer, "worst_fraction") == 0);
    json_decref(answer);
}

static double score_on_a_bowl(const char *pending) {
    const char *rows = "X,time_ms\n";
    for (int x = 0; x < 200; x++) {
        rows = test_format("%s%d,%d\n", rows, x, 10 + (x - 77) * (x - 77));
    }
    json_t *answer = run_tuner_json("replay", test_write(test_folder(), "bowl.csv", rows), "--trials", "30", "--seeds",
                                    "10", "--pending", pending);
    double score = field(answer, "fraction_of_optimum");
    json_decref(answer);
    return score;
}

static void a_strategy_cannot_use_results_that_are_pending(void **state) {
    (void)state;
    assert_true(score_on_a_bowl("0") > score_on_a_bowl("30") + 0.1);
}

static void takes_priors_in_order(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *near = test_write(folder, "near.csv", "BLOCK,time_ms\n128,1\n256,2\n");
    const char *far = test_write(folder, "far.csv", "BLOCK,time_ms\n128,2\n256,1\n");

    process_result first = run_tuner("replay", write_space(), "--trials", "1", "--prior", near, "--prior", far);
    assert_contains(assert_exit(first, 0).out, "fraction of optimum  0.5000");
    process_result both = run_tuner("replay", write_space(), "--trials", "2", "--prior", near, "--prior", far);
    assert_contains(assert_exit(both, 0).out, "in 30 of 30 runs");
}

static void tells_wrong_usage_from_a_bad_file(void **state) {
    (void)state;
    const char *space = write_space();
    assert_contains(assert_exit(run_tuner("replay", space, "--strategy", "lokal"), 2).err, "did you mean \"local\"");
    assert_contains(assert_exit(run_tuner("replay", space, "--trials", "0"), 2).err, "--trials");
    assert_contains(assert_exit(run_tuner("replay", "absent.csv"), 1).err, "absent.csv");
    assert_contains(assert_exit(run_tuner("replay", space, "--prior", "absent.csv"), 1).err, "absent.csv");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_the_best_of_the_first_trials_counting_failures),
        cmocka_unit_test(averages_over_seeds),
        cmocka_unit_test(a_strategy_cannot_use_results_that_are_pending),
        cmocka_unit_test(takes_priors_in_order),
        cmocka_unit_test(tells_wrong_usage_from_a_bad_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
