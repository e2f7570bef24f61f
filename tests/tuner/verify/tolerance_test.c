/* Which errors pass, and what is said of those that nearly do. Built twice: for the test driver, and for a real GPU. */
#include <sqlite3.h>
#include <stdlib.h>

#include "tests/support/blend.h"

#define TINY "`scalars`: {`scale`: 1e-8}, "

static const json_t *assert_winner(blend family, const char *flaw) {
    choose_gpu();
    const json_t *result = tune_first(write_blend(family), 0);
    assert_string_equal(member_text(result, "winner.config.FLAW"), flaw);
    return result;
}

static void a_tolerance_that_would_pass_anything_is_tightened(void **state) {
    (void)state;
    const char *loose = TINY "`tolerance`: {`absolute`: 1e-6, `relative`: 1e-6}";
    const json_t *result = assert_winner((blend){.flaw = "doubles", .changes = loose}, "none");
    assert_contains(member_text(remark_of(result, "tightened"), "message"), "y is about 3.");
    assert_winner((blend){.flaw = "rounds_otherwise", .changes = loose}, "rounds_otherwise");
    assert_winner((blend){.flaw = "doubles", .changes = "`tolerance`: {`relative`: 1}"}, "none");
}

/* The reference adds 2e-5 to numbers of about 1. */
static void a_small_update_in_place_cannot_be_left_out(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(
        "{`format`: 1, `name`: `nudge`, `source`: `plumbing.cu`, `parameters`: {`BY`: [1e-5, 0, 1.0001e-5]}, `shapes`: "
        "[{}],"
        " `buffers`: {`x`: {`type`: `f32`, `count`: 64, `role`: `inout`}}, `reference`: `default`,"
        " `steps`: [{`kernel`: `add<2>`, `grid`: 2, `block`: 32, `args`: [`x`, `x`, {`f32`: `BY`}, {`i64`: 0}]}]}");
    assert_contains(member_text(remark_of(tune_first(folder, 0), "tightened"), "message"), "x changes by about 2e-05");
    assert_trial(folder, "BY=0", OUTCOME_WRONG, "x[0] is ");
    assert_trial(folder, "BY=1.0001e-5", OUTCOME_OK, "");
}

static void a_stated_scale_keeps_the_tolerance_as_it_is(void **state) {
    (void)state;
    const json_t *result = assert_winner(
        (blend){.flaw = "doubles", .changes = TINY "`tolerance`: {`absolute`: 1e-6, `scale`: 1}"}, "doubles");
    assert_null(remark_of(result, "tightened"));
}

static void with_no_tolerance_one_follows_from_the_type_and_the_scale(void **state) {
    (void)state;
    assert_winner((blend){.flaw = "rounds_otherwise"}, "rounds_otherwise");
    assert_winner((blend){.flaw = "doubles", .changes = "`scalars`: {`scale`: 1e-20}"}, "none");
    assert_winner((blend){.flaw = "rounds_otherwise", .changes = "`tolerance`: {}"}, "none");
    assert_winner((blend){.flaw = "off_by_one", .type = "int"}, "none");
}

static void whole_numbers_in_floats_may_not_be_off_by_one(void **state) {
    (void)state;
    const char *whole =
        "`cases`: [{`name`: `whole`, `fill`: {`x`: {`integers`: [200, 300]}, `w`: {`integers`: [200, 300]}}}]";
    assert_winner((blend){.flaw = "off_by_one", .changes = whole}, "none");
}

static void a_near_miss_comes_with_the_tolerance_that_admits_it_and_its_gain(void **state) {
    (void)state;
    const json_t *result =
        assert_winner((blend){.flaw = "rounds_otherwise", .changes = "`tolerance`: {`relative`: 1e-6}"}, "none");
    const json_t *near = remark_of(result, "near_miss");
    assert_true(strtod(member_text(near, "gain"), NULL) > 2);
    assert_in_range(1e6 * strtod(member_text(near, "tolerance.absolute"), NULL), 50, 300);

    const char *suggested = test_format("`tolerance`: %s", member_text(near, "tolerance"));
    assert_winner((blend){.flaw = "rounds_otherwise", .changes = suggested}, "rounds_otherwise");
    assert_null(remark_of(assert_winner((blend){.flaw = "doubles"}, "none"), "near_miss"));
}

