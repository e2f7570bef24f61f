/* A plan may have dozens of kernels, each of which takes NVRTC a second or so. */
#ifndef TUNER_LIBRARY_PRECOMPILE_H
#define TUNER_LIBRARY_PRECOMPILE_H

#include "kernels/compile/compiler.h"

/* Fills the cache on several threads, which have ended when it returns. Loading the plan reports what failed. */
void precompile(const compiler *compiler, const plan *plan, int compute_capability);

#endif
