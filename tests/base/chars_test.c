#include "tests/support/testing.h"

static void a_copy_is_cut_between_characters(void **state) {
    (void)state;
    char room[4];
    assert_true(string_copy(room, sizeof room, "abc"));
    assert_false(string_copy(room, sizeof room, "ab\xC3\xA9"));
    assert_string_equal(room, "ab");
}

static void a_fraction_is_short_and_reads_back(void **state) {
    (void)state;
    assert_string_equal(string_from_double(0.5).text, "0.5");
    assert_string_equal(string_from_double(-3).text, "-3.0");
    assert_string_equal(string_from_double(1e-6).text, "1e-06");
    assert_string_equal(string_from_double(0.1 + 0.2).text, "0.30000000000000004");
    assert_true(string_to_double("0.30000000000000004", NULL) == 0.1 + 0.2);
}

static void only_a_close_name_is_suggested(void **state) {
    (void)state;
    const char *const names[] = {"ITEMS", "BLOCK", "BLOCKS_PER_SM"};
    assert_string_equal(suggestion_among("BLOK", names, 3).hint, "; did you mean \"BLOCK\"?");
    assert_string_equal(suggestion_among("itmes", names, 3).hint, "; did you mean \"ITEMS\"?");
    assert_string_equal(suggestion_among("STAGES", names, 3).hint, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_copy_is_cut_between_characters),
        cmocka_unit_test(a_fraction_is_short_and_reads_back),
        cmocka_unit_test(only_a_close_name_is_suggested),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
