/* What a strategy sees and must do. To add one, define it in a file of its own and list it in search.c. */
#ifndef TUNER_SEARCH_STRATEGY_H
#define TUNER_SEARCH_STRATEGY_H

#include "tuner/search/history.h"

/* What a related problem measured, as far as it lies in the space. */
typedef struct {
    history results;
    observation winner;
} prior;

/* search.c keeps this up to date. A strategy only reads it, and draws from `rng`. */
typedef struct {
    const space *space;
    history tried;       /* Everything proposed, claimed or reported. All of it lies in the space. */
    ARRAY(prior) priors; /* The closest first. */
    rng rng;
} search_state;

typedef struct strategy {
    const char *name;

    /* The strategy's own memory, which `propose` is handed. Both are NULL when it needs none. */
    void *(*create)(search_state *state, error *err);
    void (*destroy)(void *memory);

    /* A configuration of the space that is not in `state->tried`. An indexed space is known to have one left. */
    bool (*propose)(void *memory, search_state *state, config *result, error *err);
} strategy;

extern const strategy exhaustive_strategy;
extern const strategy guided_strategy;
extern const strategy local_strategy;
extern const strategy random_strategy;

/* A uniform draw among the untried configurations. It fails only when sampling finds none. */
bool untried_at_random(search_state *state, config *result, error *err);

/* The winner of the closest related problem whose winner is untried, if there is one. */
bool untried_prior_winner(const search_state *state, config *result);

#endif
