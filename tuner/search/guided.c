/*
 * Bayesian optimization, the default. It starts with the winners of related problems, or with a few configurations far
 * apart. From then on it refits a model before each proposal, and seeks the configuration that the model expects most
 * of: among random ones, around the fastest so far, and uphill from the best of those. It never lists the space, so a
 * choice costs the same among 10^12 configurations as among 10^3.
 */
#include <stdlib.h>

#include "tuner/search/acquisition.h"
#include "tuner/search/model/encoding.h"
#include "tuner/search/neighbourhood.h"
#include "tuner/search/pooled_priors.h"

enum {
    INITIAL_TRIALS = 8,
    INITIAL_DRAWS = 16,       /* Each initial trial is the best of this many. */
    INITIAL_MEMORY = 64,      /* It keeps its distance from this many trials before it. */
    LEADERS = 4,              /* The model needs this many successes, and searches around the fastest this many. */
    UNTRIED_VALUE_PERIOD = 4, /* At most one trial in so many goes to a value that was never tried. */
    FEW_NUMBERS = 4,
    FEW_WORDS = 16,
    RANDOM_CANDIDATES = 64,
    MAX_NEIGHBOURS = 96,
    MAX_CLIMBS = 3,
};

typedef struct {
    neighbourhood *neighbourhood;
    pooled_priors priors;
    surrogate *model; /* Made at the first proposal, when the priors are known. */
} guided;

static void guided_destroy(void *memory) {
    guided *guided = memory;
    surrogate_free(guided->model);
    pooled_priors_free(&guided->priors);
    neighbourhood_free(guided->neighbourhood);
    free(guided);
}

static void *guided_create(search_state *state, error *err) {
    guided *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }

    result->neighbourhood = neighbourhood_create(state->space, &state->rng, err);
    if (!result->neighbourhood) {
        guided_destroy(result);
        return NULL;
    }
    return result;
}

static bool create_model(guided *guided, const search_state *state, error *err) {
    if (pooled_priors_build(&guided->priors, state, err)) {
        guided->model = surrogate_create(state->space, guided->priors.guide, err);
    }
    if (!guided->model) {
        pooled_priors_free(&guided->priors);
    }
    return guided->model != NULL;
}

/* Uniform samples, and examples of each value in equal parts. Returns how many of the draws gave one. */
static size_t draw_candidates(const guided *guided, search_state *state, config *candidates, size_t draws) {
    size_t count = 0;
    for (size_t i = 0; i < draws; i++) {
        count += i % 2 ? neighbourhood_example(guided->neighbourhood, &state->rng, &candidates[count])
                       : space_sample(state->space, &state->rng, &candidates[count]);
    }
    return count;
}

/* Each recent trial counts twice as much for every value that it shares with the candidate. */
static double similarity_to_tried(const search_state *state, const config *candidate) {
    size_t count = state->tried.entries.count;
    double sum = 1;
    for (size_t i = count > INITIAL_MEMORY ? count - INITIAL_MEMORY : 0; i < count; i++) {
        int shared = 0;
        for (size_t p = 0; p < space_parameter_count(state->space); p++) {
            shared += candidate->index[p] == state->tried.entries.items[i].config.index[p];
        }
        sum += ldexp(1, shared);
    }
    return sum;
}

static bool start_far_apart(const guided *guided, search_state *state, config *result) {
    config candidates[INITIAL_DRAWS];
    size_t count = draw_candidates(guided, state, candidates, INITIAL_DRAWS);

    double least_cost = INFINITY;
    for (size_t i = 0; i < count; i++) {
        double cost =
            log(similarity_to_tried(state, &candidates[i])) + (double)count_odd_sizes(state->space, &candidates[i]);
        if (cost < least_cost && !history_find(&state->tried, &candidates[i])) {
            least_cost = cost;
            *result = candidates[i];
        }
    }
    return isfinite(least_cost);
}

/* Every other trial, since the related problems may be wrong about this one. */
static bool start_from_priors(const pooled_priors *priors, search_state *state, config *result) {
    if (priors->fastest_count == 0 || state->tried.entries.count % 2 != 0) {
        return false;
    }
    *result = priors->fastest[rng_below(&state->rng, priors->fastest_count)]->config;
    return !history_find(&state->tried, result);
}

