#ifndef TESTS_DRIVER_FUNCTION_H
#define TESTS_DRIVER_FUNCTION_H

#include "tests/driver/machine.h"

/* What a CUfunction points to. */
struct CUfunc_st {
    const host_kernel *kernel;
    const char *name;
    int dynamic_shared_limit;
};

#endif
