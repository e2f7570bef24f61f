#include "tests/support/gpu.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void require_gpu(void) {
    static json_t *diagnosis;
    if (!diagnosis) {
        diagnosis = run_tuner_json("doctor");
    }
    if (json_is_true(json_object_get(diagnosis, "can_tune"))) {
        return;
    }
    assert_null(getenv("TUNER_REQUIRE_GPU"));
    skip();
}

static void forget_steering(void) {
    for (size_t i = 0; environ[i];) {
        if (string_starts_with(environ[i], "TEST_DRIVER_")) {
            unsetenv(test_format("%.*s", (int)strcspn(environ[i], "="), environ[i]));
        } else {
            i++;
        }
    }
}

void use_test_driver(void) {
    forget_steering();
    unsetenv("CUDA_HOME"); /* Its CUPTI would come before the test driver's. */

    static bool installed;
    if (installed) {
        return;
    }
    installed = true;

    static const char *const names[] = {"libcuda.so.1", "libcupti.so.12",  "libcupti.so.13", "libnvidia-ml.so.1",
                                        "libnccl.so.2", "libcudart.so.12", "libcudart.so.13"};
    const char *database = getenv("TUNER_DB") ? test_format("%s", getenv("TUNER_DB")) : NULL;
    const char *folder = test_folder();
    char *library = realpath("tests/driver/libtest_driver.so", NULL);
    assert_non_null(library);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_int_equal(symlink(library, test_format("%s/%s", folder, names[i])), 0);
    }
    free(library);

    const char *others = getenv("LD_LIBRARY_PATH");
    setenv("LD_LIBRARY_PATH", others ? test_format("%s:%s", folder, others) : folder, true);
    if (database) {
        setenv("TUNER_DB", database, true);
    }
}

void load_test_driver(void) {
    use_test_driver();
    assert_non_null(dlopen("tests/driver/libtest_driver.so", RTLD_NOW));
    setenv("TUNER_NCCL", "libcuda.so.1", true);
}
