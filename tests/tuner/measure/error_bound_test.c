#include "tuner/measure/error_bound.h"

#include <math.h>

#include "tests/support/testing.h"

static const tolerance unstated = {.scale_buffer = -1};

static magnitudes of_size(double size, double count) {
    return (magnitudes){.squares = {size * size * count}, .counts = {count}, .inexact = count};
}

static double allowed(tolerance given, element_type type, magnitudes expected, double at) {
    error_bound bound = error_bound_of(&given, 0, type, &expected, false);
    return error_bound_at(&bound, at);
}

static void the_default_follows_the_type_and_the_scale(void **state) {
    (void)state;
    assert_true(fabs(allowed(unstated, ELEMENT_F32, of_size(100, 1000), 0) - 1e-2) < 1e-12);
    assert_true(fabs(allowed(unstated, ELEMENT_BF16, of_size(1, 1000), 1) - 3.2e-2) < 1e-12);
    assert_true(allowed(unstated, ELEMENT_I32, of_size(100, 1000), 100) == 0);
}

static void a_masks_sentinels_do_not_widen_it(void **state) {
    (void)state;
    magnitudes masked = of_size(1, 100);
    masked.squares[1] = 1e18 * 900;
    masked.counts[1] = 900;
    assert_true(fabs(allowed(unstated, ELEMENT_F32, masked, 0) - 1e-4) < 1e-12);
}

static void only_a_tolerance_near_the_outputs_size_is_tightened(void **state) {
    (void)state;
    tolerance stated = {.is_stated = true, .absolute = 1e-2, .scale_buffer = -1};
    assert_true(allowed(stated, ELEMENT_BF16, of_size(0.05, 1000), 0) == 1e-2);
    assert_true(allowed(stated, ELEMENT_BF16, of_size(0.005, 1000), 0.005) < 1e-3);
    assert_true(allowed(stated, ELEMENT_BF16, of_size(0, 1000), 0) == 1e-2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_default_follows_the_type_and_the_scale),
        cmocka_unit_test(a_masks_sentinels_do_not_widen_it),
        cmocka_unit_test(only_a_tolerance_near_the_outputs_size_is_tightened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
