/* The Python package on the test driver. The cases are in test_*.py. */
#include <stdlib.h>

#include "base/version.h"
#include "tests/api/c/calls.h"
#include "tests/api/python/python.h"

#define CASES(name) "tests/api/python/test_" name ".py"

static int set_up(void **state) {
    (void)state;
    use_test_driver();
    const char *add = write_add_family();
    store_winner(add, &(gpu_model){"Test Driver GPU", 90, 2, 232448}, "n=64", "TIMES=2");
    return setenv("FAMILY", add, true);
}

static void it_has_the_librarys_version(void **state) {
    (void)state;
    assert_string_equal(run_python("-c", "import tuner; print(tuner.__version__)").out, TUNER_VERSION "\n");
}

static void calls_take_any_array_and_name_mistakes(void **state) {
    (void)state;
    assert_pytest(CASES("calls"), CASES("dlpack"));
}

/* These spend their time in PyTorch, which is slow under ASan, and reach no other C code than the calls do. */
static void ops_are_traced_and_differentiated(void **state) {
    (void)state;
    if (*sanitizer_runtime()) {
        skip();
    }
    assert_pytest(CASES("shapes"), CASES("compile"), CASES("linalg"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_has_the_librarys_version),
        cmocka_unit_test(calls_take_any_array_and_name_mistakes),
        cmocka_unit_test(ops_are_traced_and_differentiated),
    };
    return cmocka_run_group_tests(tests, set_up, NULL);
}
