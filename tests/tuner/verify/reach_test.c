/* The shapes and alignments at which a winner may answer. Built twice: for the test driver, and for a real GPU. */
#include <stdlib.h>

#include "tests/support/blend.h"

static const char *folder;

static const json_t *tune_blend(blend family) {
    choose_gpu();
    folder = write_blend(family);
    const json_t *result = tune_first(folder, 0);
    assert_string_equal(member_text(result, "winner.config.FLAW"), family.flaw);
    return result;
}

static const char *best_at(const char *shape, int status) {
    return assert_exit(run_tuner("best", folder, "--shape", shape), status).out;
}

static void assert_own_shape_only(const json_t *result, const char *constraint) {
    assert_string_equal(member_text(result, "evidence.least.n"), "1000");
    assert_string_equal(member_text(result, "evidence.most.n"), "1000");
    assert_string_equal(member_text(remark_of(result, "own_shape_only"), "constraint"), constraint);
}

static void a_right_winner_reaches_from_the_smallest_shape_to_far_larger_ones(void **state) {
    (void)state;
    const json_t *result = tune_blend((blend){.flaw = "rounds_otherwise"});
    assert_string_equal(member_text(result, "evidence.least.n"), "1");
    assert_true(strtol(member_text(result, "evidence.most.n"), NULL, 10) >= 2000);
    assert_string_equal(member_text(result, "evidence.alignments"), "{\"x\":4,\"w\":4,\"y\":4}");
    assert_string_equal(member_text(result, "remarks"), "[]");
}

static void a_winner_that_drops_the_tail_keeps_its_own_shape(void **state) {
    (void)state;
    const json_t *result = tune_blend((blend){.flaw = "drops_tail"});
    assert_own_shape_only(result, "FLAW != 'drops_tail' or n % 4 == 0");
    assert_contains(member_text(remark_of(result, "own_shape_only"), "message"),
                    "fails at n=1001.\n  wrong: y[1000] is nan");
    assert_contains(best_at("n=1000", 0), "drops_tail");
    assert_contains(best_at("n=1003", 0), "FLAW=none");
}

static void the_constraint_that_was_suggested_gives_it_a_range(void **state) {
    (void)state;
    const json_t *result =
        tune_blend((blend){.flaw = "drops_tail", .changes = "`constraints`: [`FLAW != 'drops_tail' or n % 4 == 0`]"});
    assert_string_equal(member_text(result, "evidence.least.n"), "4");
    assert_string_equal(member_text(result, "remarks"), "[]");
}

static void much_smaller_shapes_are_tried(void **state) {
    (void)state;
    assert_own_shape_only(tune_blend((blend){.flaw = "wrong_when_small"}), "FLAW != 'wrong_when_small' or n >= 127");
}

static void a_winner_that_fails_only_when_much_larger_answers_as_far_as_it_passed(void **state) {
    (void)state;
    choose_gpu();
    folder = write_blend((blend){.flaw = "wrong_when_large"});
    assert_contains(assert_exit(run_tuner("tune", folder, "--check-time", "20s"), 0).out, "or n <= 1000\"");
    assert_contains(best_at("n=6000", 0), "FLAW=none");
    assert_contains(best_at("n=99999", 0), "FLAW=none");
    assert_contains(best_at("n=1001", 0), "FLAW=wrong_when_large");
    assert_contains(best_at("n=300", 0), "FLAW=wrong_when_large");
}

static void a_default_that_fails_only_when_much_larger_is_not_served_there(void **state) {
    (void)state;
    choose_gpu();
    folder = write_blend((blend){.flaw = "none", .changes = "`parameters`: {`FLAW`: [`wrong_when_large`]}"});
    assert_exit(run_tuner("tune", folder, "--check-time", "20s"), 0);
    best_at("n=1000", 0);
    best_at("n=6000", 1);
}

/* The winner cannot be checked there either, and may well share the fault. */
static void a_default_that_fails_as_the_reference_is_not_served_there(void **state) {
    (void)state;
    const char *types[] = {NULL, "int"};
    for (size_t i = 0; i < 2; i++) {
        choose_gpu();
        folder = write_blend((blend){
            .flaw = "none",
            .type = types[i],
            .changes = "`parameters`: {`FLAW`: [`drops_tail`, `none`]}, `reference`: `default`",
        });
        assert_own_shape_only(tune_first(folder, 0), "n % 4 == 0");
        best_at("n=1000", 0);
        best_at("n=1003", 1);
        best_at("n=999", 1);
    }
}

