/* What `tuner tune` ends with. */
#ifndef TUNER_CLI_SUMMARY_H
#define TUNER_CLI_SUMMARY_H

#include "tuner/range/range_tuning.h"

typedef struct {
    const family *family;
    environment environment;
    l2_state l2;
    const tuning_report *reports;
    size_t count;
    const range_report *ranges;
    size_t range_count;
} summary;

bool summary_print(const summary *summary, error *err);
json_t *summary_to_json(const summary *summary);

#endif
