#include <string.h>

#include "tests/support/testing.h"
#include "tuner/nightly/work_item.h"

static const double threshold = 0.03;

static timing timed(double time_us, double spread_us) {
    return (timing){time_us, spread_us, time_us > 0 ? 32 : 0, false, 0};
}

static finding found_on(const char *card, double before_us, double now_us) {
    finding found = {.has_winner = true, .before = timed(before_us, 0.1), .timing = timed(now_us, 0.1), .trials = 5};
    string_copy(found.card_uuid, sizeof found.card_uuid, card);
    return found;
}

static work_item current_entry(void) {
    return (work_item){.had_winner = true, .home = "a", .need = NEED_TIMING};
}

static void visit(work_item *item, finding found) {
    work_item_record(item, &found, threshold);
}

static bool is_slower(timing now, timing before) {
    return timing_is_slower(&now, &before, threshold);
}

static void slower_means_beyond_both_the_threshold_and_the_noise(void **state) {
    (void)state;
    assert_false(is_slower(timed(102.9, 0.1), timed(100, 0.1)));
    assert_true(is_slower(timed(103.1, 0.1), timed(100, 0.1)));
    assert_false(is_slower(timed(106, 7), timed(100, 0.1)));
    assert_false(is_slower(timed(106, 0.1), timed(100, 7)));
    assert_false(is_slower(timed(4.64, 0), timed(4.38, 0)));
    assert_true(is_slower(timed(4.8, 0), timed(4.38, 0)));
    assert_false(is_slower(timed(200, 0.1), timed(0, 0)));
    assert_false(is_slower((timing){200, 0.1, 32, true, 0}, timed(100, 0.1)));
}

static void a_regression_must_show_twice(void **state) {
    (void)state;
    work_item fluke = current_entry();
    visit(&fluke, found_on("a", 100, 110));
    assert_int_equal(fluke.need, NEED_TIMING);

    work_item real = fluke;
    visit(&fluke, found_on("a", 100, 101));
    visit(&real, found_on("a", 100, 110));
    assert_int_equal(work_item_verdict(&fluke, threshold), ITEM_STATUS_UNCHANGED);
    assert_int_equal(work_item_verdict(&real, threshold), ITEM_STATUS_REGRESSED);
    assert_int_equal(real.need, NEED_DEEPER_SEARCH);
}

static void what_another_card_chose_is_timed_again_at_home(void **state) {
    (void)state;
    work_item item = current_entry();
    visit(&item, found_on("a", 100, 100));
    visit(&item, found_on("b", 0, 120));
    assert_int_equal(item.need, NEED_DEEPER_SEARCH);
    assert_string_equal(item.judged.card_uuid, "a");

    finding other = found_on("b", 0, 108);
    memset(&other.config, 1, sizeof other.config);
    visit(&item, other);
    assert_int_equal(item.need, NEED_TIMING);
    assert_string_equal(item.home, "a");
}

static void a_card_that_finds_itself_slower_becomes_the_judge(void **state) {
    (void)state;
    work_item item = current_entry();
    visit(&item, found_on("a", 100, 100));
    visit(&item, found_on("b", 100, 120));
    assert_string_equal(item.home, "b");
    assert_int_equal(work_item_verdict(&item, threshold), ITEM_STATUS_REGRESSED);
}

static void an_error_fails_only_a_wanted_shape_that_has_no_winner(void **state) {
    (void)state;
    work_item planned = {0};
    work_item asked_for = {.only_missed = true};
    work_item served = current_entry();
    visit(&planned, (finding){.error = ERROR_LIMIT});
    visit(&asked_for, (finding){.error = ERROR_LIMIT});
    visit(&served, (finding){.error = ERROR_LIMIT, .has_winner = true});

    assert_int_equal(work_item_verdict(&planned, threshold), ITEM_STATUS_FAILED);
    assert_int_equal(work_item_verdict(&asked_for, threshold), ITEM_STATUS_SKIPPED);
    assert_false(work_item_is_in_trouble(&asked_for));
    assert_int_equal(work_item_verdict(&served, threshold), ITEM_STATUS_SKIPPED);
    assert_true(work_item_is_in_trouble(&served));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slower_means_beyond_both_the_threshold_and_the_noise),
        cmocka_unit_test(a_regression_must_show_twice),
        cmocka_unit_test(what_another_card_chose_is_timed_again_at_home),
        cmocka_unit_test(a_card_that_finds_itself_slower_becomes_the_judge),
        cmocka_unit_test(an_error_fails_only_a_wanted_shape_that_has_no_winner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