static void a_tolerance_applies_to_integers_and_a_buffer_can_have_its_own(void **state) {
    (void)state;
    blend off = {.flaw = "off_by_one", .type = "int", .changes = "`tolerance`: {`absolute`: 1}"};
    assert_winner(off, "off_by_one");
    off.y_members = ", `tolerance`: {}";
    assert_winner(off, "none");
}

static void a_nan_that_the_reference_wrote_matches_only_a_written_nan(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_blend((blend){
        .flaw = "none",
        .reference_flaw = "nan_at_77",
        .changes = "`parameters`: {`FLAW`: [`none`, `skips_77`, `nan_at_77`]}",
    });
    assert_string_equal(member_text(tune_first(folder, 0), "winner.config.FLAW"), "nan_at_77");
    assert_trial(folder, "FLAW=none", OUTCOME_WRONG, ", expected nan");
    assert_trial(folder, "FLAW=skips_77", OUTCOME_WRONG, "expected nan, as if never written");
}

static void a_manifest_can_say_which_elements_are_padding(void **state) {
    (void)state;
    choose_gpu();
    blend padded = {.flaw = "nan_at_77", .reference_flaw = "skips_77"};
    const char *message = assert_exit(run_tuner("tune", write_blend(padded)), 1).err;
    assert_contains(message, "leaves y[77] unwritten");
    assert_contains(message, "\"padding\": \"unwritten\"");

    padded.y_members = ", `padding`: `unwritten`";
    assert_winner(padded, "nan_at_77");
    padded.y_members = ", `padding`: `i == 77`";
    assert_winner(padded, "nan_at_77");
    padded.flaw = "doubles";
    assert_winner(padded, "none");
}

static void a_trial_that_was_wrong_by_an_earlier_rule_is_made_again(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_blend((blend){.flaw = "doubles"});
    tune_first(folder, 0);
    assert_string_equal(member_text(tune_first(folder, 0), "new_trials"), "0");

    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(getenv("TUNER_DB"), &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database,
                                  "UPDATE trials SET detail = 'y[0] is 1.0000001, expected 1' WHERE outcome = 'wrong'",
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(database);
    assert_string_equal(member_text(tune_first(folder, 0), "new_trials"), "1");
    assert_string_equal(member_text(tune_first(folder, 0), "new_trials"), "0");
}

static void a_search_that_the_budget_cut_short_says_so(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: `range(1, 25)`}}"));
    const char *summary = assert_exit(run_tuner("tune", folder, "--budget", "1ms"), 0).out;
    assert_contains(summary, "the budget ended after only 1 of 24 configurations");
    assert_contains(summary, "or --trials 24");
    assert_lacks(summary, "1.00x");
    assert_lacks(assert_exit(run_tuner("tune", folder, "--trials", "24"), 0).out, "the budget ended");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tolerance_that_would_pass_anything_is_tightened),
        cmocka_unit_test(a_small_update_in_place_cannot_be_left_out),
        cmocka_unit_test(a_stated_scale_keeps_the_tolerance_as_it_is),
        cmocka_unit_test(with_no_tolerance_one_follows_from_the_type_and_the_scale),
        cmocka_unit_test(whole_numbers_in_floats_may_not_be_off_by_one),
        cmocka_unit_test(a_near_miss_comes_with_the_tolerance_that_admits_it_and_its_gain),
        cmocka_unit_test(a_tolerance_applies_to_integers_and_a_buffer_can_have_its_own),
        cmocka_unit_test(a_nan_that_the_reference_wrote_matches_only_a_written_nan),
        cmocka_unit_test(a_manifest_can_say_which_elements_are_padding),
        cmocka_unit_test(a_trial_that_was_wrong_by_an_earlier_rule_is_made_again),
        cmocka_unit_test(a_search_that_the_budget_cut_short_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
