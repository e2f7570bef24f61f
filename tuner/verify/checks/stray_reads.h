/* Reads of memory that is not the variant's, or that it has not written. */
#ifndef TUNER_VERIFY_CHECKS_STRAY_READS_H
#define TUNER_VERIFY_CHECKS_STRAY_READS_H

#include "tuner/verify/checks/check.h"

/* Whether the reference's own result depends on this garbage. It is false where that cannot be found out. */
bool reference_strays(const check_subject *subject, const case_data *data, garbage garbage, bool *strays, error *err);

#endif
