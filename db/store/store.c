#include "db/store/store.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/store/connection.h"
#include "db/store/location.h"
#include "db/store/read_only.h"
#include "db/store/replacement.h"
#include "db/store/schema.h"
#include "db/store/sql.h"
#include "db/store/wal.h"

static bool read_version(store *store, int *version, error *err) {
    return schema_read_version(store, version, err) && connection_execute(store, "PRAGMA foreign_keys = ON", err);
}

/* It is empty, or else a copy of what the store is connected to. */
static bool move_to_memory(store *store, bool with_content, error *err) {
    struct store memory = {.path = store->path};
    bool ok = connection_open(&memory, ":memory:", SQLITE_OPEN_READWRITE, err) &&
              (!with_content || connection_copy(store, &memory, err));
    connection_close(store);
    store->database = memory.database;

    int version = 0;
    return ok && read_version(store, &version, err) && schema_migrate(store, err);
}

/* SQLite keeps the log beside the file that a link points to. A path that does not exist stays as it is. */
static const char *real_path(const store *store, char result[PATH_MAX]) {
    return realpath(store_path(store), result) ? result : store_path(store);
}

static bool open_for_writing(store *store, error *err) {
    const char *path = store_path(store);
    TRY(location_check_local(path, err) && location_create_folder(path, err));
    replacement_clear_foreign_log(real_path(store, (char[PATH_MAX]){0}));

    int version = 0;
    store->exists = true;
    TRY(connection_open(store, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, err));
    TRY(read_version(store, &version, err) && wal_enter(store, err));
    TRY(version == schema_version() ? schema_check_known(store, err) : schema_migrate(store, err));
    replacement_watch(store);
    return true;
}

static bool open_existing(store *store, store_mode mode, error *err) {
    char buffer[PATH_MAX];
    const char *path = real_path(store, buffer);
    bool may_write = mode != STORE_READ_COPY && read_only_is_needless(path);
    TRY(mode == STORE_READ_COPY || location_check_local(store_path(store), err));
    if (may_write) {
        replacement_clear_foreign_log(path);
    }

    int version = 0;
    TRY(may_write ? connection_open(store, path, SQLITE_OPEN_READWRITE, err) : read_only_open(store, path, err));
    TRY(read_version(store, &version, err));
    store->exists = version > 0;
    if (version == schema_version()) {
        return true;
    }
    return may_write && store->exists ? wal_enter(store, err) && schema_migrate(store, err)
                                      : move_to_memory(store, store->exists, err);
}

static bool open_for_reading(store *store, const char *chosen, store_mode mode, error *err) {
    bool is_named = location_is_named(chosen);
    bool is_missing = access(store_path(store), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR || !is_named);
    if (is_missing && is_named && mode != STORE_READ_IF_ANY) {
        return error_set(err, ERROR_NOT_FOUND, "%s: no such file%s; `tuner tune` or `tuner import` makes a database",
                         store_path(store), chosen ? "" : ", though $TUNER_DB names it");
    }
    TRY(is_missing ? move_to_memory(store, false, err) : open_existing(store, mode, err));
    return connection_execute(store, "PRAGMA query_only = ON", err);
}

static bool check_regular(const char *path, error *err) {
    struct stat status;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           error_set(err, ERROR_INVALID, "%s is %s; name a database file with --db", path,
                     S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
}

static bool open_as(store *store, const char *path, store_mode mode, error *err) {
    if (mode == STORE_MEMORY) {
        return move_to_memory(store, false, err);
    }
    bool is_resolved = location_resolve(path, &store->path, err);
    TRY(is_resolved || (mode != STORE_WRITE && err->code == ERROR_UNAVAILABLE)); /* With no home, nothing is stored. */
    TRY(check_regular(store_path(store), err));
    return mode == STORE_WRITE ? open_for_writing(store, err) : open_for_reading(store, path, mode, err);
}

store *store_open(const char *path, store_mode mode, error *err) {
    store *store = calloc(1, sizeof *store);
    if (!store) {
        error_out_of_memory(err);
        return NULL;
    }
    if (open_as(store, path, mode, err)) {
        return store;
    }
    wal_leave_alone(store);
    store_close(store);
    return NULL;
}

void store_close(store *store) {
    if (store) {
        replacement_has_happened(store); /* If so, closing must not move the log into the file. */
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

static bool check_in_place(store *store, error *err) {
    return !replacement_has_happened(store) ||
           error_set(err, ERROR_UNAVAILABLE,
                     "%s was replaced or deleted while it was open, so nothing more is written; start again. "
                     "`tuner restore` replaces a database safely",
                     store_path(store));
}

bool store_begin(store *store, store_mode mode, error *err) {
    /* A writer takes its lock at once: SQLite does not wait when a reader wants to become one. */
    const char *outermost = mode == STORE_WRITE ? "BEGIN IMMEDIATE" : "BEGIN";
    bool nested = store->transaction_depth > 0;
    TRY(connection_check_transaction(store, err));
    TRY(nested || mode != STORE_WRITE || check_in_place(store, err));
    TRY(connection_execute(store, nested ? "SAVEPOINT nested" : outermost, err));

    /* A newer tuner may have migrated the file since it was opened. */
    store->transaction_depth++;
    return nested || schema_check_known(store, err) || store_end(store, false, err);
}

bool store_end(store *store, bool ok, error *err) {
    bool nested = store->transaction_depth > 1;
    bool commits = !nested && sqlite3_txn_state(store->database, "main") == SQLITE_TXN_WRITE;
    ok = ok && connection_check_transaction(store, err) && (!commits || check_in_place(store, err));
    ok = ok && connection_execute(store, nested ? "RELEASE nested" : "COMMIT", err);
    store->transaction_depth--;
    if (ok) {
        return !commits || check_in_place(store, err); /* This also takes note of the commit's checkpoint. */
    }

    /* This fails only where SQLite has already rolled back, as it does on a full disk. */
    sqlite3_exec(store->database, nested ? "ROLLBACK TO nested; RELEASE nested" : "ROLLBACK", NULL, NULL, NULL);
    if (!nested && store->ran_out_of_room) {
        store->ran_out_of_room = false;
        wal_release_room(store); /* What did not fit would fill the disk for as long as a server has it open. */
    }
    return false;
}
