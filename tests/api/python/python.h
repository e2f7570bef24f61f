/* Lets the programs that a test starts import the Python package, on the library of this build. */
#ifndef TESTS_API_PYTHON_PYTHON_H
#define TESTS_API_PYTHON_PYTHON_H

#include "tests/support/process.h"

/* Runs `script argument`, with the package taken from this folder. `argument` may be NULL. */
process_result run_python(const char *package_folder, const char *script, const char *argument);

#endif
