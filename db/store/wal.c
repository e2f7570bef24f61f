#include "db/store/wal.h"

#include <sys/stat.h>

#include "db/store/connection.h"

enum {
    CHECKPOINT_PAGES = 1000,
    PAUSE_MS = 5
};

/*
 * SQLite's own automatic checkpoint, but with writers held off by a second connection. Before 3.51.3, a writer that
 * restarts the log just as a checkpoint begins can lose commits. If a writer is at work, the checkpoint falls to it.
 */
static int checkpoint_if_due(void *unused, sqlite3 *database, const char *name, int pages) {
    (void)unused;
    sqlite3 *guard = NULL;
    if (pages >= CHECKPOINT_PAGES &&
        sqlite3_open_v2(sqlite3_db_filename(database, name), &guard, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
        sqlite3_exec(guard, "BEGIN IMMEDIATE", NULL, NULL, NULL) == SQLITE_OK) {
        sqlite3_wal_checkpoint_v2(database, name, SQLITE_CHECKPOINT_PASSIVE, NULL, NULL);
    }
    sqlite3_close(guard);
    return SQLITE_OK; /* The commit stands, whatever became of the checkpoint. */
}

/* SQLite does not wait for the lock that changes the journal mode, so processes that create one file take turns. */
static bool change_mode(store *store, error *err) {
    for (int waited_ms = 0;; waited_ms += PAUSE_MS) {
        int status = sqlite3_exec(store->database, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (status != SQLITE_BUSY || waited_ms >= STORE_WAIT_MS) {
            return status == SQLITE_OK || connection_fail(store, err);
        }
        sqlite3_sleep(PAUSE_MS);
    }
}

bool wal_enter(store *store, error *err) {
    sqlite3_wal_hook(store->database, checkpoint_if_due, NULL);
    return connection_execute(store, "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864", err) &&
           change_mode(store, err);
}

void wal_release_room(store *store) {
    sqlite3_busy_timeout(store->database, 0);
    sqlite3_wal_checkpoint_v2(store->database, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(store->database, STORE_WAIT_MS);
}

/* An empty log is the one that looking has made, and closing removes it. */
void wal_leave_alone(store *store) {
    const char *file = store->database ? sqlite3_db_filename(store->database, "main") : NULL;
    struct stat log;
    if (file && file[0] && stat(sqlite3_filename_wal(file), &log) == 0 && log.st_size > 0) {
        sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)NULL);
    }
}
