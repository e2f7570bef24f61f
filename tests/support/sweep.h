/* Runs variants of a built-in family on the real GPU, inside the test's own process. */
#ifndef TESTS_SUPPORT_SWEEP_H
#define TESTS_SUPPORT_SWEEP_H

#include "tests/support/gpu.h"
#include "tuner/measure/loaded_variant.h"

/* One context serves the whole program. With no GPU, the test is skipped. */
const gpu_session *shared_gpu_session(void);

/* Called with the first case's inputs, and the variant's outputs for them, in place. */
typedef void variant_check(const loaded_variant *variant);

/*
 * Takes the default and every `stride`-th legal configuration at this shape. Each must pass all of the family's cases,
 * one run after another on the same scratch, and then `check` unless that is NULL. With no GPU, the test is skipped.
 */
void sweep_variants(const char *family_name, const char *typed_shape, uint64_t stride, variant_check *check);

/* A copy on the host, which the caller frees. */
void *download_buffer(const loaded_variant *variant, const char *name);

#endif
