/* The GPU models that one export names, and the stored models that they are. */
#ifndef DB_IMPORT_IMPORT_GPUS_H
#define DB_IMPORT_IMPORT_GPUS_H

#include "base/array.h"
#include "base/map.h"
#include "db/import/fields.h"
#include "db/store/records.h"

/* Start from {.store = store}. */
typedef struct {
    store *store;
    arena arena;
    map by_name; /* To a chain of the export's models of that name. */
} imported_gpus;

bool imported_gpus_take(imported_gpus *all, const json_t *record, error *err);

/* The stored model of the run that `fields` is about. */
bool imported_gpus_find(imported_gpus *all, fields *fields, const run_record *run, int64_t *gpu_id);

/* Weighs what the export says about environments, now that its runs are stored. */
bool imported_gpus_settle(const imported_gpus *all, error *err);
void imported_gpus_free(imported_gpus *all);

#endif
