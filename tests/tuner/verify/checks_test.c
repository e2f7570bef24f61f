/* Flaws that one plain run does not show. Built twice: for the test driver, and for a real GPU. */
#include <sqlite3.h>
#include <stdlib.h>

#include "tests/support/blend.h"

/* The flawed variant is the faster, and must lose for this reason. */
static const json_t *assert_caught(blend family, outcome expected, const char *reason) {
    choose_gpu();
    const char *folder = write_blend(family);
    const json_t *result = tune_first(folder, 0);
    assert_string_equal(member_text(result, "winner.config.FLAW"), "none");
    assert_trial(folder, test_format("FLAW=%s", family.flaw), expected, reason);
    return result;
}

static const json_t *assert_wins(blend family) {
    choose_gpu();
    const json_t *result = tune_first(write_blend(family), 0);
    assert_string_equal(member_text(result, "winner.config.FLAW"), family.flaw);
    return result;
}

/* A maximum drops both the old guard byte and a NaN. */
static void a_read_beside_a_buffer_is_caught_and_the_buffer_named(void **state) {
    (void)state;
    const json_t *result = assert_caught((blend){.flaw = "reads_past"}, OUTCOME_WRONG, "it reads outside x");
    assert_contains(member_text(result, "first_failure.detail"), "y[999] is 1.3");
    assert_caught((blend){.flaw = "reads_before", .type = "int"}, OUTCOME_WRONG, "it reads outside x");
}

static void a_read_far_outside_is_caught_even_if_its_value_is_dropped(void **state) {
    (void)state;
    assert_caught((blend){.flaw = "reads_far"}, OUTCOME_CRASHED, "past the end of a buffer");
}

static void a_read_of_what_was_never_written_is_caught(void **state) {
    (void)state;
    assert_caught((blend){.flaw = "reads_scratch"}, OUTCOME_WRONG, "it reads spare before writing it");
    assert_caught((blend){.flaw = "reads_output"}, OUTCOME_WRONG, "it reads y before writing it");
    assert_caught((blend){.flaw = "reads_shared"}, OUTCOME_WRONG, "it reads shared memory");
}

static void a_check_that_the_reference_fails_is_skipped_and_says_so(void **state) {
    (void)state;
    const json_t *result = assert_wins((blend){
        .flaw = "reads_past",
        .reference_flaw = "reads_past",
        .changes = "`parameters`: {`FLAW`: [`reads_past`]}",
    });
    assert_contains(member_text(remark_of(result, "skipped_check"), "message"), "the reference's own result changes");
}

static void state_from_an_earlier_run_is_caught(void **state) {
    (void)state;
    const json_t *result = assert_caught((blend){.flaw = "keeps_peak"}, OUTCOME_WRONG, "y[77] is ");
    assert_string_equal(member_text(remark_of(result, "caught"), "config.FLAW"), "keeps_peak");
    assert_caught((blend){.flaw = "keeps_peak", .type = "int"}, OUTCOME_WRONG, "y[77] is ");
    assert_caught((blend){.flaw = "keeps_first", .changes = "`reference`: `default`"}, OUTCOME_WRONG, "y[77] is ");
}

static void state_is_caught_with_nothing_but_expected_outputs(void **state) {
    (void)state;
    blend stated = {
        .flaw = "keeps_peak",
        .changes = "`reference`: [], `cases`: [{`name`: `stated`, `fill`: {`x`: {`formula`: `1.5`}, `w`: {`formula`: "
                   "`2`}}, `expected`: {`y`: {`constant`: 4.5}}}]",
    };
    assert_caught(stated, OUTCOME_WRONG, "y[77] is 13.5, expected 4.5");
}

static void a_variant_that_is_rarely_wrong_is_caught(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_blend((blend){.flaw = "rarely_wrong"});
    assert_exit(run_tuner("tune", folder, "--check-time", "60s", "--no-profile"), 0);
    assert_trial(folder, "FLAW=rarely_wrong", OUTCOME_WRONG, "a race: in run ");
}

static void constant_inputs_are_varied(void **state) {
    (void)state;
    assert_caught((blend){.flaw = "wrong_weight", .w_fill = "`zeros`"}, OUTCOME_WRONG, "with varied values");
    assert_caught((blend){.flaw = "wrong_weight", .type = "int", .w_fill = "{`constant`: 3}"}, OUTCOME_WRONG,
                  "with varied values");
}

/* With weights that repeat after 32, its indexing is right. */
static void inputs_that_are_given_one_by_one_are_left_as_they_are(void **state) {
    (void)state;
    assert_wins((blend){.flaw = "wrong_weight", .type = "int", .w_fill = "{`formula`: `i % 32`}"});
}

