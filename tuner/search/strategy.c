#include "tuner/search/strategy.h"

/* A space that is not indexed cannot tell when it is used up, so this many draws in vain end the search. */
enum {
    MAX_FAILED_DRAWS = 256
};

/* The winners of more distant problems must not use up a short run. */
enum {
    MAX_PRIOR_WINNERS = 8
};

bool untried_at_random(search_state *state, config *result, error *err) {
    bool one_is_left = space_is_indexed(state->space);
    for (size_t draws = 0; one_is_left || draws < MAX_FAILED_DRAWS; draws++) {
        if (space_sample(state->space, &state->rng, result) && !history_find(&state->tried, result)) {
            return true;
        }
    }
    return error_set(err, ERROR_NOT_FOUND, "sampling finds no configuration that is still untried");
}

bool untried_prior_winner(const search_state *state, config *result) {
    for (size_t i = 0; i < state->priors.count && i < MAX_PRIOR_WINNERS; i++) {
        const config *winner = &state->priors.items[i].winner.config;
        if (!history_find(&state->tried, winner)) {
            *result = *winner;
            return true;
        }
    }
    return false;
}
