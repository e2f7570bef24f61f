#include <string.h>

#include "tests/support/testing.h"
#include "tuner/nightly/schedule/work_item.h"

static const double threshold = 0.03;

static timing timed(double time_us, double spread_us) {
    return (timing){time_us, spread_us, time_us > 0 ? 32 : 0, false, 0};
}

static attempt found_on(const char *card, double before_us, double now_us) {
    attempt found = {.has_winner = true, .before = timed(before_us, 0.1), .timing = timed(now_us, 0.1), .trials = 5};
    string_copy(found.card_uuid, sizeof found.card_uuid, card);
    return found;
}

static work_item current_item(void) {
    return (work_item){.had_winner = true, .baseline_uuid = "a", .next = WORK_RETIME};
}

static void record(work_item *item, attempt found) {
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
    work_item fluke = current_item();
    record(&fluke, found_on("a", 100, 110));
    assert_int_equal(fluke.next, WORK_RETIME);

    work_item real = fluke;
    record(&fluke, found_on("a", 100, 101));
    record(&real, found_on("a", 100, 110));
    assert_int_equal(work_item_verdict(&fluke, threshold), VERDICT_UNCHANGED);
    assert_int_equal(work_item_verdict(&real, threshold), VERDICT_REGRESSED);
    assert_int_equal(real.next, WORK_SEARCH_DEEPER);
}

static void what_another_card_chose_is_timed_again_on_the_baseline(void **state) {
    (void)state;
    work_item item = current_item();
    record(&item, found_on("a", 100, 100));
    record(&item, found_on("b", 0, 120));
    assert_int_equal(item.next, WORK_SEARCH_DEEPER);
    assert_string_equal(item.result.card_uuid, "a");

    attempt other = found_on("b", 0, 108);
    memset(&other.config, 1, sizeof other.config);
    record(&item, other);
    assert_int_equal(item.next, WORK_RETIME);
    assert_string_equal(item.baseline_uuid, "a");
}

static void a_card_that_finds_itself_slower_becomes_the_baseline(void **state) {
    (void)state;
    work_item item = current_item();
    record(&item, found_on("a", 100, 100));
    record(&item, found_on("b", 100, 120));
    assert_string_equal(item.baseline_uuid, "b");
    assert_int_equal(work_item_verdict(&item, threshold), VERDICT_REGRESSED);
}

static void an_error_fails_only_a_wanted_shape_that_has_no_winner(void **state) {
    (void)state;
    work_item planned = {0};
    work_item asked_for = {.only_missed = true};
    work_item served = current_item();
    record(&planned, (attempt){.error = ERROR_LIMIT});
    record(&asked_for, (attempt){.error = ERROR_LIMIT});
    record(&served, (attempt){.error = ERROR_LIMIT, .has_winner = true});

    assert_int_equal(work_item_verdict(&planned, threshold), VERDICT_FAILED);
    assert_int_equal(work_item_verdict(&asked_for, threshold), VERDICT_SKIPPED);
    assert_false(work_item_has_alarming_error(&asked_for));
    assert_int_equal(work_item_verdict(&served, threshold), VERDICT_SKIPPED);
    assert_true(work_item_has_alarming_error(&served));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slower_means_beyond_both_the_threshold_and_the_noise),
        cmocka_unit_test(a_regression_must_show_twice),
        cmocka_unit_test(what_another_card_chose_is_timed_again_on_the_baseline),
        cmocka_unit_test(a_card_that_finds_itself_slower_becomes_the_baseline),
        cmocka_unit_test(an_error_fails_only_a_wanted_shape_that_has_no_winner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
