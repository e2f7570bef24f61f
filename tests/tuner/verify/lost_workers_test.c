/* A worker takes about a second to replace on a real GPU, so the checks of a kernel that faults must lose few. */
#include <stdlib.h>

#include "tests/support/blend.h"

/* With no time to spare. Each worker's context is a line of the test driver's log. */
static size_t workers_lost_to(blend family, const char *expected_remark) {
    use_test_driver();
    const char *folder = write_blend(family);
    const char *log = test_format("%s/contexts", folder);
    setenv("TEST_DRIVER_LOG", log, true);
    assert_contains(assert_exit(run_tuner("tune", folder, "--no-profile", "--check-time", "1ms"), 0).out,
                    expected_remark);

    size_t contexts = 0;
    for (const char *letter = test_read(log); *letter; letter++) {
        contexts += *letter == '\n';
    }
    return contexts - 1;
}

/* At its alignment, at the best one, and on each side of the tuned shape to find the constraint. */
static void a_winner_that_faults_at_another_shape_costs_four(void **state) {
    (void)state;
    assert_in_range(workers_lost_to((blend){.flaw = "writes_past_when_ragged"}, "or n % 8 == 0"), 1, 4);
}

static void a_reference_that_faults_at_another_shape_costs_one(void **state) {
    (void)state;
    blend family = {.flaw = "rounds_otherwise", .reference_flaw = "writes_past_when_ragged"};
    assert_int_equal(workers_lost_to(family, "no variant could be checked at n=1001"), 1);
}

static void a_default_that_faults_as_the_reference_costs_three(void **state) {
    (void)state;
    blend family = {
        .flaw = "none",
        .changes = "`parameters`: {`FLAW`: [`writes_past_when_ragged`]}, `reference`: `default`",
    };
    assert_in_range(workers_lost_to(family, "will not answer for other shapes, because it fails at n=1001"), 1, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_winner_that_faults_at_another_shape_costs_four),
        cmocka_unit_test(a_reference_that_faults_at_another_shape_costs_one),
        cmocka_unit_test(a_default_that_faults_as_the_reference_costs_three),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
