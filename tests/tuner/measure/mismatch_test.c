#include "tuner/measure/mismatch.h"

#include "tests/support/testing.h"

static void every_stored_wording_has_its_cause_and_is_written_alike(void **state) {
    (void)state;
    static const char *const details[MISMATCH_CAUSE_COUNT] = {
        [MISMATCH_BEYOND_TOLERANCE] = "within[7] is -nan, expected 3e-08 within 0.0012",
        [MISMATCH_NOT_EXACT] = "y[7] is 2, expected 3 exactly, as the tolerance says",
        [MISMATCH_UNWRITTEN] = "y[7] is 18446744073709551615, expected 0, as if never written",
        [MISMATCH_CHANGED_INPUT] = "it changed an input: x[7] is 2, expected 3",
        [MISMATCH_RESIDUAL] = "r[7] is 2.5, and the checker's bound is 1",
        [MISMATCH_UNEXPLAINED] = "y[7] is 1.0000001, expected 1",
    };
    for (mismatch_cause cause = MISMATCH_NONE + 1; cause < MISMATCH_CAUSE_COUNT; cause++) {
        mismatch found = mismatch_read(test_format("on rank 12: %s (case within, expected)", details[cause]));
        assert_int_equal(found.cause, cause);
        assert_int_equal(found.index, 7);
        assert_false(found.has_conditions);

        text written = {0};
        mismatch_append(&found, &written);
        assert_string_equal(test_keep(&written), details[cause]);
    }
}

static void other_failures_are_none_whatever_words_they_hold(void **state) {
    (void)state;
    assert_int_equal(mismatch_read("").cause, MISMATCH_NONE);
    assert_int_equal(mismatch_read("it wrote y[9], outside the buffer's 9 elements").cause, MISMATCH_NONE);
    assert_int_equal(mismatch_read("the reference said y[1] is 2, expected 3").cause, MISMATCH_NONE);
}

static void a_near_miss_reads_back(void **state) {
    (void)state;
    text detail = {0};
    text_append(&detail, "y[0] is 1.001, expected 1 within 0.0002");
    mismatch_append_near_miss((near_miss){{0.001, 1e-4}, 12.5}, &detail);
    mismatch found = mismatch_read(test_keep(&detail));
    assert_true(found.has_conditions);
    assert_true(found.near_miss.needed.absolute == 0.002 && found.near_miss.needed.relative == 1e-4);
    assert_true(found.near_miss.time_us == 12.5);
}

static void variants_agree_only_on_one_value_of_one_element(void **state) {
    (void)state;
    const char *first = "y[7] is 2, expected 3 within 0.1";
    assert_true(mismatches_agree(first, "y[7] is 2.1, expected 3 within 0.1"));
    assert_false(mismatches_agree(first, "y[7] is 2.5, expected 3 within 0.1"));
    assert_false(mismatches_agree(first, "y[70] is 2, expected 3 within 0.1"));
    assert_false(mismatches_agree(first, "y[7] is 2, expected 3, as if never written"));
    assert_false(mismatches_agree(first, "y[7] is 2, expected 3 within 0.1; a race"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_stored_wording_has_its_cause_and_is_written_alike),
        cmocka_unit_test(other_failures_are_none_whatever_words_they_hold),
        cmocka_unit_test(a_near_miss_reads_back),
        cmocka_unit_test(variants_agree_only_on_one_value_of_one_element),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
