/*
 * Best-first local search: tries the neighbours of the fastest configuration that still has untried ones. When a local
 * optimum is used up it goes on from the runner-up, which carries it over plateaus and shallow dips. It needs no model,
 * and no result before it can propose again.
 */
#include <stdlib.h>

#include "tuner/search/neighbourhood.h"
#include "tuner/search/strategy.h"

enum {
    INITIAL_TRIALS = 12, /* Random ones, to start in a good region. */
    RESTART_PERIOD = 8,  /* After those, every eighth trial is random, and may find a better region. */
    MAX_ORIGINS = 32,
    MAX_NEIGHBOURS = 256,
};

static void *local_create(search_state *state, error *err) {
    return neighbourhood_create(state->space, &state->rng, err);
}

static void local_destroy(void *memory) {
    neighbourhood_free(memory);
}

static bool untried_neighbour(neighbourhood *neighbourhood, search_state *state, config *result) {
    const observation *origins[MAX_ORIGINS];
    size_t origin_count = history_fastest(&state->tried, origins, MAX_ORIGINS);

    for (size_t i = 0; i < origin_count; i++) {
        config neighbours[MAX_NEIGHBOURS];
        size_t count = neighbourhood_list(neighbourhood, &origins[i]->config, &state->rng, neighbours, MAX_NEIGHBOURS);
        for (size_t j = 0; j < count; j++) {
            if (!history_find(&state->tried, &neighbours[j])) {
                *result = neighbours[j];
                return true;
            }
        }
    }
    return false;
}

static bool local_propose(void *memory, search_state *state, config *result, error *err) {
    size_t trial = state->tried.entries.count;
    bool climbs = trial >= INITIAL_TRIALS && trial % RESTART_PERIOD != 0;
    return untried_prior_winner(state, result) || (climbs && untried_neighbour(memory, state, result)) ||
           untried_at_random(state, result, err);
}

const strategy local_strategy = {
    .name = "local",
    .create = local_create,
    .destroy = local_destroy,
    .propose = local_propose,
};
