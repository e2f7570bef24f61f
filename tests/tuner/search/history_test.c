#include "tuner/search/history.h"

#include "tests/support/testing.h"

static void put(history *history, uint16_t key, double time) {
    error err;
    assert_ok(history_put(history, &(observation){{{1, key}}, time}, &err), err);
}

static void finds_every_entry_as_it_grows(void **state) {
    (void)state;
    history history = {0};
    assert_null(history_find(&history, &(config){{1, 0}}));
    for (uint16_t key = 0; key < 1000; key++) {
        put(&history, key, key);
    }
    put(&history, 5, 0.5);

    assert_int_equal(history.entries.count, 1000);
    for (uint16_t key = 0; key < 1000; key++) {
        assert_ptr_equal(history_find(&history, &(config){{1, key}}), &history.entries.items[key]);
        assert_null(history_find(&history, &(config){{0, key}}));
    }
    assert_true(history.entries.items[5].time == 0.5);
    history_free(&history);
}

static void ranks_only_successes_and_keeps_ties_in_order(void **state) {
    (void)state;
    const double times[] = {4, TIME_PENDING, 2, INFINITY, 5, 2, 1};
    history history = {0};
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        put(&history, (uint16_t)i, times[i]);
    }

    const size_t expected[] = {6, 2, 5, 0, 4};
    for (size_t limit = 0; limit <= COUNT_OF(times); limit++) {
        const observation *fastest[COUNT_OF(times)];
        size_t count = history_fastest(&history, fastest, limit);
        assert_int_equal(count, limit < COUNT_OF(expected) ? limit : COUNT_OF(expected));
        for (size_t i = 0; i < count && i < COUNT_OF(expected); i++) {
            assert_ptr_equal(fastest[i], &history.entries.items[expected[i]]);
        }
    }
    history_free(&history);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_every_entry_as_it_grows),
        cmocka_unit_test(ranks_only_successes_and_keeps_ties_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
