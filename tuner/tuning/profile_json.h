/* A winner's profile as it is stored; docs/measuring.md lists the members. */
#ifndef TUNER_TUNING_PROFILE_JSON_H
#define TUNER_TUNING_PROFILE_JSON_H

#include "tuner/measure/profile.h"

/* `time_us` is the winner's. NULL when memory runs out. */
json_t *profile_json(const profile *profile, const problem *problem, const plan *plan, double time_us);

#endif
