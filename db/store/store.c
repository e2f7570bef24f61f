#include "db/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/store/connection.h"
#include "db/store/location.h"
#include "db/store/schema.h"
#include "db/store/sql.h"

bool connection_fail(const store *store, error *err) {
    const char *path = store_path(store);
    switch (sqlite3_errcode(store->database)) {
    case SQLITE_NOTADB:
        return error_set(err, ERROR_INVALID, "%s is not a database; name another file with --db", path);
    case SQLITE_CORRUPT:
        return error_set(err, ERROR_SYSTEM, "%s is damaged; restore it from a backup", path);
    case SQLITE_FULL:
        return error_set(err, ERROR_SYSTEM, "%s: the disk is full; what was stored before is kept", path);
    case SQLITE_BUSY:
        return error_set(err, ERROR_SYSTEM, "%s: another process has kept it locked for %d seconds", path,
                         STORE_WAIT_MS / 1000);
    case SQLITE_IOERR:
        return error_set(err, ERROR_SYSTEM, "%s: a read or a write failed; check the disk, its free space and quotas",
                         path);
    case SQLITE_READONLY:
        return error_set(err, ERROR_SYSTEM,
                         "%s or its folder is read-only, and SQLite writes there even to read; use a copy, or --server",
                         path);
    case SQLITE_CANTOPEN:
        errno = sqlite3_system_errno(store->database);
        return error_set_errno(err, "cannot open %s", path);
    default:
        return error_set(err, ERROR_SYSTEM, "%s: %s", path, sqlite3_errmsg(store->database));
    }
}

bool connection_execute(store *store, const char *statements, error *err) {
    return sqlite3_exec(store->database, statements, NULL, NULL, NULL) == SQLITE_OK || connection_fail(store, err);
}

static void disconnect(store *store) {
    while (store->idle_statements.count > 0) {
        sqlite3_finalize(store->idle_statements.items[--store->idle_statements.count].statement);
    }
    sqlite3_close(store->database);
    store->database = NULL;
}

static bool connect_to(store *store, const char *name, int flags, error *err) {
    disconnect(store);
    if (sqlite3_open_v2(name, &store->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | flags, NULL)) {
        return connection_fail(store, err);
    }
    sqlite3_busy_timeout(store->database, STORE_WAIT_MS);
    return connection_execute(store, "PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL", err);
}

static bool open_for_writing(store *store, error *err) {
    const char *path = store_path(store);
    store->exists = true;
    return location_check_local(path, err) && location_create_folder(path, err) &&
           connect_to(store, path, SQLITE_OPEN_CREATE, err) && schema_migrate(store, err) &&
           connection_execute(store, "PRAGMA journal_size_limit = 67108864", err);
}

static bool open_for_reading(store *store, error *err) {
    const char *path = store_path(store);
    int version = 0;
    bool missing = access(path, F_OK) != 0 && errno == ENOENT;
    if (!missing && !(location_check_local(path, err) && connect_to(store, path, 0, err) &&
                      schema_read_version(store, &version, err))) {
        return false;
    }

    store->exists = version > 0;
    return (store->exists || connect_to(store, ":memory:", 0, err)) && schema_migrate(store, err) &&
           connection_execute(store, "PRAGMA query_only = ON", err);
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

    if (mode == STORE_MEMORY && connect_to(store, ":memory:", 0, err) && schema_migrate(store, err)) {
        return store;
    }
    if (mode != STORE_MEMORY && location_resolve(path, &store->path, err) && check_regular(store_path(store), err) &&
        (mode == STORE_WRITE ? open_for_writing(store, err) : open_for_reading(store, err))) {
        return store;
    }
    store_close(store);
    return NULL;
}

void store_close(store *store) {
    if (store) {
        disconnect(store);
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
    sql outermost = mode == STORE_WRITE ? SQL_PLAIN("BEGIN IMMEDIATE") : SQL_PLAIN("BEGIN");
    bool ok = sql_run(store, store->transaction_depth > 0 ? SQL_PLAIN("SAVEPOINT nested") : outermost, err);
    store->transaction_depth += ok;
    return ok;
}

bool store_end(store *store, bool ok, error *err) {
    bool nested = --store->transaction_depth > 0;
    if (ok && sql_run(store, nested ? SQL_PLAIN("RELEASE nested") : SQL_PLAIN("COMMIT"), err)) {
        return true;
    }

    /* This fails only where SQLite has already rolled back, as it does on a full disk. */
    sqlite3_exec(store->database, nested ? "ROLLBACK TO nested; RELEASE nested" : "ROLLBACK", NULL, NULL, NULL);
    return false;
}

bool store_change_count(store *store, int64_t *count, error *err) {
    return sql_integer(store, SQL_PLAIN("PRAGMA data_version"), count, err);
}

static bool copy_pages(store *source, const char *path, error *err) {
    store copy = {0};
    bool ok = location_resolve(path, &copy.path, err) && connect_to(&copy, store_path(&copy), SQLITE_OPEN_CREATE, err);
    if (ok) {
        /* One step is one reading transaction, which never has to start again. */
        sqlite3_backup *backup = sqlite3_backup_init(copy.database, "main", source->database, "main");
        int stepped = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
        ok = (sqlite3_backup_finish(backup) == SQLITE_OK && stepped == SQLITE_DONE) || connection_fail(&copy, err);
    }
    disconnect(&copy);
    text_free(&copy.path);
    return ok;
}

bool store_backup(store *store, const char *path, error *err) {
    if (access(path, F_OK) == 0) {
        return error_set(err, ERROR_INVALID, "%s exists; a backup never replaces a file", path);
    }

    text partial = {0};
    text_printf(&partial, "%s.%d.tmp", path, (int)getpid());
    bool ok = text_check(&partial, err) && copy_pages(store, partial.data, err) &&
              (rename(partial.data, path) == 0 || error_set_errno(err, "cannot write %s", path));
    if (!ok) {
        unlink(text_string(&partial));
    }
    text_free(&partial);
    return ok;
}
