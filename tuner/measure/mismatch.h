/*
 * A wrong element, with its cause. A trial stores it as its detail: "y[7] is 2, expected 3 within 0.001". Databases
 * hold those words, so they must not change, and only this file writes or reads them.
 */
#ifndef TUNER_MEASURE_MISMATCH_H
#define TUNER_MEASURE_MISMATCH_H

#include "base/chars.h"
#include "kernels/model/trial.h"
#include "tuner/measure/error_bound.h"

typedef enum {
    MISMATCH_NONE, /* The trial failed in another way. */
    MISMATCH_BEYOND_TOLERANCE,
    MISMATCH_NOT_EXACT, /* Where the manifest's tolerance is 0. */
    MISMATCH_UNWRITTEN,
    MISMATCH_CHANGED_INPUT,
    MISMATCH_RESIDUAL,
    MISMATCH_UNEXPLAINED, /* An older version compared it, by other rules. */
    MISMATCH_CAUSE_COUNT
} mismatch_cause;

/* A variant that only rounding may have made wrong. */
typedef struct {
    error_line needed; /* The tolerance that would admit it. */
    double time_us;    /* 0 if it was not timed. */
} near_miss;

typedef struct {
    mismatch_cause cause;
    char buffer[FAMILY_MAX_NAME + 1];
    uint64_t index;
    double_text got; /* As element_format spells them, since 64 bits do not fit in a double. */
    double_text expected;
    double allowed; /* The error, or a residual's bound. */

    /* What was appended to it later. */
    bool has_conditions; /* It was not on the manifest's own inputs, or is a near miss. */
    near_miss near_miss;
} mismatch;

void mismatch_append(const mismatch *mismatch, text *detail);
void mismatch_append_near_miss(near_miss miss, text *detail);
mismatch mismatch_read(const char *detail);

/* False if it is none. */
bool mismatch_read_near_miss(const char *detail, near_miss *result);

/* Whether a stored `wrong` came of a comparison that the family would not make today. */
bool mismatch_is_outdated(const family *family, const trial *trial);

/* Whether two variants wrote the same wrong value to the same element, on the manifest's own inputs. */
bool mismatches_agree(const char *a, const char *b);

#endif
