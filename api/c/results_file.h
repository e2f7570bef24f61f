/* The database or the JSON Lines export that tuner_open was given. One thread at a time may read it. */
#ifndef API_C_RESULTS_FILE_H
#define API_C_RESULTS_FILE_H

#include "db/import/export_file.h"

/* With neither, there are no results. Start from {0}. */
typedef struct {
    char *database; /* Its absolute path. */
    export_file *exported;
} results_file;

/* Tells a database from an export by its content. NULL is the default database. Close the result even on failure. */
bool results_file_open(const char *path, results_file *result, error *err);
void results_file_close(results_file *file);

/*
 * The store has the families and the GPU models, and the results that have been loaded. A database is open only until
 * the reading ends, since a connection must not cross a fork.
 */
store *results_file_begin(const results_file *file, error *err);
void results_file_end(const results_file *file, store *store);

/* Loads what an exact answer at this shape needs, or with NULL everything. */
bool results_file_load(const results_file *file, const family *family, const shape *only, error *err);

#endif
