#include "tuner/search/neighbourhood.h"

#include "kernels/model/config.h"
#include "tests/support/testing.h"
#include "tests/tuner/search/synthetic.h"

enum {
    LIMIT = 64
};

static size_t list_neighbours(const synthetic *kernel, const char *origin, config *neighbours, size_t limit) {
    error err;
    rng rng = {0};
    neighbourhood *neighbourhood = neighbourhood_create(kernel->space, &rng, &err);
    assert_ok(neighbourhood, err);

    config from = synthetic_config(kernel, origin);
    size_t count = neighbourhood_list(neighbourhood, &from, &rng, neighbours, limit);
    for (size_t i = 0; i < count; i++) {
        assert_true(space_contains(kernel->space, &neighbours[i]));
        assert_false(config_equal(&neighbours[i], &from));
    }
    neighbourhood_free(neighbourhood);
    return count;
}

static bool holds(const synthetic *kernel, const config *configs, size_t count, const char *typed) {
    config wanted = synthetic_config(kernel, typed);
    bool found = false;
    for (size_t i = 0; i < count; i++) {
        found |= config_equal(&configs[i], &wanted);
    }
    return found;
}

static void changes_one_parameter_where_that_is_legal(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_TINY);
    config neighbours[LIMIT];
    const char *const expected[] = {"LOADS=cached", "BLOCK=32", "BLOCK=64", "SCALE=1.5", "EARLY=true"};
    assert_int_equal(list_neighbours(&kernel, "BLOCK=96", neighbours, LIMIT), COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_true(holds(&kernel, neighbours, COUNT_OF(expected), expected[i]));
    }
    assert_int_equal(list_neighbours(&kernel, "BLOCK=96", neighbours, 2), 2);
    synthetic_free(&kernel);
}

static void crosses_into_a_pinned_algorithm_and_back_keeping_the_rest(void **state) {
    (void)state;
    synthetic kernel = synthetic_create(SYNTHETIC_PINNED);
    config neighbours[LIMIT];
    size_t count = list_neighbours(&kernel, "A=2,B=3,C=1,D=2,E=3,F=1,G=2,H=3", neighbours, LIMIT);
    assert_true(holds(&kernel, neighbours, count, "ALGORITHM=special,A=2,B=3"));

    count = list_neighbours(&kernel, "ALGORITHM=special,A=2,B=3", neighbours, LIMIT);
    assert_true(holds(&kernel, neighbours, count, "ALGORITHM=general,A=2,B=3,F=1"));
    synthetic_free(&kernel);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(changes_one_parameter_where_that_is_legal),
        cmocka_unit_test(crosses_into_a_pinned_algorithm_and_back_keeping_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
