/* A plan as text. It says all that a run depends on, so people read it and fingerprints hash it. */
#ifndef KERNELS_PLAN_DESCRIBE_H
#define KERNELS_PLAN_DESCRIBE_H

#include "kernels/plan/plan.h"

/* Each appends one line, without its newline. Changing how they spell things changes every stored fingerprint. */
void plan_describe_buffer(const plan *plan, size_t index, text *out);
void plan_describe_step(const plan *plan, size_t index, text *out);

/* What all ranks must agree on: " f32[1024] op=sum". */
void plan_describe_terms(const plan *plan, const plan_collective *collective, text *out);

#endif
