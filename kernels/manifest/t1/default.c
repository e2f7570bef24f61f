#include "kernels/manifest/t1/default.h"

#include <stdlib.h>

#include "kernels/expr/value_json.h"
#include "kernels/manifest/t1/translation.h"
#include "kernels/space/space.h"

enum {
    MAX_CANDIDATES = 1 << 17,
    MAX_SEARCHED_CANDIDATES = 256 /* Where a space is not indexed, each costs a search. */
};

/* A default that is not among the values is passed over. */
static config stated_default(const json_t *root, const family *family) {
    config stated = {{0}};
    const json_t *nodes = t1_member(t1_member(root, "ConfigurationSpace"), "TuningParameters");
    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const json_t *given = t1_member(node, "Default");
        int found = family_find_parameter(family, t1_string(node, "Name"));
        value wanted;
        if (found < 0 || !given || !value_from_json(given, &wanted)) {
            continue;
        }
        for (size_t j = 0; j < family->parameters[found].value_count; j++) {
            stated.index[found] =
                value_equal(family->parameters[found].values[j], wanted) ? (uint16_t)j : stated.index[found];
        }
    }
    return stated;
}

static size_t steps_between(const config *a, const config *b) {
    size_t steps = 0;
    for (size_t i = 0; i < FAMILY_MAX_PARAMETERS; i++) {
        steps += (size_t)abs(a->index[i] - b->index[i]);
    }
    return steps;
}

static bool next_candidate(const space *space, uint64_t position, rng *rng, config *result) {
    if (!space_is_indexed(space)) {
        return position < MAX_SEARCHED_CANDIDATES && space_sample(space, rng, result);
    }
    if (space_size(space) > MAX_CANDIDATES) {
        return position < MAX_CANDIDATES && space_sample(space, rng, result);
    }
    if (position >= space_size(space)) {
        return false;
    }
    *result = space_at(space, position);
    return true;
}

config t1_choose_default(const json_t *root, const family *family) {
    const config stated = stated_default(root, family);
    problem problem = {family, family->shapes[0], gpu_typical(0)};
    error ignored; /* An empty space is for the command that needs it to report. */
    space *legal = problem_allows(&problem, &stated, &ignored) ? NULL : space_build(&problem, &ignored);

    config nearest = stated;
    size_t fewest = SIZE_MAX;
    rng rng = {0};
    config candidate;
    for (uint64_t i = 0; legal && fewest > 1 && next_candidate(legal, i, &rng, &candidate); i++) {
        if (steps_between(&candidate, &stated) < fewest) {
            fewest = steps_between(&candidate, &stated);
            nearest = candidate;
        }
    }
    space_free(legal);
    return nearest;
}
