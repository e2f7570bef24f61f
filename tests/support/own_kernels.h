/* Fixtures for families as users bring them, on the kernels of tests/families/borrowed.cu. */
#ifndef TESTS_SUPPORT_OWN_KERNELS_H
#define TESTS_SUPPORT_OWN_KERNELS_H

#include "tests/support/testing.h"

/* A new test_folder with borrowed.cu, toolkit.cu and what they include. */
const char *own_folder(void);

/* `descriptor` is the header's type, such as "<f4"; with NULL, the file is raw. */
void write_elements(const char *folder, const char *name, const char *descriptor, const void *bytes, size_t size);

/*
 * Writes FOLDER/problem.json, a T1 file for the kernel `shift`, and gives its path. The members of `changes`, written
 * with ` for ", replace those of its KernelSpecification.
 *   Kernel Tuner's dialect: block_size_x (32, 64, 128) and tile (1, 2), with the default as the reference
 *   KTT's dialect:          WIDTH (32, 64), with a ReferenceArgument
 */
const char *write_kernel_tuner_problem(const char *folder, const char *changes);
const char *write_ktt_problem(const char *folder, const char *changes);

#endif
