/* Uniform draws without repeats: the yardstick for the other strategies. */
#include "tuner/search/strategy.h"

/* A space that is not indexed cannot tell when it is used up, so this many draws in vain end the search. */
enum {
    MAX_BLIND_DRAWS = 256
};

bool random_untried(search_state *state, config *result, error *err) {
    bool one_is_left = space_is_indexed(state->space);
    for (size_t draws = 0; one_is_left || draws < MAX_BLIND_DRAWS; draws++) {
        if (space_sample(state->space, &state->rng, result) && !history_find(&state->tried, result)) {
            return true;
        }
    }
    return error_set(err, ERROR_NOT_FOUND, "sampling finds no configuration that is still untried");
}

static bool random_propose(void *memory, search_state *state, config *result, error *err) {
    (void)memory;
    return random_untried(state, result, err);
}

const strategy random_strategy = {.name = "random", .propose = random_propose};
