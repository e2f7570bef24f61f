#include "base/quantity.h"
#include "tests/support/testing.h"

static void durations_add_up_their_parts(void **state) {
    (void)state;
    double seconds = 0;
    assert_true(duration_parse("2d1h30m500ms", &seconds) && seconds == 178200.5);
    assert_true(duration_parse("90", &seconds) && seconds == 90);

    const char *const wrong[] = {"", "0s", "-1s", "1h30", "1e3", "inf", "1,5h", "h"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(duration_parse(wrong[i], &seconds));
    }
}

static void sizes_are_in_powers_of_1024(void **state) {
    (void)state;
    uint64_t bytes = 0;
    assert_true(size_parse("4096", &bytes) && bytes == 4096);
    assert_true(size_parse("500m", &bytes) && bytes == 500 << 20);
    assert_true(size_parse("1.5 GiB", &bytes) && bytes == 3 << 29);

    const char *const wrong[] = {"", "0", "-1G", "G", "1X", "1GBs", "1,5G", "99999999999T"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(size_parse(wrong[i], &bytes));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_add_up_their_parts),
        cmocka_unit_test(sizes_are_in_powers_of_1024),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
