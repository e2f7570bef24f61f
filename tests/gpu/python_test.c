/* The Python package against PyTorch, CuPy and JAX, with the shipped winners. The cases are in tests/api/python. */
#include <stdlib.h>

#include "tests/api/python/python.h"
#include "tests/support/gpu.h"

static void the_cases_pass_on_a_gpu(void **state) {
    (void)state;
    require_gpu();
    unsetenv("TUNER_TOOLCHAIN"); /* Its PyTorch has no CUDA. */
    if (run_python("-c", "import pytest, torch; assert torch.cuda.is_available()").status != 0) {
        skip();
    }
    test_folder();
    assert_pytest("tests/api/python");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_cases_pass_on_a_gpu)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
