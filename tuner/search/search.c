#include "tuner/search/search.h"

#include <stdlib.h>

#include "base/chars.h"
#include "tuner/search/strategy.h"

/* The first is the default. */
static const strategy *const strategies[] = {&guided_strategy, &local_strategy, &random_strategy, &exhaustive_strategy};

struct search {
    const strategy *strategy;
    void *memory;
    search_state state;
};

static const strategy *find_strategy(const char *name, error *err) {
    suggestion closest = {.wrong = name};
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        if (!name || string_equal(name, strategies[i]->name)) {
            return strategies[i];
        }
        suggestion_offer(&closest, strategies[i]->name);
    }

    text known = {0};
    for (size_t i = 0; i < COUNT_OF(strategies); i++) {
        text_printf(&known, "%s%s", i ? ", " : "", strategies[i]->name);
    }
    error_format(err, ERROR_USAGE, "unknown strategy \"%s\" (there are %s)%s", name, text_string(&known), closest.hint);
    text_free(&known);
    return NULL;
}

const char *search_strategy_name(const char *strategy, error *err) {
    const struct strategy *found = find_strategy(strategy, err);
    return found ? found->name : NULL;
}

search *search_create(const char *strategy, const space *space, uint64_t seed, error *err) {
    const struct strategy *found = find_strategy(strategy, err);
    if (!found) {
        return NULL;
    }

    search *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }

    *result = (search){.strategy = found, .state = {.space = space, .rng = {seed}}};
    if (found->create) {
        result->memory = found->create(&result->state, err);
        if (!result->memory) {
            free(result);
            return NULL;
        }
    }
    return result;
}

void search_free(search *search) {
    if (!search) {
        return;
    }

    if (search->memory) {
        search->strategy->destroy(search->memory);
    }
    for (size_t i = 0; i < search->state.priors.count; i++) {
        history_free(&search->state.priors.items[i].results);
    }
    free(search->state.priors.items);
    history_free(&search->state.tried);
    free(search);
}

static bool check_time(double time, error *err) {
    return time > 0 || error_set(err, ERROR_INVALID, "the search was given a time of %g; it must be positive", time);
}

static bool collect_prior(const space *space, const observation *observations, size_t count, history *results,
                          error *err) {
    for (size_t i = 0; i < count; i++) {
        if (!check_time(observations[i].time, err)) {
            return false;
        }
        if (space_contains(space, &observations[i].config) && !history_put(results, &observations[i], err)) {
            return false;
        }
    }
    return true;
}

bool search_add_prior(search *search, const observation *observations, size_t count, error *err) {
    history results = {0};
    bool ok = collect_prior(search->state.space, observations, count, &results, err);

    const observation *winner = NULL;
    if (ok && history_fastest(&results, &winner, 1) == 1) {
        if (array_push(&search->state.priors, ((prior){results, *winner}), err)) {
            return true;
        }
        ok = false;
    }
    history_free(&results);
    return ok;
}

bool search_propose(search *search, config *result, error *err) {
    search_state *state = &search->state;
    if (space_is_indexed(state->space) && state->tried.entries.count == space_size(state->space)) {
        return error_set(err, ERROR_NOT_FOUND, "every configuration has been tried");
    }
    return search->strategy->propose(search->memory, state, result, err) &&
           history_put(&state->tried, &(observation){*result, TIME_PENDING}, err);
}

bool search_claim(search *search, const config *config, error *err) {
    search_state *state = &search->state;
    if (!space_contains(state->space, config) || history_find(&state->tried, config)) {
        return true;
    }
    return history_put(&state->tried, &(observation){*config, TIME_PENDING}, err);
}

bool search_report(search *search, const observation *result, error *err) {
    if (!space_contains(search->state.space, &result->config)) {
        return error_set(err, ERROR_INVALID, "the search was given a result for a configuration outside its space");
    }
    return check_time(result->time, err) && history_put(&search->state.tried, result, err);
}
