#include "tuner/search/neighbourhood.h"

#include <stdlib.h>

enum {
    EXAMPLES_PER_SETTING = 8,
    MAX_INDEXED_DRAWS = 1 << 18,
    MAX_SAMPLED_DRAWS = 1 << 10, /* Each of these searches through the constraints. */
};

/* One value of one parameter. */
typedef struct {
    uint16_t parameter;
    uint16_t value;
    uint16_t example_count;
    config examples[EXAMPLES_PER_SETTING];
} setting;

struct neighbourhood {
    const space *space;
    setting *settings; /* By parameter, then by value. */
    size_t setting_count;
    size_t *order; /* A permutation of the settings. */
};

/* Adds the configuration to each of its settings that has room, and says how many that filled. */
static size_t add_example(neighbourhood *neighbourhood, const config *example) {
    size_t filled = 0;
    setting *first = neighbourhood->settings;
    for (size_t i = 0; i < space_parameter_count(neighbourhood->space); i++) {
        setting *setting = &first[example->index[i]];
        if (setting->example_count < EXAMPLES_PER_SETTING) {
            setting->examples[setting->example_count++] = *example;
            filled += setting->example_count == EXAMPLES_PER_SETTING;
        }
        first += space_parameter(neighbourhood->space, i)->value_count;
    }
    return filled;
}

static void collect_examples(neighbourhood *neighbourhood, rng *rng) {
    const space *space = neighbourhood->space;
    uint64_t draws = MAX_SAMPLED_DRAWS;
    if (space_is_indexed(space)) {
        draws = space_size(space) < MAX_INDEXED_DRAWS / 8 ? 8 * space_size(space) : MAX_INDEXED_DRAWS;
    }

    for (size_t filled = 0; filled < neighbourhood->setting_count && draws > 0; draws--) {
        config example;
        if (space_sample(space, rng, &example)) {
            filled += add_example(neighbourhood, &example);
        }
    }
}

neighbourhood *neighbourhood_create(const space *space, rng *rng, error *err) {
    size_t count = 0;
    for (size_t i = 0; i < space_parameter_count(space); i++) {
        count += space_parameter(space, i)->value_count;
    }

    neighbourhood *result = calloc(1, sizeof *result);
    if (result) {
        *result = (neighbourhood){space, calloc(count + 1, sizeof(setting)), 0, calloc(count + 1, sizeof(size_t))};
    }
    if (!result || !result->settings || !result->order) {
        neighbourhood_free(result);
        error_out_of_memory(err);
        return NULL;
    }

    for (size_t i = 0; i < space_parameter_count(space); i++) {
        for (size_t value = 0; value < space_parameter(space, i)->value_count; value++) {
            size_t position = result->setting_count++;
            result->settings[position].parameter = (uint16_t)i;
            result->settings[position].value = (uint16_t)value;
            result->order[position] = position;
        }
    }
    collect_examples(result, rng);
    return result;
}

void neighbourhood_free(neighbourhood *neighbourhood) {
    if (neighbourhood) {
        free(neighbourhood->settings);
        free(neighbourhood->order);
        free(neighbourhood);
    }
}

/* Gives `moving` each value of `goal` that it can legally take. One may make room for another, hence two rounds. */
static void move_towards(const space *space, config *moving, const config *goal, rng *rng) {
    size_t count = space_parameter_count(space);
    size_t first = rng_below(rng, count);
    for (size_t step = 0; step < 2 * count; step++) {
        size_t i = (first + step) % count;
        uint16_t before = moving->index[i];
        moving->index[i] = goal->index[i];
        if (before != goal->index[i] && !space_contains(space, moving)) {
            moving->index[i] = before;
        }
    }
}

static bool apply_setting(const space *space, const setting *setting, const config *origin, rng *rng, config *result) {
    config goal = *origin;
    goal.index[setting->parameter] = setting->value;
    if (space_contains(space, &goal)) {
        *result = goal;
        return true;
    }
    if (setting->example_count == 0) {
        return false;
    }

    *result = setting->examples[rng_below(rng, setting->example_count)];
    move_towards(space, result, &goal, rng);
    return true;
}

bool neighbourhood_move(const neighbourhood *neighbourhood, const config *origin, size_t parameter, size_t value,
                        rng *rng, config *result) {
    const setting *first = neighbourhood->settings;
    for (size_t i = 0; i < parameter; i++) {
        first += space_parameter(neighbourhood->space, i)->value_count;
    }
    return apply_setting(neighbourhood->space, &first[value], origin, rng, result);
}

size_t neighbourhood_list(neighbourhood *neighbourhood, const config *origin, rng *rng, config *neighbours,
                          size_t limit) {
    size_t *order = neighbourhood->order;
    size_t count = 0;
    for (size_t i = 0; i < neighbourhood->setting_count && count < limit; i++) {
        size_t pick = i + rng_below(rng, neighbourhood->setting_count - i);
        size_t position = order[pick];
        order[pick] = order[i];
        order[i] = position;

        const setting *setting = &neighbourhood->settings[position];
        if (origin->index[setting->parameter] != setting->value) {
            count += apply_setting(neighbourhood->space, setting, origin, rng, &neighbours[count]);
        }
    }
    return count;
}

bool neighbourhood_example(const neighbourhood *neighbourhood, rng *rng, config *result) {
    const setting *setting = &neighbourhood->settings[rng_below(rng, neighbourhood->setting_count)];
    if (setting->example_count == 0) {
        return false;
    }
    *result = setting->examples[rng_below(rng, setting->example_count)];
    return true;
}
