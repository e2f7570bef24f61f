#include "tuner/search/model/gaussian_process.h"

#include <math.h>

#include "base/rng.h"
#include "tests/support/testing.h"

enum {
    COORDINATES = 4
};

static gaussian_process *create(void) {
    error err;
    gaussian_process *process = gaussian_create((const double[COORDINATES]){1, 1, 1, 1}, COORDINATES, &err);
    assert_ok(process, err);
    return process;
}

static prediction predict(const gaussian_process *process, point at) {
    prediction result;
    gaussian_predict(process, &at, 1, &result);
    assert_true(fabs(gaussian_mean(process, &at) - result.mean) < 1e-3);
    return result;
}

static void is_sure_at_its_points_and_unsure_away_from_them(void **state) {
    (void)state;
    gaussian_process *process = create();
    gaussian_add(process, &(point){.coordinates = {0}}, 0);
    gaussian_add(process, &(point){.coordinates = {1}}, 1);
    gaussian_fit(process, 0);

    prediction known = predict(process, (point){.coordinates = {1}});
    prediction between = predict(process, (point){.coordinates = {0.5F}});
    prediction far = predict(process, (point){.coordinates = {0.5F, 1, 1}});
    assert_true(fabs(known.mean - 1) < 0.01);
    assert_true(fabs(between.mean - 0.5) < 1e-4);
    assert_true(known.deviation < between.deviation && between.deviation < far.deviation);

    /* Category 2 is no nearer to category 0 than category 9 is. */
    assert_true(predict(process, (point){.coordinates = {1, 2}}).mean ==
                predict(process, (point){.coordinates = {1, 9}}).mean);
    gaussian_free(process);
}

static void a_pending_point_lowers_the_deviation_and_leaves_the_mean(void **state) {
    (void)state;
    gaussian_process *process = create();
    const point pending = {.coordinates = {0.8F, 1}};
    gaussian_add(process, &(point){.coordinates = {0}}, 0);
    gaussian_add(process, &(point){.coordinates = {1}}, 1);
    gaussian_fit(process, 0);
    prediction before = predict(process, pending);

    gaussian_add_pending(process, &pending);
    gaussian_fit(process, 0);
    prediction after = predict(process, pending);
    assert_true(fabs(after.mean - before.mean) < 1e-6);
    assert_true(after.deviation < before.deviation / 5);
    gaussian_free(process);
}

static point random_point(rng *rng) {
    point result = {.trend = (float)rng_uniform(rng)};
    for (size_t c = 0; c < COORDINATES; c++) {
        result.coordinates[c] = (float)rng_uniform(rng);
    }
    return result;
}

/* The mean error on new points, after `steps` of learning on 40. */
static double error_after(double (*truth)(const point *), size_t steps) {
    rng rng = {3};
    gaussian_process *process = create();
    for (size_t i = 0; i < 40; i++) {
        point at = random_point(&rng);
        gaussian_add(process, &at, truth(&at));
    }
    gaussian_fit(process, steps);

    double sum = 0;
    for (size_t i = 0; i < 100; i++) {
        point at = random_point(&rng);
        sum += fabs(predict(process, at).mean - truth(&at));
    }
    gaussian_free(process);
    return sum / 100;
}

static double wave_along_one_coordinate(const point *at) {
    return sin(8.0 * at->coordinates[2]);
}

static double the_trend(const point *at) {
    return at->trend;
}

static void learns_which_coordinate_matters(void **state) {
    (void)state;
    assert_true(error_after(wave_along_one_coordinate, 30) < error_after(wave_along_one_coordinate, 0) / 3);
}

static void stays_sound_when_the_trend_explains_everything(void **state) {
    (void)state;
    assert_true(error_after(the_trend, 300) < 0.01);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_sure_at_its_points_and_unsure_away_from_them),
        cmocka_unit_test(a_pending_point_lowers_the_deviation_and_leaves_the_mean),
        cmocka_unit_test(learns_which_coordinate_matters),
        cmocka_unit_test(stays_sound_when_the_trend_explains_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
