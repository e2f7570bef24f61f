/* Runs Python, and this folder's cases, on the package of this build. */
#ifndef TESTS_API_PYTHON_PYTHON_H
#define TESTS_API_PYTHON_PYTHON_H

#include "tests/support/process.h"

/* With the interpreter that tools/setup has installed beside a CPU PyTorch, or else that on PATH. */
#define run_python(...) run_python_with((const char *[]){__VA_ARGS__, NULL})
process_result run_python_with(const char *const *arguments);

/* Fails the test unless all cases in these files or folders pass. */
#define assert_pytest(...)                                                                                             \
    check_pytest(run_python("-m", "pytest", "-q", "--tb=short", "-pno:cacheprovider", __VA_ARGS__))
void check_pytest(process_result result);

#endif
