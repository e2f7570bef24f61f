#include "tests/support/testing.h"
#include "tuner/nightly/schedule/priority.h"

#define QUEUE(items) (&(work_queue){items, COUNT_OF(items), COUNT_OF(items)})

static const environment card = {.uuid = "a"};

static idle_gpu with_time(double left_s) {
    return (idle_gpu){&card, 1, left_s, 0.03, 0, 0};
}

static void the_most_urgent_goes_first(void **state) {
    (void)state;
    work_item items[] = {
        {.next = WORK_SEARCH_DEEPER, .deeper_searches = 1},
        {.next = WORK_SEARCH_DEEPER, .trials = 90},
        {.next = WORK_SEARCH_DEEPER, .trials = 10},
        {.next = WORK_RETIME, .decided_at = INT64_C(1) << 50},
        {.next = WORK_RETIME},
        {.next = WORK_TUNE_PLANNED},
        {.next = WORK_TUNE_MISSED, .misses = 1},
        {.next = WORK_TUNE_MISSED, .misses = 9},
        {.next = WORK_TUNE_STALE},
    };
    idle_gpu idle = with_time(100);
    for (size_t i = COUNT_OF(items); i-- > 0; items[i].busy = true) {
        assert_ptr_equal(priority_choose(QUEUE(items), &idle), &items[i]);
    }
    assert_null(priority_choose(QUEUE(items), &idle));
}

static void a_card_leaves_alone_another_cards_timing_and_another_models_work(void **state) {
    (void)state;
    work_item items[] = {
        {.next = WORK_TUNE_STALE, .gpu = {"other"}},
        {.next = WORK_RETIME, .baseline_uuid = "b"},
        {.next = WORK_SEARCH_DEEPER, .baseline_uuid = "b"},
    };
    idle_gpu idle = with_time(100);
    assert_ptr_equal(priority_choose(QUEUE(items), &idle), &items[2]);
}

static void at_the_end_only_timing_goes_on(void **state) {
    (void)state;
    work_item items[] = {{.next = WORK_TUNE_STALE}, {.next = WORK_SEARCH_DEEPER}, {.next = WORK_RETIME}};
    idle_gpu idle = with_time(-1);
    assert_ptr_equal(priority_choose(QUEUE(items), &idle), &items[2]);
    assert_true(priority_search_s(QUEUE(items), &idle, &items[2]) == 0);
}

static void time_is_shared_by_weight_among_the_cards(void **state) {
    (void)state;
    work_item items[] = {{.next = WORK_TUNE_STALE},
                         {.next = WORK_TUNE_MISSED},
                         {.next = WORK_RETIME},
                         {.next = WORK_SEARCH_DEEPER},
                         {.next = WORK_NONE}};
    idle_gpu idle = with_time(100);
    assert_float_equal(priority_search_s(QUEUE(items), &idle, &items[0]), 40, 1e-6);
    assert_float_equal(priority_search_s(QUEUE(items), &idle, &items[3]), 10, 1e-6);

    idle.model_card_count = 2;
    assert_float_equal(priority_search_s(QUEUE(items), &idle, &items[0]), 80, 1e-6);
    idle.model_card_count = 8;
    assert_float_equal(priority_search_s(QUEUE(items), &idle, &items[0]), 100, 1e-6);

    idle = with_time(10);
    assert_float_equal(priority_search_s(QUEUE(items), &idle, &items[3]), 5, 1e-6);
}

static void ranks_take_groups_of_neighbours_that_do_not_overlap(void **state) {
    (void)state;
    const char *fitting = "";
    for (int device = 0; device < 5; device++) {
        idle_gpu idle = {.card = &card, .neighbours_before = device, .neighbours_after = 4 - device};
        for (int ranks = 2; ranks <= 6; ranks += 2) {
            fitting = idle_gpu_fits(&(work_item){.ranks = ranks}, &idle)
                          ? test_format("%s%d@%d ", fitting, ranks, device)
                          : fitting;
        }
    }
    assert_string_equal(fitting, "2@0 4@0 2@2 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_most_urgent_goes_first),
        cmocka_unit_test(a_card_leaves_alone_another_cards_timing_and_another_models_work),
        cmocka_unit_test(at_the_end_only_timing_goes_on),
        cmocka_unit_test(time_is_shared_by_weight_among_the_cards),
        cmocka_unit_test(ranks_take_groups_of_neighbours_that_do_not_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
