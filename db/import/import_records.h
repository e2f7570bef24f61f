/* Checks and stores the records of one export, one at a time, inside the caller's transaction. */
#ifndef DB_IMPORT_IMPORT_RECORDS_H
#define DB_IMPORT_IMPORT_RECORDS_H

#include "db/import/import.h"

typedef struct importer importer;

importer *importer_create(store *store, int format, bool is_upload, import_summary *summary, error *err);
void importer_free(importer *importer);

/* A record may refer only to what came before it. */
bool importer_take(importer *importer, const json_t *record, error *err);

/* After the last record: selects the winners. */
bool importer_finish(importer *importer, error *err);

#endif
