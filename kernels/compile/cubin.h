/* What a compiled kernel says about itself. A CUBIN is an ELF file, so reading it needs no driver. */
#ifndef KERNELS_COMPILE_CUBIN_H
#define KERNELS_COMPILE_CUBIN_H

#include "kernels/compile/binary.h"

typedef struct {
    int registers;       /* Per thread. */
    int local_bytes;     /* Per thread: spilled registers, and arrays that did not fit in any. */
    int shared_bytes;    /* Static, per block. */
    int parameter_bytes; /* Of all its parameters, with their padding. */
    int parameter_count;
} kernel_resources;

kernel_resources cubin_resources(const binary *binary);

typedef struct {
    const char *symbol; /* Points into the binary. */
    size_t bytes;
} cubin_variable;

/* The variable that the source calls `name`, such as "filters::taps". Fails with ERROR_INVALID unless it holds `bytes`.
 */
bool cubin_find_variable(const binary *binary, const char *name, size_t bytes, cubin_variable *result, error *err);

#endif
