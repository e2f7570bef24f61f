/*
 * The database: one SQLite file that many processes may share. A handle belongs to one thread at a time.
 *
 * Its locks are POSIX locks, which belong to the process. So while a handle is open, the process must not open and
 * close the file by other means, and a child of fork() must neither use nor close the handle, nor open another.
 */
#ifndef DB_STORE_STORE_H
#define DB_STORE_STORE_H

#include <stdint.h>

#include "base/text.h"

typedef struct store store;

/* How long a writer waits for its turn: enough for the import of a million trials. */
enum {
    STORE_WAIT_MS = 120 * 1000
};

typedef enum {
    STORE_READ,  /* A file that was named must exist. The default one, if missing, reads as an empty database. */
    STORE_WRITE, /* A missing file is created, with its folders. */

    /* These are for store_open alone. */
    STORE_READ_IF_ANY, /* Any missing file reads as an empty database. */
    STORE_READ_COPY,   /* Of a file that nothing writes to, wherever it is. Not even a migration changes it. */
    STORE_MEMORY,      /* An empty database that has no file, whatever the path. */
} store_mode;

/*
 * A NULL path means $TUNER_DB, else tuner.db in the XDG data folder. An older schema is migrated: in memory, for a
 * reader who may not write. A newer one, another program's file, and a file on a network file system are refused
 * untouched. Reading needs no right to write, and leaves nothing behind.
 */
store *store_open(const char *path, store_mode mode, error *err);
void store_close(store *store);

const char *store_path(const store *store);

/* False when a reader found no file. */
bool store_exists(const store *store);

/*
 * Every call that writes is atomic and durable by itself. These group several calls, and nest. A reading transaction
 * sees one moment of the database, blocks nobody, and must hold no write. store_end commits if `ok`, else rolls back,
 * and returns whether all went well. Writing fails with ERROR_UNAVAILABLE once the file has been replaced or deleted.
 */
bool store_begin(store *store, store_mode mode, error *err);
bool store_end(store *store, bool ok, error *err);

#endif
