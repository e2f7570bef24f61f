#include "db/store/store.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/store/connection.h"
#include "db/store/location.h"
#include "db/store/schema.h"
#include "db/store/sql.h"
#include "db/store/wal.h"

static bool connect_to(store *store, const char *name, int flags, int *version, error *err) {
    return connection_open(store, name, flags, err) && schema_read_version(store, version, err) &&
           connection_execute(store, "PRAGMA foreign_keys = ON", err);
}

static bool open_in_memory(store *store, error *err) {
    int version = 0;
    return connect_to(store, ":memory:", 0, &version, err) && schema_migrate(store, err);
}

static bool open_for_writing(store *store, error *err) {
    const char *path = store_path(store);
    int version = 0;
    store->exists = true;
    return location_check_local(path, err) && location_create_folder(path, err) &&
           connect_to(store, path, SQLITE_OPEN_CREATE, &version, err) && wal_enter(store, err) &&
           (version == schema_version() || schema_migrate(store, err));
}

static bool open_for_reading(store *store, error *err) {
    const char *path = store_path(store);
    int version = 0;
    bool missing = access(path, F_OK) != 0 && errno == ENOENT;
    if (!missing && !(location_check_local(path, err) && connect_to(store, path, 0, &version, err))) {
        return false;
    }

    store->exists = version > 0;
    bool ok = store->exists ? version == schema_version() || (wal_enter(store, err) && schema_migrate(store, err))
                            : open_in_memory(store, err);
    return ok && connection_execute(store, "PRAGMA query_only = ON", err);
}

static bool check_regular(const char *path, error *err) {
    struct stat status;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           error_set(err, ERROR_INVALID, "%s is %s; name a database file with --db", path,
                     S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
}

store *store_open(const char *path, store_mode mode, error *err) {
    store *store = calloc(1, sizeof *store);
    if (!store) {
        error_out_of_memory(err);
        return NULL;
    }

    if (mode == STORE_MEMORY && open_in_memory(store, err)) {
        return store;
    }
    if (mode != STORE_MEMORY && location_resolve(path, &store->path, err) && check_regular(store_path(store), err) &&
        (mode == STORE_WRITE ? open_for_writing(store, err) : open_for_reading(store, err))) {
        return store;
    }
    wal_leave_alone(store);
    store_close(store);
    return NULL;
}

void store_close(store *store) {
    if (store) {
        connection_close(store);
        free(store->idle_statements.items);
        text_free(&store->path);
        free(store);
    }
}

const char *store_path(const store *store) {
    return text_string(&store->path);
}

bool store_exists(const store *store) {
    return store->exists;
}

bool store_begin(store *store, store_mode mode, error *err) {
    /* A writer takes its lock at once: SQLite does not wait when a reader wants to become one. */
    const char *outermost = mode == STORE_WRITE ? "BEGIN IMMEDIATE" : "BEGIN";
    bool nested = store->transaction_depth > 0;
    if (!connection_check_transaction(store, err) ||
        !connection_execute(store, nested ? "SAVEPOINT nested" : outermost, err)) {
        return false;
    }

    /* A newer tuner may have migrated the file since it was opened. */
    store->transaction_depth++;
    return nested || schema_check_known(store, err) || store_end(store, false, err);
}

bool store_end(store *store, bool ok, error *err) {
    bool nested = store->transaction_depth > 1;
    ok = ok && connection_check_transaction(store, err) &&
         connection_execute(store, nested ? "RELEASE nested" : "COMMIT", err);
    store->transaction_depth--;
    if (ok) {
        return true;
    }

    /* This fails only where SQLite has already rolled back, as it does on a full disk. */
    sqlite3_exec(store->database, nested ? "ROLLBACK TO nested; RELEASE nested" : "ROLLBACK", NULL, NULL, NULL);
    if (!nested && store->ran_out_of_room) {
        store->ran_out_of_room = false;
        wal_release_room(store); /* What did not fit would fill the disk for as long as a server has it open. */
    }
    return false;
}

bool store_change_count(store *store, int64_t *count, error *err) {
    return sql_integer(store, SQL_PLAIN("PRAGMA data_version"), count, err);
}
