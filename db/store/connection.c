#include "db/store/connection.h"

#include <errno.h>

enum {
    OLDEST_SQLITE = 3035000 /* For RETURNING, and MATERIALIZED. */
};

static bool fail_full(store *store, error *err) {
    store->ran_out_of_room = true;
    return error_set(err, ERROR_SYSTEM, "%s: the disk is full (its own, or that of $TMPDIR); what was stored is kept",
                     store_path(store));
}

bool connection_fail(store *store, error *err) {
    const char *path = store_path(store);
    int cause = sqlite3_system_errno(store->database);
    switch (sqlite3_errcode(store->database)) {
    case SQLITE_NOTADB:
        return error_set(err, ERROR_INVALID, "%s is not a database; name another file with --db", path);
    case SQLITE_CORRUPT:
        return error_set(err, ERROR_SYSTEM, "%s is damaged; restore it from a backup", path);
    case SQLITE_FULL:
        return fail_full(store, err);
    case SQLITE_BUSY:
        return error_set(err, ERROR_SYSTEM, "%s: another process has kept it locked for %d seconds", path,
                         STORE_WAIT_MS / 1000);
    case SQLITE_IOERR: /* Also a quota, and a full disk that is first met by the -shm file. */
        return cause == ENOSPC
                   ? fail_full(store, err)
                   : error_set(err, ERROR_SYSTEM,
                               "%s: a read or a write failed; check the disk, its free space and quotas", path);
    case SQLITE_READONLY:
        return error_set(err, ERROR_SYSTEM,
                         "%s or its folder is read-only, and SQLite writes there even to read; use a copy, or --server",
                         path);
    case SQLITE_CANTOPEN:
        errno = cause;
        return error_set_errno(err, "cannot open %s", path);
    default:
        return error_set(err, ERROR_SYSTEM, "%s: %s", path, sqlite3_errmsg(store->database));
    }
}

/* The library is the system's, and need not be the one that this was built with. */
static bool check_library(error *err) {
    return (sqlite3_libversion_number() >= OLDEST_SQLITE && sqlite3_threadsafe()) ||
           error_set(err, ERROR_UNAVAILABLE, "tuner needs SQLite 3.35 or later, built for threads; this one is %s",
                     sqlite3_libversion());
}

bool connection_open(store *store, const char *name, int flags, error *err) {
    connection_close(store);
    if (!check_library(err)) {
        return false;
    }
    if (sqlite3_open_v2(name, &store->database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | flags, NULL)) {
        return connection_fail(store, err);
    }
    sqlite3_busy_timeout(store->database, STORE_WAIT_MS);
    return true;
}

void connection_close(store *store) {
    while (store->idle_statements.count > 0) {
        sqlite3_finalize(store->idle_statements.items[--store->idle_statements.count].statement);
    }
    sqlite3_close(store->database);
    store->database = NULL;
}

bool connection_execute(store *store, const char *statements, error *err) {
    return sqlite3_exec(store->database, statements, NULL, NULL, NULL) == SQLITE_OK || connection_fail(store, err);
}

bool connection_check_transaction(const store *store, error *err) {
    return store->transaction_depth == 0 || !sqlite3_get_autocommit(store->database) ||
           error_set(err, ERROR_SYSTEM, "%s: an earlier failure has undone this transaction", store_path(store));
}
