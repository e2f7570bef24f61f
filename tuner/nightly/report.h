/* What a night found, as the JSON object of docs/nightly.md: the form in which it is stored, sent and merged. */
#ifndef TUNER_NIGHTLY_REPORT_H
#define TUNER_NIGHTLY_REPORT_H

#include "tuner/nightly/checkpoint.h"

/* An empty one, which starts and ends now until a night or a part is added. */
json_t *report_create(const nightly_plan *plan, error *err);

bool report_add_night(json_t *report, const nightly_plan *plan, const checkpoint *checkpoint, error *err);

/* Adds the report of a task that ran beside others. False if `part` is no report. */
bool report_add_part(json_t *report, const json_t *part, const char *task_name);

/* Something that kept the night from doing its job, and raises the alarm. */
void report_add_trouble(json_t *report, const char *trouble);

/* Fails, saying why, when the report raises the alarm. */
bool report_check(const json_t *report, error *err);

#endif
