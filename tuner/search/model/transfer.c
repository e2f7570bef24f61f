#include "tuner/search/model/transfer.h"

enum {
    LEARNING_STEPS = 8
};

/* From the mean relative speed in the priors that tried it. The second closest counts half, the third a third. */
static double pooled_time(const search_state *state, const config *config) {
    double speed = 0;
    double total_weight = 0;
    for (size_t i = 0; i < state->priors.count; i++) {
        const prior *prior = &state->priors.items[i];
        const observation *found = history_find(&prior->results, config);
        if (found) {
            double weight = 1 / (double)(i + 1);
            speed += weight * prior->winner.time / found->time;
            total_weight += weight;
        }
    }
    return speed > 0 ? total_weight / speed : INFINITY;
}

static bool pool(history *pooled, const search_state *state, error *err) {
    for (size_t i = 0; i < state->priors.count; i++) {
        const history *results = &state->priors.items[i].results;
        for (size_t j = 0; j < results->entries.count; j++) {
            const config *config = &results->entries.items[j].config;
            if (!history_find(pooled, config) &&
                !history_put(pooled, &(observation){*config, pooled_time(state, config)}, err)) {
                return false;
            }
        }
    }
    return true;
}

bool transfer_build(transfer *transfer, const search_state *state, error *err) {
    if (state->priors.count == 0) {
        return true;
    }
    if (!pool(&transfer->pooled, state, err)) {
        return false;
    }

    transfer->favourite_count = history_fastest(&transfer->pooled, transfer->favourites, TRANSFER_MAX_FAVOURITES);
    transfer->guide = surrogate_create(state->space, NULL, err);
    return transfer->guide && surrogate_fit(transfer->guide, &transfer->pooled, LEARNING_STEPS, err);
}

void transfer_free(transfer *transfer) {
    surrogate_free(transfer->guide);
    history_free(&transfer->pooled);
    *transfer = (struct transfer){0};
}
