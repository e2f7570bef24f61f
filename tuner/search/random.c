/* Uniform draws without repeats: the yardstick for the other strategies. */
#include "tuner/search/strategy.h"

static bool random_propose(void *memory, search_state *state, config *result, error *err) {
    (void)memory;
    return untried_at_random(state, result, err);
}

const strategy random_strategy = {.name = "random", .propose = random_propose};