static bool was_tried(const history *tried, size_t parameter, size_t value) {
    for (size_t i = 0; i < tried->entries.count; i++) {
        if (tried->entries.items[i].config.index[parameter] == value) {
            return true;
        }
    }
    return false;
}

/* One of a few values may stand for another algorithm, of which the model can know nothing until it is tried. */
static bool propose_untried_value(const guided *guided, search_state *state, const config *fastest, config *result) {
    for (size_t i = 0; i < space_parameter_count(state->space); i++) {
        const parameter *parameter = space_parameter(state->space, i);
        size_t few = value_is_number(parameter->values[0]) ? FEW_NUMBERS : FEW_WORDS;
        for (size_t value = 0; value < parameter->value_count && parameter->value_count <= few; value++) {
            if (!was_tried(&state->tried, i, value) &&
                neighbourhood_move(guided->neighbourhood, fastest, i, value, &state->rng, result)) {
                return true;
            }
        }
    }
    return false;
}

static bool consider_neighbours(acquisition *acquisition, guided *guided, rng *rng, config origin) {
    config neighbours[MAX_NEIGHBOURS];
    size_t count = neighbourhood_list(guided->neighbourhood, &origin, rng, neighbours, MAX_NEIGHBOURS);
    return acquisition_consider(acquisition, neighbours, count);
}

static void hill_climb(acquisition *acquisition, guided *guided, rng *rng, bool lead_changed) {
    for (size_t step = 0; lead_changed && step < MAX_CLIMBS; step++) {
        lead_changed = consider_neighbours(acquisition, guided, rng, acquisition->leader);
    }
}

static bool maximize_acquisition(guided *guided, search_state *state, const observation *const *leaders,
                                 config *result) {
    acquisition acquisition = {.tried = &state->tried, .model = guided->model};

    config candidates[RANDOM_CANDIDATES + POOLED_PRIORS_MAX_FASTEST];
    size_t count = draw_candidates(guided, state, candidates, RANDOM_CANDIDATES);
    for (size_t i = 0; i < guided->priors.fastest_count; i++) {
        candidates[count++] = guided->priors.fastest[i]->config;
    }
    hill_climb(&acquisition, guided, &state->rng, acquisition_consider(&acquisition, candidates, count));

    bool lead_changed = false;
    for (size_t i = 0; i < LEADERS; i++) {
        lead_changed |= consider_neighbours(&acquisition, guided, &state->rng, leaders[i]->config);
    }
    hill_climb(&acquisition, guided, &state->rng, lead_changed);

    *result = acquisition.leader;
    return acquisition.has_leader;
}

/* As results pile up, a step costs more and changes less. */
static size_t learning_steps(size_t trials) {
    if (trials < 64) {
        return 2;
    }
    return trials < 200 || trials % 8 == 1 ? 1 : 0;
}

static bool guided_propose(void *memory, search_state *state, config *result, error *err) {
    guided *guided = memory;
    if (!guided->model && !create_model(guided, state, err)) {
        return false;
    }
    if (untried_prior_winner(state, result)) {
        return true;
    }

    size_t trials = state->tried.entries.count;
    const observation *leaders[LEADERS];
    if (history_fastest(&state->tried, leaders, LEADERS) < LEADERS ||
        (trials < INITIAL_TRIALS && !guided->priors.guide)) {
        return start_from_priors(&guided->priors, state, result) || start_far_apart(guided, state, result) ||
               untried_at_random(state, result, err);
    }

    if (trials % UNTRIED_VALUE_PERIOD == 0 && propose_untried_value(guided, state, &leaders[0]->config, result)) {
        return true;
    }
    return surrogate_fit(guided->model, &state->tried, learning_steps(trials), err) &&
           (maximize_acquisition(guided, state, leaders, result) || untried_at_random(state, result, err));
}

const strategy guided_strategy = {
    .name = "guided",
    .create = guided_create,
    .destroy = guided_destroy,
    .propose = guided_propose,
};
