/* The records that the tuning of a range adds to an export. The caller has found the run that each names. */
#ifndef DB_IMPORT_IMPORT_RANGES_H
#define DB_IMPORT_IMPORT_RANGES_H

#include "db/import/fields.h"
#include "db/store/runs.h"

bool import_timed_config(const run *run, fields *record);
bool import_cross_times(const run *run, fields *record);
bool import_range(const run *run, fields *record);

#endif
