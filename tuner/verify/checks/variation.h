/* Runs on inputs other than the manifest's, for the checks that need some. */
#ifndef TUNER_VERIFY_CHECKS_VARIATION_H
#define TUNER_VERIFY_CHECKS_VARIATION_H

#include "tuner/measure/reference.h"
#include "tuner/verify/checks/check.h"

/* Not if the manifest only lists the outputs that it expects. */
bool variation_can_be_judged(const check_subject *subject);

/* Whether any input of the first case has such a fill. */
bool variation_applies(const check_subject *subject, bool (*applies)(const filled_input *input));

/* Of the first case. What fails here is not the variant's fault. Free the result even on failure. */
bool variation_make(const check_subject *subject, const input_variation *variation, case_data *result, error *err);

/*
 * Makes the inputs, and runs the variant on them once. They may be invalid, and a checker alone cannot tell. So with no
 * reference, a failure counts only if the default configuration passes. All ranks get the same `failed`.
 */
bool variation_try_doubtful(const check_subject *subject, const input_variation *variation, bool *failed,
                            check_result *result, error *err);

#endif
