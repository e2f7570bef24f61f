/*
 * Runs a property in rounds, each of which draws its cases from one seed. TUNER_SEED is the first round's seed, and
 * TUNER_ROUNDS their number. Each seed is printed before its round, so even a crash leaves it in the log.
 */
#ifndef TESTS_PROPERTIES_PROPERTY_H
#define TESTS_PROPERTIES_PROPERTY_H

#include <stdio.h>

#include "base/rng.h"
#include "tests/support/testing.h"

void property_check(void (*round)(rng *rng), uint64_t usual_rounds);

/* As fail_msg, which would cut a long case short. */
#define fail_case(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), _fail(__FILE__, __LINE__))

#define draw_from(rng, array) ((array)[rng_below(rng, COUNT_OF(array))])

/* From `low` to `high`, both included. */
static inline int draw_between(rng *rng, int low, int high) {
    return low + (int)rng_below(rng, (uint64_t)(high - low) + 1);
}

static inline bool draw_one_in(rng *rng, uint64_t chances) {
    return rng_below(rng, chances) == 0;
}

#endif
