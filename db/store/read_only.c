#include "db/store/read_only.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "db/store/location.h"
#include "db/store/replacement.h"

enum {
    PAUSE_MS = 5
};

bool read_only_is_needless(const char *path) {
    file_name folder = location_beside(path, "");
    struct stat status;
    bool is_own = stat(path, &status) == 0 && (status.st_uid == geteuid() || geteuid() == 0);
    return is_own && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 &&
           faccessat(AT_FDCWD, dirname(folder.text), W_OK, AT_EACCESS) == 0;
}

static bool open_uri(store *store, const char *path, const char *parameters, error *err) {
    text uri = {0};
    text_append(&uri, "file:");
    for (const char *at = path; *at; at++) {
        text_printf(&uri, strchr("%?#", *at) ? "%%%02X" : "%c", *at);
    }
    text_printf(&uri, "?%s", parameters);
    bool ok = text_check(&uri, err) && connection_open(store, uri.data, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, err);
    text_free(&uri);
    return ok;
}

/* While this is held, the last writer to leave neither moves its log into the file nor removes it. */
static bool take_shared_lock(store *store, error *err) {
    sqlite3_file *file = connection_file(store->database);
    for (int waited_ms = 0; waited_ms < STORE_WAIT_MS; waited_ms += PAUSE_MS) {
        int status = file->pMethods->xLock(file, SQLITE_LOCK_SHARED);
        if (status != SQLITE_BUSY) {
            return status == SQLITE_OK || error_set(err, ERROR_SYSTEM, "cannot lock %s", store_path(store));
        }
        sqlite3_sleep(PAUSE_MS);
    }
    return error_set(err, ERROR_SYSTEM, "%s: another process has kept it locked for %d seconds", store_path(store),
                     STORE_WAIT_MS / 1000);
}

static off_t size_beside(const char *path, const char *suffix) {
    struct stat status;
    return stat(location_beside(path, suffix).text, &status) == 0 ? status.st_size : 0;
}

bool read_only_open(store *store, const char *path, error *err) {
    TRY(open_uri(store, path, "readonly_shm=1", err) && take_shared_lock(store, err));
    TRY(stat(path, &store->unshared_status) == 0 || error_set_errno(err, "cannot read %s", store_path(store)));
    bool has_log = size_beside(path, "-wal") > 0 && !replacement_log_is_foreign(path);
    if (has_log && size_beside(path, "-shm") > 0) {
        return true;
    }

    /* A writer who comes later cannot see this reader. If it checkpoints, connection_check_unchanged notices. */
    sqlite3 *lock_holder = store->database;
    store->database = NULL;
    bool ok = open_uri(store, path, has_log ? "vfs=unix-none" : "immutable=1", err);
    store->lock_holder = lock_holder;
    if (ok && has_log) {
        /* A log that was copied without its index gets one in memory. */
        sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)NULL);
        return connection_execute(store, "PRAGMA locking_mode = EXCLUSIVE", err);
    }
    return ok;
}
