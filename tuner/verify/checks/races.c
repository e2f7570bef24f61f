/* Hundreds of runs: cold, warm, with only some inputs in L2, and beside another kernel. */
#include "tuner/verify/checks/repetition.h"

bool check_races(const check_subject *subject, check_result *result, error *err) {
    return repetition_run(subject, subject->variant, (repetition){.most_runs = 450, .seconds = 0.25 * subject->seconds},
                          result, err);
}
