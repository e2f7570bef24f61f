/* The steps of tuning one shape, apart, for those who tune many shapes together. See tuner/range. */
#ifndef TUNER_TUNING_SAMPLING_H
#define TUNER_TUNING_SAMPLING_H

#include "db/store/cross_times.h"
#include "tuner/tuning/tuning.h"

const run *tuning_stored_run(const tuning *tuning);
const tuning_options *tuning_options_of(const tuning *tuning);
bool tuning_free_bytes(tuning *tuning, size_t *result, error *err);

typedef struct {
    shape shape;
    const config *configs; /* Those that are legal are verified and timed, whatever the budget. */
    size_t config_count;

    tuning_budget search; /* With 0 seconds there is none. */
    const shape *related; /* It starts from their trials, the nearest first. */
    size_t related_count;
    double least_gain; /* A final is held if a trial is this much faster than the first configuration's. 0 for none. */
} sample_request;

typedef struct {
    cross_time_list times; /* Of the request's configurations; after a search, of all that were ever tried here. */
    double gain;           /* The first configuration's time over the fastest in the final, or 1 without one. */
    tuning_report report;
} sample;

/* It stores the trials, and decides nothing. Free the times even on failure. */
bool tuning_sample(tuning *tuning, const sample_request *request, sample *result, error *err);

/* Each starts to compile what a later call will need, and leaves any fault for that to find. */
bool tuning_prepare_sample(tuning *tuning, const sample_request *request, error *err);
bool tuning_prepare_checks(tuning *tuning, const shape *shape, const config *config, error *err);

/* Forgets what of that has not started, so that it holds up nothing. */
void tuning_drop_prepared(tuning *tuning);

/*
 * Holds a final between this configuration and the incumbent, and stores the winner, with no profile. `earned` is NULL,
 * or the evidence from a winner's checks at another shape. Those are not repeated if it can be extended to this one.
 */
bool tuning_confirm(tuning *tuning, const shape *shape, const config *config, const evidence *earned,
                    tuning_report *report, error *err);

typedef enum {
    EXTENSION_UNTRIED, /* Or the check proved nothing. */
    EXTENSION_PASSED,
    EXTENSION_FAILED
} extension;

/* Checks the configuration at this shape, at the evidence's alignments, and widens the evidence if it passes. */
bool tuning_extend(tuning *tuning, const shape *shape, const config *config, double deadline_s, evidence *evidence,
                   extension *result, tuning_report *report, error *err);

#endif
