/* Shows, with no GPU, that a family's plans evaluate, its kernels compile, and its arguments and files fit. */
#ifndef TUNER_TUNING_SURVEY_H
#define TUNER_TUNING_SURVEY_H

#include "tuner/tuning/audit.h"

typedef struct {
    shape shape;
    config config;
    bool over_limit;
    kernel_resources resources; /* Zero if it was not compiled. */
} surveyed_variant;

/* Start from {.audit.compiler = compiler}. */
typedef struct {
    audit audit;
    ARRAY(surveyed_variant) variants;
    size_t shapes_without_default; /* At which the default is illegal, so that an untuned query has no answer. */
} survey;

/*
 * Compiles, at each shape, what verifies trials and the default; and enough further variants that every value of
 * every parameter that is legal somewhere occurs in one. `max_variants` bounds the further ones. The family's mistakes
 * are part of the result, and no failure.
 */
bool survey_family(compile_pool *pool, const family *family, const gpu_model *gpu, const shape *shapes,
                   size_t shape_count, size_t max_variants, survey *result, error *err);
void survey_free(survey *survey);

#endif
