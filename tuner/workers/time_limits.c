#include "tuner/workers/time_limits.h"

#include <stdio.h>
#include <string.h>

#include "base/chars.h"

/* Databases hold these words, so they must not change. */
static const struct {
    const char *opening;
    const char *option;
} wordings[] = {
    [TIME_LIMIT_COMPILE] = {"it was still compiling after ", "--compile-timeout"},
    [TIME_LIMIT_RUN] = {"it was still running after ", "--timeout"},
};

/* A limit is written with six digits. */
static const double rounding = 1e-5;

void time_limit_describe(time_limit_kind kind, double limit_s, char *detail, size_t capacity) {
    snprintf(detail, capacity, "%s%g s; %s allows more", wordings[kind].opening, limit_s, wordings[kind].option);
}

bool time_limit_was_shorter(time_limit_kind kind, double limit_s, const trial *trial) {
    const char *opening = wordings[kind].opening;
    const char *found = trial->outcome == OUTCOME_TIMEOUT ? strstr(trial->detail, opening) : NULL;
    const char *end = NULL;
    return found && string_to_double(found + strlen(opening), &end) * (1 + rounding) < limit_s;
}
