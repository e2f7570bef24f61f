#include "db/store/connection.h"

#include <errno.h>

enum {
    OLDEST_SQLITE = 3036000 /* For RETURNING, MATERIALIZED and sqlite3_deserialize. */
};

static bool fail_full(store *store, error *err) {
    store->ran_out_of_room = true;
    error_set(err, ERROR_SYSTEM, "%s: the disk is full (its own, or that of $TMPDIR); what was stored is kept",
              store_path(store));
    return error_blame(err, CONNECTION_FULL);
}

bool connection_fail(store *store, error *err) {
    const char *path = store_path(store);
    int cause = sqlite3_system_errno(store->database);
    TRY(connection_check_unchanged(store, err));
    switch (sqlite3_errcode(store->database)) {
    case SQLITE_NOTADB:
        error_set(err, ERROR_INVALID, "%s is not a database; name another file with --db", path);
        return error_blame(err, CONNECTION_DAMAGED);
    case SQLITE_CORRUPT:
        error_set(err, ERROR_SYSTEM, "%s is damaged; restore it from a backup, with `tuner restore`", path);
        return error_blame(err, CONNECTION_DAMAGED);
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
        return error_set(err, ERROR_SYSTEM, "%s or its folder is read-only; use a copy, or --server", path);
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
           error_set(err, ERROR_UNAVAILABLE, "tuner needs SQLite 3.36 or later, built for threads; this one is %s",
                     sqlite3_libversion());
}

bool connection_open(store *store, const char *name, int flags, error *err) {
    connection_close(store);
    if (!check_library(err)) {
        return false;
    }
    if (sqlite3_open_v2(name, &store->database, SQLITE_OPEN_NOMUTEX | flags, NULL)) {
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
    sqlite3_close(store->lock_holder);
    store->database = NULL;
    store->lock_holder = NULL;
}

sqlite3_file *connection_file(sqlite3 *database) {
    sqlite3_file *file = NULL;
    sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return file;
}

/* One step is one transaction, which never has to start again. */
bool connection_copy(store *source, store *target, error *err) {
    sqlite3_backup *backup = sqlite3_backup_init(target->database, "main", source->database, "main");
    int stepped = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
    TRY((sqlite3_backup_finish(backup) == SQLITE_OK && stepped == SQLITE_DONE) || connection_fail(target, err));
    return connection_check_unchanged(source, err);
}

bool connection_check_unchanged(const store *store, error *err) {
    const struct stat *before = &store->unshared_status;
    struct stat now;
    if (!store->lock_holder || stat(store_path(store), &now) != 0 || now.st_ino != before->st_ino) {
        return true; /* Nobody writes to a file that has lost its name. */
    }
    return (now.st_size == before->st_size && now.st_mtim.tv_sec == before->st_mtim.tv_sec &&
            now.st_mtim.tv_nsec == before->st_mtim.tv_nsec) ||
           error_set(err, ERROR_UNAVAILABLE, "%s was written to while it was being read; try again", store_path(store));
}

bool connection_execute(store *store, const char *statements, error *err) {
    return sqlite3_exec(store->database, statements, NULL, NULL, NULL) == SQLITE_OK || connection_fail(store, err);
}

bool connection_check_transaction(const store *store, error *err) {
    return store->transaction_depth == 0 || !sqlite3_get_autocommit(store->database) ||
           error_set(err, ERROR_SYSTEM, "%s: an earlier failure has undone this transaction", store_path(store));
}
