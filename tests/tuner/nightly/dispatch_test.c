#include "tests/support/testing.h"
#include "tuner/nightly/dispatch.h"

#define AGENDA(entries) (&(work_queue){entries, COUNT_OF(entries), COUNT_OF(entries)})

static const environment card = {.uuid = "a"};

static idle_gpu with_time(double left_s) {
    return (idle_gpu){&card, 1, left_s, 0.03};
}

static void the_most_pressing_goes_first(void **state) {
    (void)state;
    work_item entries[] = {
        {.need = NEED_DEEPER_SEARCH, .deeper_searches = 1},
        {.need = NEED_DEEPER_SEARCH, .trials = 90},
        {.need = NEED_DEEPER_SEARCH, .trials = 10},
        {.need = NEED_TIMING, .decided_at = INT64_C(1) << 50},
        {.need = NEED_TIMING},
        {.need = NEED_TUNING},
        {.need = NEED_ANSWER, .misses = 1},
        {.need = NEED_ANSWER, .misses = 9},
        {.need = NEED_REFRESHING},
    };
    idle_gpu free_card = with_time(100);
    for (size_t i = COUNT_OF(entries); i-- > 0; entries[i].busy = true) {
        assert_ptr_equal(dispatch_choose(AGENDA(entries), &free_card), &entries[i]);
    }
    assert_null(dispatch_choose(AGENDA(entries), &free_card));
}

static void a_card_leaves_alone_another_cards_timing_and_another_models_work(void **state) {
    (void)state;
    work_item entries[] = {
        {.need = NEED_REFRESHING, .gpu = {"other"}},
        {.need = NEED_TIMING, .home = "b"},
        {.need = NEED_DEEPER_SEARCH, .home = "b"},
    };
    idle_gpu free_card = with_time(100);
    assert_ptr_equal(dispatch_choose(AGENDA(entries), &free_card), &entries[2]);
}

static void at_the_end_only_timing_goes_on(void **state) {
    (void)state;
    work_item entries[] = {{.need = NEED_REFRESHING}, {.need = NEED_DEEPER_SEARCH}, {.need = NEED_TIMING}};
    idle_gpu free_card = with_time(-1);
    assert_ptr_equal(dispatch_choose(AGENDA(entries), &free_card), &entries[2]);
    assert_true(dispatch_search_s(AGENDA(entries), &free_card, &entries[2]) == 0);
}

static void time_is_shared_by_weight_among_the_cards(void **state) {
    (void)state;
    work_item entries[] = {{.need = NEED_REFRESHING},
                           {.need = NEED_ANSWER},
                           {.need = NEED_TIMING},
                           {.need = NEED_DEEPER_SEARCH},
                           {.need = NEED_NOTHING}};
    idle_gpu free_card = with_time(100);
    assert_float_equal(dispatch_search_s(AGENDA(entries), &free_card, &entries[0]), 40, 1e-6);
    assert_float_equal(dispatch_search_s(AGENDA(entries), &free_card, &entries[3]), 10, 1e-6);

    free_card.model_card_count = 2;
    assert_float_equal(dispatch_search_s(AGENDA(entries), &free_card, &entries[0]), 80, 1e-6);
    free_card.model_card_count = 8;
    assert_float_equal(dispatch_search_s(AGENDA(entries), &free_card, &entries[0]), 100, 1e-6);

    free_card = with_time(10);
    assert_float_equal(dispatch_search_s(AGENDA(entries), &free_card, &entries[3]), 5, 1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_most_pressing_goes_first),
        cmocka_unit_test(a_card_leaves_alone_another_cards_timing_and_another_models_work),
        cmocka_unit_test(at_the_end_only_timing_goes_on),
        cmocka_unit_test(time_is_shared_by_weight_among_the_cards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
