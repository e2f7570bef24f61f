#include "tuner/measure/rounds.h"

#include "tests/support/testing.h"

/* Round r takes `times_us[r % count]`. */
static rounds play(const double *times_us, size_t count) {
    rounds played = {0};
    while (!rounds_are_settled(&played)) {
        double samples_us[MAX_SAMPLES_PER_ROUND];
        size_t wanted = rounds_samples_wanted(&played);
        assert_in_range(wanted, 1, MAX_SAMPLES_PER_ROUND);
        for (size_t i = 0; i < wanted; i++) {
            samples_us[i] = times_us[played.count % count];
        }
        rounds_add(&played, samples_us, wanted);
    }
    return played;
}

static void a_steady_kernel_takes_the_fewest_rounds(void **state) {
    (void)state;
    rounds played = play((double[]){13.1}, 1);
    assert_int_equal(played.count, FEWEST_ROUNDS);
    assert_int_equal(rounds_warm_ups(&played), 1);
    assert_true(rounds_summarize(&played).time_us == 13.1);
}

static void a_kernel_of_two_speeds_gets_a_time_between_them(void **state) {
    (void)state;
    rounds mostly_fast = play((double[]){13, 14, 13, 14, 13}, 5);
    rounds mostly_slow = play((double[]){14, 13, 14, 13, 14}, 5);
    assert_int_equal(mostly_fast.count, MAX_ROUNDS);
    assert_float_equal(rounds_summarize(&mostly_fast).time_us, 13.4, 0.05);
    assert_float_equal(rounds_summarize(&mostly_slow).time_us, 13.6, 0.05);
}

/* Their quartiles are all 13, so only the rounds show how little the times say. */
static void a_few_slow_places_less_do_not_make_a_challenger_faster(void **state) {
    (void)state;
    rounds incumbent = play((double[]){13, 14, 13, 13, 13, 14, 13, 13, 13}, 9);
    rounds challenger = play((double[]){13, 14, 13, 13, 13, 13, 13}, 7);
    timing held = rounds_summarize(&incumbent);
    timing offered = rounds_summarize(&challenger);
    assert_true(held.time_us - offered.time_us > 0.005 * held.time_us);
    assert_false(timing_beats(&offered, &held));
}

static void a_slow_kernel_stops_unsettled_and_its_outlier_is_left_out(void **state) {
    (void)state;
    rounds played = play((double[]){1e6, 1e6, 1e6, 1e6, 9e6, 1e6, 1e6, 1e6, 1e6}, 9);
    assert_int_equal(played.sample_count, FEWEST_ROUNDS);
    assert_int_equal(rounds_warm_ups(&played), 0);
    assert_true(rounds_summarize(&played).time_us == 1e6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_kernel_takes_the_fewest_rounds),
        cmocka_unit_test(a_kernel_of_two_speeds_gets_a_time_between_them),
        cmocka_unit_test(a_few_slow_places_less_do_not_make_a_challenger_faster),
        cmocka_unit_test(a_slow_kernel_stops_unsettled_and_its_outlier_is_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
