/* Installs the checkout's latest commit from its git URL, and removes the clone before using the result. */
#include <stdlib.h>

#include "tests/tools/packaging/installed.h"

static void a_clone_installs_what_outlives_it(void **state) {
    (void)state;
    const char *checkout = getenv("BUILD_WORKSPACE_DIRECTORY");
    assert_non_null(checkout);
    const char *folder = test_folder();

    /* Bazel takes TEST_TMPDIR as a reason to start afresh. */
    const char *script = "unset TEST_TMPDIR; git clone --quiet --depth=1 \"file://$1\" \"$2/clone\"; cd \"$2/clone\";"
                         " trap 'tools/bazel clean --expunge; rm -rf \"$PWD\"' EXIT; tools/install \"$2/prefix\"";
    assert_exit(run_program("bash", "-euc", script, "-", checkout, folder), 0);
    assert_installation_works(test_format("%s/prefix", folder));
}

static void pip_installs_the_git_url(void **state) {
    (void)state;
    const char *script = "unset TEST_TMPDIR; cd \"$2\"; /usr/bin/python3 -m venv .;"
                         " bin/pip install --no-deps \"git+file://$1\"; bin/python -c 'import tuner';"
                         " PATH= bin/tuner list";
    const char *checkout = getenv("BUILD_WORKSPACE_DIRECTORY");
    assert_contains(assert_exit(run_program("bash", "-euc", script, "-", checkout, test_folder()), 0).out, "scan");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clone_installs_what_outlives_it),
        cmocka_unit_test(pip_installs_the_git_url),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
