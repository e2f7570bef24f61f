#include "tuner/measure/statistics.h"

#include <math.h>

#include "base/rng.h"
#include "tests/support/testing.h"

static void an_outlier_moves_neither_median_nor_spread(void **state) {
    (void)state;
    double samples[] = {12, 900, 10, 13, 11};
    timing result = timing_summarize(samples, COUNT_OF(samples));
    assert_true(result.time_us == 12);
    assert_true(result.spread_us == 2);
    assert_int_equal(result.samples, 5);
}

/* How many samples the rule takes of a time with this much uniform noise. */
static int samples_taken(double time_us, double noise, double best_us) {
    rng rng = {1};
    double samples[MAX_SAMPLES];
    size_t count = 0;
    timing so_far = {0};
    for (size_t wanted = 0; (wanted = timing_samples_wanted(&so_far, best_us)) > 0;) {
        assert_true(count + wanted <= MAX_SAMPLES);
        while (wanted-- > 0) {
            samples[count++] = time_us * (1 + noise * rng_uniform(&rng));
        }
        so_far = timing_summarize(samples, count);
    }
    return so_far.samples;
}

static void sampling_stops_when_more_would_tell_nothing(void **state) {
    (void)state;
    assert_int_equal(samples_taken(200, 0.01, 100), 3);
    assert_int_equal(samples_taken(1e6, 0.2, INFINITY), 3);
    assert_in_range(samples_taken(100, 0.001, 100), 7, 15);
    assert_in_range(samples_taken(100, 0.06, 100), 30, MAX_SAMPLES);
    assert_int_equal(samples_taken(100, 0.5, INFINITY), MAX_SAMPLES);
}

static void a_challenger_needs_a_margin_above_the_noise(void **state) {
    (void)state;
    const timing quiet = {1000, 1, 100, false, 0};
    const timing noisy = {1000, 200, 100, false, 0};
    assert_true(timing_beats(&(timing){990, 1, 100, false, 0}, &quiet));
    assert_false(timing_beats(&(timing){990, 1, 100, false, 0}, &noisy));
    assert_false(timing_beats(&(timing){997, 0, 100, false, 0}, &quiet));
    assert_false(timing_beats(&(timing){2.016, 0, 100, false, 0}, &(timing){2.047, 0, 100, false, 0})); /* One tick. */
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_outlier_moves_neither_median_nor_spread),
        cmocka_unit_test(sampling_stops_when_more_would_tell_nothing),
        cmocka_unit_test(a_challenger_needs_a_margin_above_the_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
