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

int schema_version(void) {
    int count = 0;
    while (migration_files[count].path) {
        count++;
    }
    return count;
}

static bool fail_foreign(const store *store, error *err) {
    return error_set(err, ERROR_INVALID, "%s is another program's SQLite database; name another file with --db",
                     store_path(store));
}

/* These two pragmas read the file's header alone. A newer schema may be one that this SQLite cannot even parse. */
bool schema_check_known(store *store, error *err) {
    int64_t version = 0;
    int64_t application = 0;
    if (!sql_integer(store, SQL_PLAIN("PRAGMA user_version"), &version, err)) {
        return false;
    }
    if (version <= schema_version()) {
        return true;
    }
    return sql_integer(store, SQL_PLAIN("PRAGMA application_id"), &application, err) &&
           (application == APPLICATION_ID || fail_foreign(store, err)) &&
           error_set(err, ERROR_INVALID,
                     "%s was written by a newer tuner (schema %d; this one knows %d); upgrade tuner", store_path(store),
                     (int)version, schema_version());
}

static bool read_stamp(store *store, int *version, error *err) {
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
    return rows_close(&rows) && (ours || fail_foreign(store, err));
}

bool schema_read_version(store *store, int *version, error *err) {
    return store_begin(store, STORE_READ, err) && store_end(store, read_stamp(store, version, err), err);
}

static bool run_migrations(store *store, error *err) {
    int version = 0;
    bool ok = read_stamp(store, &version, err);
    for (; ok && version < schema_version(); version++) {
        ok = connection_execute(store, migration_files[version].data, err);
    }

    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, version);
    return ok && connection_execute(store, stamp, err);
}

bool schema_migrate(store *store, error *err) {
    return store_begin(store, STORE_WRITE, err) && store_end(store, run_migrations(store, err), err);
}
