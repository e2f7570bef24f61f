/* The space against trying every configuration. */
#include "kernels/space/space.h"

#include <math.h>
#include <string.h>

#include "tests/properties/families.h"

enum {
    FAMILIES = 200,
    SAMPLES_EACH = 100
};

/* A configuration's number has its positions as digits. */
static size_t number_of(const family *family, const config *config) {
    size_t number = 0;
    for (size_t i = family->parameter_count; i-- > 0;) {
        assert_true(config->index[i] < family->parameters[i].value_count);
        number = number * family->parameters[i].value_count + config->index[i];
    }
    return number;
}

/* False after the last. */
static bool advance(const family *family, config *config) {
    for (size_t i = 0; i < family->parameter_count; i++) {
        if (++config->index[i] < family->parameters[i].value_count) {
            return true;
        }
        config->index[i] = 0;
    }
    return false;
}

static size_t count_legal(const problem *problem) {
    size_t count = 0;
    config each = {{0}};
    do {
        count += problem_allows(problem, &each, NULL);
    } while (advance(problem->family, &each));
    return count;
}

/* The first that leaves nothing of what those before it allow. */
static const char *find_culprit(const problem *whole) {
    family shortened = *whole->family;
    shortened.constraint_count = 1;
    while (count_legal(&(problem){&shortened, whole->shape, whole->gpu}) > 0) {
        shortened.constraint_count++;
    }
    return shortened.constraints[shortened.constraint_count - 1].source;
}

/* Each count lies within six standard deviations, or is 0 for an illegal configuration. */
static bool is_spread_evenly(const problem *problem, const size_t *counts, size_t mean, double deviation) {
    bool even = true;
    config each = {{0}};
    do {
        double count = (double)counts[number_of(problem->family, &each)];
        even &= problem_allows(problem, &each, NULL) ? fabs(count - (double)mean) <= 6 * deviation : count == 0;
    } while (advance(problem->family, &each));
    return even;
}

/* Gives what is wrong, or NULL. */
static const char *check_members(rng *rng, const problem *problem, const space *space) {
    size_t listed[DRAWN_MAX_CONFIGS] = {0};
    size_t sampled[DRAWN_MAX_CONFIGS] = {0};
    for (uint64_t i = 0; i < space_size(space); i++) {
        config member = space_at(space, i);
        listed[number_of(problem->family, &member)] += space_contains(space, &member);
    }
    for (uint64_t i = 0; i < SAMPLES_EACH * space_size(space); i++) {
        config sample;
        assert_true(space_sample(space, rng, &sample));
        sampled[number_of(problem->family, &sample)]++;
    }

    if (!is_spread_evenly(problem, listed, 1, 0)) {
        return "it does not list each legal configuration once";
    }
    return is_spread_evenly(problem, sampled, SAMPLES_EACH, sqrt(SAMPLES_EACH)) ? NULL : "its samples are not uniform";
}

static const char *check_space(rng *rng, const problem *problem, size_t legal_count) {
    error err;
    space *built = space_build(problem, &err);
    if (!built) {
        bool is_named = legal_count == 0 && strstr(err.message, test_format("\"%s\"", find_culprit(problem)));
        return is_named ? NULL : test_format("%s", err.message);
    }

    const char *fault = space_size(built) == legal_count ? check_members(rng, problem, built) : "its size is wrong";
    space_free(built);
    return fault;
}

static void compare_with_brute_force(rng *rng) {
    static const int capabilities[] = {80, 89, 90};
    size_t empty = 0;
    for (int i = 0; i < FAMILIES; i++) {
        family *family = draw_family(rng, "f");
        problem problem = {family, draw_shape(rng, family), gpu_typical(draw_from(rng, capabilities))};
        size_t legal_count = count_legal(&problem);
        empty += legal_count == 0;

        const char *fault = check_space(rng, &problem, legal_count);
        if (fault) {
            fail_case("%s\nat %s on sm_%d, with %zu legal: %s", family->revision, typed_shape(family, &problem.shape),
                      problem.gpu.compute_capability, legal_count, fault);
        }
        family_free(family);
    }
    assert_in_range(empty, FAMILIES / 20, FAMILIES / 2);
}

static void a_space_is_what_brute_force_finds(void **state) {
    (void)state;
    property_check(compare_with_brute_force, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_space_is_what_brute_force_finds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
