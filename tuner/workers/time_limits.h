/* A time-out holds only for the limit that it ran into. Its detail names that limit, and is read back here. */
#ifndef TUNER_WORKERS_TIME_LIMITS_H
#define TUNER_WORKERS_TIME_LIMITS_H

#include "kernels/model/trial.h"

typedef enum {
    TIME_LIMIT_COMPILE,
    TIME_LIMIT_RUN
} time_limit_kind;

void time_limit_describe(time_limit_kind kind, double limit_s, char *detail, size_t capacity);

/* Whether the trial timed out under a shorter limit of this kind. */
bool time_limit_was_shorter(time_limit_kind kind, double limit_s, const trial *trial);

#endif
