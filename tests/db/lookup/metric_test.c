/* The weights that are fitted to made-up times. */
#include "db/lookup/metric.h"

#include "tests/support/testing.h"

enum {
    SHAPE_COUNT = 150,
    CHOICE_COUNT = 3
};

/* Square shapes. One choice wins at odd sizes, one at multiples of 4, and one at multiples of 32. */
static void a_side_that_is_given_twice_can_have_two_multiples(void **state) {
    (void)state;
    static int64_t extents[SHAPE_COUNT][2];
    static int32_t losses[SHAPE_COUNT][2 * CHOICE_COUNT + 1];
    timed_shape shapes[SHAPE_COUNT];
    for (int i = 0; i < SHAPE_COUNT; i++) {
        static const int remainders[][2] = {{1, 2}, {4, 8}, {0, 32}};
        int winner = i % CHOICE_COUNT;
        extents[i][0] = extents[i][1] = 64 * (i + 1) + remainders[winner][i % 2];
        for (int choice = 0; choice < CHOICE_COUNT; choice++) {
            losses[i][2 * choice] = choice;
            losses[i][2 * choice + 1] = choice == winner ? 0 : 300;
        }
        losses[i][2 * CHOICE_COUNT] = TUNER_LAST;
        shapes[i] = (timed_shape){extents[i], losses[i]};
    }

    error err;
    int32_t weights[2 * TUNER_WEIGHT_COUNT];
    assert_ok(metric_fit(shapes, SHAPE_COUNT, 2, 0, weights, &err), err);
    int32_t places[3][TUNER_PLACE_WIDTH(2)];
    const int64_t sides[] = {4097, 4100, 4096};
    for (size_t i = 0; i < 3; i++) {
        tuner_place((int64_t[]){sides[i], sides[i]}, weights, 2, places[i]);
    }
    assert_true(tuner_gap(places[0], places[1], 2) >= TUNER_OCTAVE);
    assert_true(tuner_gap(places[1], places[2], 2) >= TUNER_OCTAVE);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_side_that_is_given_twice_can_have_two_multiples)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
