/* What `tuner tune` says of a range. */
#ifndef TUNER_CLI_RANGE_SUMMARY_H
#define TUNER_CLI_RANGE_SUMMARY_H

#include "tuner/range/range_tuning.h"

void range_summary_append(const family *family, const gpu_model *gpu, const range_report *report, text *out);
json_t *range_summary_to_json(const family *family, const gpu_model *gpu, const range_report *report);

#endif
