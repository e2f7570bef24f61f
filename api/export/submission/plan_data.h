/* A plan as a Python literal, which parts/launcher.py reads. Its lanes are dropped: the steps run in their order. */
#ifndef API_EXPORT_SUBMISSION_PLAN_DATA_H
#define API_EXPORT_SUBMISSION_PLAN_DATA_H

#include "api/export/submission/kernel_table.h"

/* Its kernels are added to the table. */
bool plan_data_append(const plan *plan, kernel_table *table, text *out, error *err);

#endif
