/* What a strategy sees and must do. To add one, define it in a file of its own and list it in search.c. */
#ifndef TUNER_SEARCH_STRATEGY_H
#define TUNER_SEARCH_STRATEGY_H

#include "tuner/search/history.h"

/* search.c keeps this up to date. A strategy only reads it, and draws from `rng`. */
typedef struct {
    const space *space;
    history tried;         /* Everything proposed, claimed or reported. All of it lies in the space. */
    ARRAY(history) priors; /* One per related problem, the closest first. Each holds a success. */
    rng rng;
} search_state;

typedef struct strategy {
    const char *name;

    /* The strategy's own memory, which `propose` is handed. Both are NULL when it needs none. */
    void *(*create)(const space *space, error *err);
    void (*destroy)(void *memory);

    /* A configuration of the space that is not in `state->tried`. An indexed space is known to have one left. */
    bool (*propose)(void *memory, search_state *state, config *result, error *err);
} strategy;

extern const strategy exhaustive_strategy;
extern const strategy random_strategy;

/* A uniform draw among the untried configurations: the random strategy, and the others' last resort. */
bool random_untried(search_state *state, config *result, error *err);

#endif
