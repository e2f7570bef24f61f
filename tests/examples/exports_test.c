/* The examples that take a winner home. Built twice: to compile them, and to run them on a real GPU. */
#include <stdlib.h>

#include "tests/support/compiler.h"
#include "tests/support/gpu.h"

#ifdef ON_REAL_GPU
#define ARCHITECTURE "native"
#else
#define ARCHITECTURE "sm_90"
#endif

static const char *copy_example(const char *name, const char *copy_name) {
#ifdef ON_REAL_GPU
    require_gpu();
#endif
    if (!compiler_exists(LANGUAGE_CUDA)) {
        skip();
    }
    const char *parent = test_folder();
    setenv("TUNER_PATH", parent, true);
    const char *folder = test_format("%s/%s", parent, copy_name);
    assert_exit(run_program("cp", "-RL", test_format("examples/%s", name), folder), 0);
    return folder;
}

/* Builds it, and on a GPU runs it with no database. */
static void assert_works(const char *folder, const char *name, const char *printed) {
    assert_exit(run_program("sh", "-c", "make -C \"$1\" TUNER=\"$PWD/$2\" NVCC=\"$3\" ARCHITECTURE=$4", "-", folder,
                            TUNER_BINARY, nvcc_path, ARCHITECTURE),
                0);
    const char *program = test_format("%s/%s", folder, name);
    const char *needs = assert_exit(run_program("readelf", "--dynamic", program), 0).out;
    assert_lacks(needs, "libtuner");
    assert_lacks(needs, "libnvrtc");
    assert_lacks(needs, "libsqlite");

#ifdef ON_REAL_GPU
    const char *output = assert_exit(run_program("env", "TUNER_DB=/absent", program), 0).out;
    print_message("%s", output);
    assert_contains(output, printed);
#else
    (void)printed;
#endif
}

static void a_users_kernel_is_dispatched_through_the_header(void **state) {
    (void)state;
    const char *folder = copy_example("own_kernel", "saxpy");
#ifdef ON_REAL_GPU
    assert_exit(run_tuner("tune", folder), 0);
#else
    test_database_create();
    assert_exit(run_tuner("check", folder), 0);
#endif
    assert_works(folder, "saxpy", "(tuned for this shape and GPU): right");
}

static void qr_runs_from_the_exported_file(void **state) {
    (void)state;
    const char *folder = copy_example("exported_qr", "program");
    test_database_create();
    assert_works(folder, "qr", ": right");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_users_kernel_is_dispatched_through_the_header),
        cmocka_unit_test(qr_runs_from_the_exported_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
