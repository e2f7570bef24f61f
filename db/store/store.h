/* The database: one SQLite file that many processes may share. A handle belongs to one thread at a time. */
#ifndef DB_STORE_STORE_H
#define DB_STORE_STORE_H

#include <stdint.h>

#include "base/text.h"

typedef struct store store;

typedef enum {
    STORE_READ,   /* A missing file reads as an empty database, and is not created. */
    STORE_WRITE,  /* A missing file is created, with its folders. */
    STORE_MEMORY, /* For store_open alone: an empty database that has no file, whatever the path. */
} store_mode;

/*
 * A NULL path means $TUNER_DB, else tuner.db in the XDG data folder. An older schema is migrated. A newer one,
 * another program's file, and a file on a network file system are refused untouched.
 */
store *store_open(const char *path, store_mode mode, error *err);
void store_close(store *store);

const char *store_path(const store *store);

/* False when STORE_READ found no file. */
bool store_exists(const store *store);

/*
 * Every call that writes is atomic and durable by itself. These group several calls, and nest. A reading transaction
 * sees one moment of the database and blocks nobody. store_end commits if `ok`, else rolls back, and returns
 * whether all went well.
 */
bool store_begin(store *store, store_mode mode, error *err);
bool store_end(store *store, bool ok, error *err);

/* A number that differs from the last call's if another connection has written in between. */
bool store_change_count(store *store, int64_t *count, error *err);

/* Writes a consistent copy to a new file, while others go on reading and writing. */
bool store_backup(store *store, const char *path, error *err);

#endif
