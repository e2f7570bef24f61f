/* Shows, with no GPU, that a family's plans evaluate, its kernels compile, and its arguments and files fit. */
#ifndef TUNER_CHECK_FAMILY_CHECK_H
#define TUNER_CHECK_FAMILY_CHECK_H

#include "tuner/check/plan_check.h"

typedef struct {
    shape shape;
    config config;
    bool over_limit;
    kernel_resources resources; /* Zero if it was not compiled, and of what launchers queue. */
    bool was_built_by[COMPILER_COUNT];
} checked_variant;

/* Start from {.plan_check.compiler = compiler}. */
typedef struct {
    plan_check plan_check;
    ARRAY(checked_variant) variants;
    size_t shapes_without_default; /* At which the default is illegal, so that an untuned query has no answer. */
} family_check;

/*
 * Compiles, at each shape, what verifies trials and the default; and enough further variants that every value of
 * every parameter that is legal somewhere occurs in one. `max_variants` bounds the further ones. The family's mistakes
 * are part of the result, and no failure.
 */
bool family_check_run(compile_pool *pool, const family *family, const gpu_model *gpu, const shape *shapes,
                      size_t shape_count, size_t max_variants, family_check *result, error *err);
void family_check_free(family_check *family_check);

#endif
