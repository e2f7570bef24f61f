/*
 * The words in which a wrong element is reported: "y[7] is 2, expected 3 within 0.001". Databases hold them, and later
 * runs read them back, so they must not change.
 */
#ifndef TUNER_MEASURE_MISMATCH_H
#define TUNER_MEASURE_MISMATCH_H

#include "kernels/model/trial.h"
#include "tuner/measure/error_bound.h"

#define MISMATCH_EXPECTED ", expected "

/* One of these follows the expected value. */
#define MISMATCH_WITHIN " within "
#define MISMATCH_STATED_EXACT " exactly, as the tolerance says"
#define MISMATCH_UNWRITTEN ", as if never written"

/* A variant that only rounding may have made wrong. */
typedef struct {
    error_line needed; /* The tolerance that would admit it. */
    double time_us;    /* 0 if it was not timed. */
} near_miss;

void mismatch_append_near_miss(near_miss miss, text *detail);
bool mismatch_read_near_miss(const char *detail, near_miss *result);

/* Whether a stored `wrong` came of a comparison that the family would not make today. */
bool mismatch_is_outdated(const family *family, const trial *trial);

/* Whether two variants wrote the same wrong value to the same element, on the manifest's own inputs. */
bool mismatches_agree(const char *a, const char *b);

#endif
