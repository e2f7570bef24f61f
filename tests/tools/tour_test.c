/* What tools/quickstart does once it has built, on a machine with no GPU. */
#include <stdlib.h>

#include "tests/support/gpu.h"

static void it_ends_with_a_real_answer_and_a_header(void **state) {
    (void)state;
    use_test_driver();
    setenv("TEST_DRIVER_GPU", "", true);
    const char *folder = test_format("%s/with space", test_folder());

    const char *told = assert_exit(run_program("tools/tour.sh", TUNER_BINARY, folder), 0).out;
    assert_contains(told, "No GPU was found");
    assert_contains(told, "scan is sound for sm_90");
    assert_contains(told, "\"match\":\"exact\",\"verified\":true,\"stale\":false");
    assert_contains(told, "serve --db");
    assert_contains(test_read(test_format("%s/tuned.h", folder)), "tuner_scan_best(");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_ends_with_a_real_answer_and_a_header)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
