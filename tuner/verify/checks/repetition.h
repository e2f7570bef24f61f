/* Many runs of one variant, each under other timing, for the checks that look for races. */
#ifndef TUNER_VERIFY_CHECKS_REPETITION_H
#define TUNER_VERIFY_CHECKS_REPETITION_H

#include "tuner/verify/checks/check.h"

typedef struct {
    unsigned most_runs;
    double seconds; /* It stops sooner after these, but not before a few runs. */
    bool excuses_crashes;
} repetition;

/* `variant` is the subject's, or another build of it. */
bool repetition_run(const check_subject *subject, const loaded_variant *variant, repetition extent,
                    check_result *result, error *err);

#endif
