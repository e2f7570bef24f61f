/* Chooses what the programs that a test starts will take for a GPU. */
#ifndef TESTS_SUPPORT_GPU_H
#define TESTS_SUPPORT_GPU_H

#include "tests/support/process.h"

enum {
    TEST_DRIVER_SM_COUNT = 2
};

/* The real one. With none, the test is skipped, or fails when TUNER_REQUIRE_GPU is set. */
void require_gpu(void);

/* The stand-in of tests/driver, with the variables that steer it unset. */
void use_test_driver(void);

/* The same, and for this very process too. */
void load_test_driver(void);

/* For a test that is built once for each. */
#ifdef ON_REAL_GPU
#define choose_gpu require_gpu
#else
#define choose_gpu use_test_driver
#endif

#endif
