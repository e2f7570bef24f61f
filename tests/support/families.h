/* Families made for one test, on the kernels of tests/families, and what became of their trials. */
#ifndef TESTS_SUPPORT_FAMILIES_H
#define TESTS_SUPPORT_FAMILIES_H

#include "kernels/model/trial.h"
#include "tests/support/testing.h"

/* Writes the manifest, with ` for ", into a new test_folder beside copies of the sources, and gives that folder. */
const char *write_family(const char *manifest);

/* Writes it and loads it, which must succeed. */
family *load_family(const char *manifest);

/* The first manifest, with the members of the second in place of its own. */
const char *change_manifest(const char *original, const char *changes);

/*
 * The manifest of the family `negate` of faults.cu, at n = 1000. Its parameter FAULT takes the names of that file's
 * faults, in lower case, and US is how long the kernel lasts. The members of `changes` replace the manifest's.
 */
const char *negate_manifest(const char *changes);

/* The latest trial in $TUNER_DB of this configuration, at the family's first shape. The family must have a winner. */
trial stored_trial(const char *family_folder, const char *typed_config);

/* Asserts its outcome, and that its detail holds `part`. */
void assert_trial(const char *family_folder, const char *typed_config, outcome expected, const char *part);

#endif
