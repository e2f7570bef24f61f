/* Every configuration, in the space's order. Neighbours in that order share kernels, which suits the compile cache. */
#include <stdlib.h>

#include "tuner/search/strategy.h"

static void *exhaustive_create(search_state *state, error *err) {
    if (!space_is_indexed(state->space)) {
        error_format(err, ERROR_LIMIT, "this space is too large to list; choose a strategy other than exhaustive");
        return NULL;
    }

    uint64_t *position = calloc(1, sizeof *position);
    if (!position) {
        error_out_of_memory(err);
    }
    return position;
}

static bool exhaustive_propose(void *memory, search_state *state, config *result, error *err) {
    (void)err;
    uint64_t *position = memory;
    do {
        *result = space_at(state->space, (*position)++);
    } while (history_find(&state->tried, result));
    return true;
}

const strategy exhaustive_strategy = {
    .name = "exhaustive",
    .create = exhaustive_create,
    .destroy = free,
    .propose = exhaustive_propose,
};
