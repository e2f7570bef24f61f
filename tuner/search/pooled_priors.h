/* What related problems measured, pooled into one prediction for every configuration. */
#ifndef TUNER_SEARCH_POOLED_PRIORS_H
#define TUNER_SEARCH_POOLED_PRIORS_H

#include "tuner/search/strategy.h"
#include "tuner/search/surrogate.h"

enum {
    POOLED_PRIORS_MAX_FASTEST = 32
};

/* Start from {0}, which is also what no priors give. It must not move once built. */
typedef struct {
    history pooled; /* Times are relative to the winners'. */
    surrogate *guide;
    const observation *fastest[POOLED_PRIORS_MAX_FASTEST]; /* The fastest of `pooled`. */
    size_t fastest_count;
} pooled_priors;

bool pooled_priors_build(pooled_priors *priors, const search_state *state, error *err);
void pooled_priors_free(pooled_priors *priors);

#endif
