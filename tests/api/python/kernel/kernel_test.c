/* tuner.Kernel on the test driver. The cases are in test_*.py. */
#include "tests/api/python/python.h"
#include "tests/support/gpu.h"

#define CASES(name) ("tests/api/python/kernel/test_" name ".py")

static int set_up(void **state) {
    (void)state;
    use_test_driver();
    return 0;
}

/* PyTorch is slow under ASan, so there it is left with the cases that reach C code which no other test does. */
static void a_kernel_is_described_tuned_and_saved(void **state) {
    (void)state;
    if (*sanitizer_runtime()) {
        assert_pytest(CASES("tuning"), "-k", "scalars or few_elements");
        return;
    }
    assert_pytest(CASES("describing"), CASES("examples"), CASES("tuning"), CASES("saving"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_kernel_is_described_tuned_and_saved)};
    return cmocka_run_group_tests(tests, set_up, NULL);
}
