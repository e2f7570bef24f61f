/* Builds programs around an exported header, with every warning that a careful user has on. */
#ifndef TESTS_SUPPORT_COMPILER_H
#define TESTS_SUPPORT_COMPILER_H

#include "tests/support/process.h"

extern const char nvcc_path[];

typedef enum {
    LANGUAGE_C99,
    LANGUAGE_CPP11,
    LANGUAGE_CUDA
} language;

bool compiler_exists(language language);

/* Gives the path of the program. It finds headers in `folder`. `extra_flag` may be NULL. */
const char *compiler_build(language language, const char *folder, const char *source, const char *extra_flag);

#endif
