#include "db/store/schema.h"

#include <stdio.h>

#include "base/embedded.h"
#include "db/store/connection.h"
#include "db/store/sql.h"

enum {
    APPLICATION_ID = 0x54554E52
}; /* "TUNR" */

/* Sorted by name: entry N takes a database from version N to N + 1. One that was released never changes. */
extern const embedded_file migration_files[];

static int current_version(void) {
    int count = 0;
    while (migration_files[count].path) {
        count++;
    }
    return count;
}

bool schema_read_version(store *store, int *version, error *err) {
    rows rows = sql_rows(store,
                         SQL_PLAIN("SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
                                   "FROM pragma_user_version, pragma_application_id"),
                         err);
    bool ours = false;
    if (rows_next(&rows)) {
        *version = row_int(&rows, 0);
        bool empty = *version == 0 && row_int(&rows, 1) == 0 && row_int(&rows, 2) == 0;
        ours = empty || (*version > 0 && row_int(&rows, 1) == APPLICATION_ID);
    }
    if (!rows_close(&rows)) {
        return false;
    }

    if (!ours) {
        return error_set(err, ERROR_INVALID, "%s is another program's SQLite database; name another file with --db",
                         store_path(store));
    }
    return *version <= current_version() ||
           error_set(err, ERROR_INVALID,
                     "%s was written by a newer tuner (schema %d; this one knows %d); upgrade tuner", store_path(store),
                     *version, current_version());
}

/* SQLite does not wait for the lock that changes the journal mode, so processes that create one file take turns. */
static bool enter_wal_mode(store *store, error *err) {
    enum {
        PAUSE_MS = 5
    };
    for (int waited_ms = 0;; waited_ms += PAUSE_MS) {
        int status = sqlite3_exec(store->database, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (status != SQLITE_BUSY || waited_ms >= STORE_WAIT_MS) {
            return status == SQLITE_OK || connection_fail(store, err);
        }
        sqlite3_sleep(PAUSE_MS);
    }
}

static bool run_migrations(store *store, error *err) {
    int version = 0;
    bool ok = schema_read_version(store, &version, err);
    for (; ok && version < current_version(); version++) {
        ok = connection_execute(store, migration_files[version].data, err);
    }

    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, version);
    return ok && connection_execute(store, stamp, err);
}

bool schema_migrate(store *store, error *err) {
    int version = 0;
    if (!schema_read_version(store, &version, err)) {
        return false;
    }
    return version == current_version() || (enter_wal_mode(store, err) && store_begin(store, STORE_WRITE, err) &&
                                            store_end(store, run_migrations(store, err), err));
}
