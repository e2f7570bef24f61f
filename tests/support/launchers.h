/* Families on the kernels and the launchers of tests/families/launchers.cu. */
#ifndef TESTS_SUPPORT_LAUNCHERS_H
#define TESTS_SUPPORT_LAUNCHERS_H

#include "tests/support/testing.h"

/*
 * Writes the family `slices` into a new test_folder, and gives that. It has the input x, which counts from 0, and the
 * output y, both of n = 64 floats; y is expected to be x + 0.5. Its one step calls add_by_slices, and the parameter
 * SLICE (16, 64) sets the constant of that name. The members of `changes`, with ` for ", replace the manifest's.
 */
const char *write_slices_family(const char *changes);

#endif
