/* What related problems measured, pooled into one opinion of every configuration. */
#ifndef TUNER_SEARCH_MODEL_TRANSFER_H
#define TUNER_SEARCH_MODEL_TRANSFER_H

#include "tuner/search/model/surrogate.h"
#include "tuner/search/strategy.h"

enum {
    TRANSFER_MAX_FAVOURITES = 32
};

/* Start from {0}, which is also what no priors give. It must not move once built. */
typedef struct transfer {
    history pooled; /* Times are relative to the winners'. */
    surrogate *guide;
    const observation *favourites[TRANSFER_MAX_FAVOURITES]; /* The fastest of `pooled`. */
    size_t favourite_count;
} transfer;

bool transfer_build(transfer *transfer, const search_state *state, error *err);
void transfer_free(transfer *transfer);

#endif
