#include "tuner/search/pooled_priors.h"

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

bool pooled_priors_build(pooled_priors *priors, const search_state *state, error *err) {
    if (state->priors.count == 0) {
        return true;
    }
    if (!pool(&priors->pooled, state, err)) {
        return false;
    }

    priors->fastest_count = history_fastest(&priors->pooled, priors->fastest, POOLED_PRIORS_MAX_FASTEST);
    priors->guide = surrogate_create(state->space, NULL, err);
    return priors->guide && surrogate_fit(priors->guide, &priors->pooled, LEARNING_STEPS, err);
}

void pooled_priors_free(pooled_priors *priors) {
    surrogate_free(priors->guide);
    history_free(&priors->pooled);
    *priors = (pooled_priors){0};
}
