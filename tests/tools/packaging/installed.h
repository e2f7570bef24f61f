#ifndef TESTS_TOOLS_PACKAGING_INSTALLED_H
#define TESTS_TOOLS_PACKAGING_INSTALLED_H

#include "tests/support/process.h"

/* Tunes a family on the test driver, asks for the winner, exports it and runs it, all with what is under `prefix`. */
void assert_installation_works(const char *prefix);

#endif
