#include "tests/properties/property.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static uint64_t setting(const char *variable, uint64_t usual) {
    const char *typed = getenv(variable);
    if (!typed || !typed[0]) {
        return usual;
    }
    if (typed[strspn(typed, "0123456789")] != '\0') {
        fail_msg("%s must be a whole number, not \"%s\"", variable, typed);
    }
    return strtoull(typed, NULL, 10);
}

void property_check(void (*round)(rng *rng), uint64_t usual_rounds) {
    uint64_t first = setting("TUNER_SEED", 1);
    uint64_t rounds = setting("TUNER_ROUNDS", usual_rounds);
    assert_true(rounds > 0);

    for (uint64_t seed = first; seed - first < rounds; seed++) {
        print_message("TUNER_SEED=%" PRIu64 "\n", seed);
        round(&(rng){seed});
    }
}
