/* Compiling inside another program's process. A plan may have dozens of kernels, each of which takes a second or so. */
#ifndef KERNELS_COMPILE_PARALLEL_H
#define KERNELS_COMPILE_PARALLEL_H

#include "kernels/compile/compiler.h"

/*
 * Fills the cache on several threads, which have ended when it returns, and which leave the process's signals alone.
 * A kernel that does not compile is ERROR_INVALID.
 */
bool compile_plan(const compiler *compiler, const plan *plan, int compute_capability, error *err);

#endif