static void all_who_share_a_flaw_fall_and_the_summary_says_why(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_blend((blend){
        .flaw = "keeps_peak",
        .changes = "`parameters`: {`FLAW`: [`none`, `keeps_peak`, `keeps_first`]}",
    });
    const char *summary = assert_exit(run_tuner("tune", folder, "--no-profile"), 0).out;
    assert_contains(summary, "1 ok, 2 wrong  FLAW=none");
    assert_contains(summary, "At n=1000, FLAW=keeps_peak passed its trial, but not the checks of a winner.\n"
                             "  wrong: y[77] is ");
}

static void several_ranks_are_checked_together(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_blend((blend){
        .flaw = "keeps_peak",
        .changes = "`shape`: {`n`: {`max`: 2000}, `world`: {`max`: 2, `default`: 2}}, `ranks`: {},"
                   " `parameters`: {`FLAW`: [`keeps_peak`]}",
    });
    assert_contains(assert_exit(run_tuner("tune", folder, "--ranks", "2", "--share-gpu"), 1).out,
                    "not the checks of a winner.\n  wrong: on rank ");
}

static void run_sql(const char *statements) {
    sqlite3 *database = NULL;
    assert_int_equal(sqlite3_open(getenv("TUNER_DB"), &database), SQLITE_OK);
    assert_int_equal(sqlite3_exec(database, statements, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(database);
}

static void an_incumbent_is_checked_once_and_again_if_it_has_no_evidence(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_blend((blend){.flaw = "rounds_otherwise"});
    const char *evidence = member_text(tune_first(folder, 0), "evidence");
    const json_t *again = tune_first(folder, 0);
    assert_string_equal(member_text(again, "seconds.checking"), "0.0");
    assert_string_equal(member_text(again, "evidence"), evidence);

    run_sql("UPDATE decisions SET evidence = NULL");
    again = tune_first(folder, 0);
    assert_string_equal(member_text(again, "new_trials"), "0");
    assert_string_not_equal(member_text(again, "seconds.checking"), "0.0");
}

static const char *write_counter(const char *widths, int fallback) {
    return write_family(test_format(
        "{`format`: 1, `name`: `twos`, `source`: `subtle.cu`, `shapes`: [{}], `parameters`: {`WIDTH`: %s},"
        " `default`: {`WIDTH`: %d}, `reference`: `default`,"
        " `buffers`: {`x`: {`type`: `i32`, `count`: 256, `role`: `input`},"
        "   `count`: {`type`: `i32`, `count`: 1, `role`: `output`}},"
        " `steps`: [{`kernel`: `count_twos`, `grid`: 1, `block`: 1, `args`: [`x`, `count`, {`i32`: `WIDTH`}]}]}",
        widths, fallback));
}

static void a_default_that_is_the_odd_one_out_leaves_no_winner(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_counter("[1, 2, 4, 8, 16]", 16);
    for (int run = 0; run < 2; run++) {
        process_result result = assert_exit(run_tuner("tune", folder), 1);
        assert_contains(result.out, "4 variants agree with each other, and 0 with the default: count[0] is ");
        assert_contains(result.out, "Replace \"reference\": \"default\" by");
        assert_contains(result.err, "the default configuration is the odd one out");
    }
    assert_exit(run_tuner("best", folder), 1);

    assert_contains(assert_exit(run_tuner("tune", write_counter("[2, 4, 8, 16, 32]", 2)), 0).out, "3 ok, 2 wrong");
}

static void an_assumed_fill_is_named(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_counter("[1]", 1);
    assert_contains(assert_exit(run_tuner("tune", folder), 0).err,
                    "x has no \"fill\", so it gets integers from 0 to 100");

    /* All weights are then 7, so that it is right. */
    folder = write_blend(
        (blend){.flaw = "wrong_weight", .type = "int", .w_fill = "{`integers`: [`n // 142`, `7000 // n`]}"});
    process_result result = assert_exit(run_tuner("tune", folder), 0);
    assert_lacks(result.err, "has no \"fill\"");
    assert_contains(result.out, "2 ok ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_read_beside_a_buffer_is_caught_and_the_buffer_named),
        cmocka_unit_test(a_read_far_outside_is_caught_even_if_its_value_is_dropped),
        cmocka_unit_test(a_read_of_what_was_never_written_is_caught),
        cmocka_unit_test(a_check_that_the_reference_fails_is_skipped_and_says_so),
        cmocka_unit_test(state_from_an_earlier_run_is_caught),
        cmocka_unit_test(state_is_caught_with_nothing_but_expected_outputs),
        cmocka_unit_test(a_variant_that_is_rarely_wrong_is_caught),
        cmocka_unit_test(constant_inputs_are_varied),
        cmocka_unit_test(inputs_that_are_given_one_by_one_are_left_as_they_are),
        cmocka_unit_test(all_who_share_a_flaw_fall_and_the_summary_says_why),
        cmocka_unit_test(several_ranks_are_checked_together),
        cmocka_unit_test(an_incumbent_is_checked_once_and_again_if_it_has_no_evidence),
        cmocka_unit_test(a_default_that_is_the_odd_one_out_leaves_no_winner),
        cmocka_unit_test(an_assumed_fill_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
