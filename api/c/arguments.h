/* Whether a plan's arguments are what its kernels take. The driver tells only their sizes, and a float has an int's. */
#ifndef API_C_ARGUMENTS_H
#define API_C_ARGUMENTS_H

#include "kernels/compile/compiler.h"

/* The kernels must be known to compile. It costs another compile of each, which is cached. A misfit is ERROR_INVALID.
 */
bool arguments_check(const compiler *compiler, const plan *plan, int compute_capability, error *err);

#endif
