/* Shows, with no GPU, that a family's plans evaluate and its kernels compile. */
#ifndef TUNER_TUNING_SURVEY_H
#define TUNER_TUNING_SURVEY_H

#include "kernels/model/problem.h"
#include "tuner/workers/compile_pool.h"

typedef struct {
    size_t variants;
    size_t over_limit;
    size_t shapes_without_default; /* At which the default is illegal, so that an untuned query has no answer. */
} survey;

/*
 * Compiles, at each shape, what verifies trials and the default; and enough further variants that every value of
 * every parameter that is legal somewhere occurs in one. `max_variants` bounds the further ones. Fails on the first
 * kernel that does not compile, with its log.
 */
bool survey_family(compile_pool *pool, const family *family, const gpu_model *gpu, const shape *shapes,
                   size_t shape_count, size_t max_variants, survey *result, error *err);

#endif
