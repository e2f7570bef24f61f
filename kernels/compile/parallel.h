/* A plan may have dozens of kernels, each of which takes NVRTC a second or so. */
#ifndef KERNELS_COMPILE_PARALLEL_H
#define KERNELS_COMPILE_PARALLEL_H

#include "kernels/compile/compiler.h"

/* Fills the cache on several threads, which have ended when it returns. Loading the plan reports what failed. */
void compile_in_parallel(const compiler *compiler, const plan *plan, int compute_capability);

#endif
