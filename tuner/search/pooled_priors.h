/* What related problems measured, pooled into one opinion of every configuration. */
#ifndef TUNER_SEARCH_MODEL_POOLED_PRIORS_H
#define TUNER_SEARCH_MODEL_POOLED_PRIORS_H

#include "tuner/search/model/surrogate.h"
#include "tuner/search/strategy.h"

enum {
    POOLED_PRIORS_MAX_FAVOURITES = 32
};

/* Start from {0}, which is also what no priors give. It must not move once built. */
typedef struct pooled_priors {
    history pooled; /* Times are relative to the winners'. */
    surrogate *guide;
    const observation *favourites[POOLED_PRIORS_MAX_FAVOURITES]; /* The fastest of `pooled`. */
    size_t favourite_count;
} pooled_priors;

bool pooled_priors_build(pooled_priors *pooled_priors, const search_state *state, error *err);
void pooled_priors_free(pooled_priors *pooled_priors);

#endif
