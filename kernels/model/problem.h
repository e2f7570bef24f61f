/* What one winner is sought for: a family, at one shape, on one model of GPU. With a configuration, it is a variant. */
#ifndef KERNELS_MODEL_PROBLEM_H
#define KERNELS_MODEL_PROBLEM_H

#include "kernels/model/family.h"
#include "kernels/model/gpu.h"

typedef struct {
    const family *family;
    shape shape;
    gpu_model gpu;
} problem;

/* Gives every name of the family's expressions its value, and starts their cost from 0. */
void problem_bind(const problem *problem, const config *config, bindings *bindings);

/* Whether every constraint holds, whatever `prune` says; one that cannot be evaluated does not. `why`, unless NULL,
 * then names it. */
bool problem_allows(const problem *problem, const config *config, error *why);

/* The first of the family's defaults that is meant for this problem and legal there, or else the last. */
const config *problem_default(const problem *problem);

/* The position of the same, among those from `first` on. */
size_t problem_next_default(const problem *problem, size_t first);

/* Fails if a default was passed over here because it cannot be evaluated. */
bool problem_check_default(const problem *problem, error *err);

/* The bytes moved and the operations done by one run; 0 where the manifest does not say. */
typedef struct {
    double bytes;
    double flops;
} work;
work problem_work(const problem *problem);

#endif
