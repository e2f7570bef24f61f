/* The database or the JSON Lines export that tuner_open was given. One thread at a time may read it. */
#ifndef API_C_RESULTS_FILE_H
#define API_C_RESULTS_FILE_H

#include "db/store/store.h"
#include "kernels/model/family.h"

/* Start from {0}. */
typedef struct {
    text path;
    bool is_database;

    /* A large export stays text, and `in_memory` has none of its shapes, until a question needs them all. */
    text unread;
    store *in_memory;
} results_file;

/* Tells a database from an export by its content. NULL is the default database. Close the result even on failure. */
bool results_file_open(const char *path, results_file *result, error *err);
void results_file_close(results_file *file);

/* A store with the GPU models and the families, and with at least no shape's results, one shape's, or all. */
store *results_file_read_outline(results_file *file, error *err);
store *results_file_read_shape(results_file *file, const family *family, const shape *shape, error *err);
store *results_file_read_all(results_file *file, error *err);

/* Takes what those gave, NULL too. A database is open only meanwhile, since a connection must not cross a fork. */
void results_file_done(const results_file *file, store *store);

#endif
