/* Tells whether a stored trial still speaks for a variant. */
#ifndef KERNELS_PLAN_FINGERPRINT_H
#define KERNELS_PLAN_FINGERPRINT_H

#include "kernels/model/problem.h"

/*
 * Covers the sources with their includes, the options, the evaluated plan, and how it is verified, and nothing else
 * of the manifest. Two configurations that give the same plan have the same fingerprint. It costs an evaluation of
 * the plan: microseconds for one launch, a millisecond for hundreds.
 */
bool variant_fingerprint(const problem *problem, const config *config, digest *result, error *err);

#endif
