/* One shape of a submission as a Python literal: its buffers, its plan, and how parts/local.py checks it. */
#ifndef API_EXPORT_SUBMISSION_PROBLEM_DATA_H
#define API_EXPORT_SUBMISSION_PROBLEM_DATA_H

#include "api/export/submission/kernel_table.h"
#include "kernels/model/problem.h"

/* `match` says how the lookup came by the configuration. */
bool problem_data_append(const problem *problem, const config *config, const char *match, kernel_table *table,
                         text *out, error *err);

#endif
