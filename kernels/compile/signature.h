/* The parameters of a kernel or a launcher as the compiler sees them, and whether a launch's arguments fit them. It
 * needs no GPU. */
#ifndef KERNELS_COMPILE_SIGNATURE_H
#define KERNELS_COMPILE_SIGNATURE_H

#include "kernels/compile/compiler.h"

typedef struct {
    bool is_pointer;
    bool is_known; /* Whether it is, or points to, one of the element types. */
    element_type type;
    size_t bytes;
} kernel_parameter;

typedef struct {
    kernel_parameter parameters[STEP_MAX_ARGUMENTS];
    size_t count; /* Without a launcher's streams and handles. May exceed the room. */
    bool is_known;
} signature;

/* Compiles a probe beside the kernel's source, in this process: ask only about a kernel that is known to compile. */
bool signature_read(const compiler *compiler, const plan_kernel *kernel, int compute_capability, signature *result,
                    error *err);

typedef enum {
    ARGUMENT_FITS,
    ARGUMENT_IS_DOUBTFUL, /* A buffer read as another type, which a kernel may do on purpose. */
    ARGUMENT_IS_WRONG
} argument_fit;

/* Unless it fits, `why` says how they differ, and what to write instead. */
argument_fit signature_compare(const kernel_parameter *parameter, const plan *plan, const plan_argument *argument,
                               error *why);

#endif
