/* What `tuner tune` tells a family's author besides the winner: what the checks caught, and what to do about it. */
#ifndef TUNER_CLI_REMARKS_H
#define TUNER_CLI_REMARKS_H

#include "tuner/tuning/tuning.h"

/* A paragraph for each, after an empty line. */
void remarks_append(const problem *tuned, const tuning_report *report, text *out);
json_t *remarks_to_json(const problem *tuned, const tuning_report *report);

/* Whether they already tell of this failure. */
bool remarks_mention(const tuning_report *report, const trial *failed);

/* Whether time ran out before the search could have found much. */
bool search_was_shallow(const tuning_report *report);

#endif