static void a_default_that_is_the_reference_may_not_read_outside_at_other_shapes(void **state) {
    (void)state;
    choose_gpu();
    folder = write_blend((blend){
        .flaw = "none",
        .changes = "`parameters`: {`FLAW`: [`reads_past_when_ragged`]}, `reference`: `default`",
    });
    assert_own_shape_only(tune_first(folder, 0), "n % 8 == 0");
    best_at("n=1003", 1);
}

static void a_default_is_not_blamed_for_integers_that_may_not_suit_the_shape(void **state) {
    (void)state;
    choose_gpu();
    folder = write_blend((blend){
        .flaw = "none",
        .type = "int",
        .w_fill = "{`formula`: `i`}",
        .changes = "`parameters`: {`FLAW`: [`drops_tail`]}, `reference`: `default`",
    });
    assert_non_null(remark_of(tune_first(folder, 0), "unchecked_shape"));
    best_at("n=2000", 0);
}

static void a_default_that_fails_elsewhere_too_is_not_served_there(void **state) {
    (void)state;
    choose_gpu();
    folder = write_blend((blend){.flaw = "none",
                                 .changes = "`parameters`: {`FLAW`: [`drops_tail`, `wrong_when_small`]},"
                                            " `default`: {`FLAW`: `wrong_when_small`}"});
    assert_non_null(remark_of(tune_first(folder, 0), "own_shape_only"));
    best_at("n=3", 1);
}

static void a_limit_only_ends_the_range(void **state) {
    (void)state;
    const json_t *result = tune_blend((blend){
        .flaw = "wrong_when_large",
        .changes = "`constraints`: [`FLAW == 'none' or n <= 4500`]",
    });
    assert_in_range(strtol(member_text(result, "evidence.most.n"), NULL, 10), 2000, 4500);
    assert_string_equal(member_text(result, "remarks"), "[]");
}

static void a_shape_at_which_the_reference_fails_proves_nothing(void **state) {
    (void)state;
    const json_t *result = tune_blend((blend){.flaw = "rounds_otherwise", .reference_flaw = "drops_tail"});
    assert_string_equal(member_text(remark_of(result, "unchecked_shape"), "constraint"), "n % 4 == 0");
    assert_null(remark_of(result, "own_shape_only"));
    assert_contains(best_at("n=1000", 0), "FLAW=rounds_otherwise");
    assert_contains(best_at("n=999", 0), "FLAW=none");
}

static void the_alignment_that_each_buffer_needs_is_found(void **state) {
    (void)state;
    const json_t *result = tune_blend((blend){.flaw = "needs_alignment"});
    assert_string_equal(member_text(result, "evidence.alignments"), "{\"x\":16,\"w\":4,\"y\":4}");
    assert_contains(member_text(remark_of(result, "alignment"), "message"), "x to 16 bytes");
    assert_string_equal(member_text(result, "evidence.least.n"), "1");
}

static void an_alignment_that_only_other_shapes_need_is_found_too(void **state) {
    (void)state;
    const json_t *result =
        tune_blend((blend){.flaw = "needs_alignment_when_round", .changes = "`shapes`: [{`n`: 1001}]"});
    assert_string_equal(member_text(result, "evidence.alignments.x"), "16");
    assert_null(remark_of(result, "own_shape_only"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_right_winner_reaches_from_the_smallest_shape_to_far_larger_ones),
        cmocka_unit_test(a_winner_that_drops_the_tail_keeps_its_own_shape),
        cmocka_unit_test(the_constraint_that_was_suggested_gives_it_a_range),
        cmocka_unit_test(much_smaller_shapes_are_tried),
        cmocka_unit_test(a_winner_that_fails_only_when_much_larger_answers_as_far_as_it_passed),
        cmocka_unit_test(a_default_that_fails_only_when_much_larger_is_not_served_there),
        cmocka_unit_test(a_default_that_fails_as_the_reference_is_not_served_there),
        cmocka_unit_test(a_default_that_is_the_reference_may_not_read_outside_at_other_shapes),
        cmocka_unit_test(a_default_is_not_blamed_for_integers_that_may_not_suit_the_shape),
        cmocka_unit_test(a_default_that_fails_elsewhere_too_is_not_served_there),
        cmocka_unit_test(a_limit_only_ends_the_range),
        cmocka_unit_test(a_shape_at_which_the_reference_fails_proves_nothing),
        cmocka_unit_test(the_alignment_that_each_buffer_needs_is_found),
        cmocka_unit_test(an_alignment_that_only_other_shapes_need_is_found_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
