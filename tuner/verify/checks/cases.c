/* The inputs that the manifest states. */
#include "tuner/verify/checks/check.h"

bool check_cases(const check_subject *subject, check_result *result, error *err) {
    return loaded_variant_verify(subject->variant, result, err);
}
