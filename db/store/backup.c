#include "db/store/backup.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/files.h"
#include "db/store/connection.h"
#include "db/store/descriptor_vfs.h"
#include "db/store/location.h"
#include "db/store/sql.h"
#include "db/store/timestamp.h"
#include "db/store/wal.h"

/* SQLite would take a log that another database has left under this name for the copy's own. */
static bool check_free(const char *path, const char *suffix, error *err) {
    file_name name = location_beside(path, suffix);
    return access(name.text, F_OK) != 0 ||
           error_set(err, ERROR_INVALID, "%s exists; a backup never replaces a file", name.text);
}

static bool write_copy(store *source, int descriptor, const char *path, error *err) {
    store copy = {0};
    descriptor_vfs vfs;
    text_append(&copy.path, path);
    bool ok = (descriptor_vfs_open(&vfs, descriptor, &copy.database) == SQLITE_OK || connection_fail(&copy, err)) &&
              connection_execute(&copy, "PRAGMA journal_mode = OFF", err) && connection_copy(source, &copy, err);
    connection_close(&copy);
    descriptor_vfs_release(&vfs);
    text_free(&copy.path);
    return ok && (fsync(descriptor) == 0 || error_set_errno(err, "cannot write %s", path));
}

bool store_backup(store *store, const char *path, error *err) {
    TRY(check_free(path, "", err) && check_free(path, "-wal", err));

    /* NFS, for one, has no files without a name. */
    file_name draft = location_beside(path, "");
    int descriptor = open(dirname(draft.text), O_RDWR | O_TMPFILE | O_CLOEXEC, 0644);
    bool is_named = descriptor < 0;
    if (is_named) {
        snprintf(draft.text, sizeof draft.text, "%s.%d.tmp", path, (int)getpid());
        descriptor = open(draft.text, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    } else {
        snprintf(draft.text, sizeof draft.text, "/proc/self/fd/%d", descriptor);
    }
    TRY(descriptor >= 0 || error_set_errno(err, "cannot write %s", path));

    bool ok = write_copy(store, descriptor, path, err);
    if (ok && (is_named ? rename(draft.text, path) : linkat(AT_FDCWD, draft.text, AT_FDCWD, path, AT_SYMLINK_FOLLOW))) {
        ok = error_set_errno(err, "cannot write %s", path);
    }
    close(descriptor);
    if (is_named && !ok) {
        unlink(draft.text);
    }
    return ok && file_sync_name(path, err);
}

static bool check_whole(store *backup, error *err) {
    TRY(store_exists(backup) || error_set(err, ERROR_INVALID, "%s is empty", store_path(backup)));
    rows rows = sql_rows(backup, SQL_PLAIN("PRAGMA integrity_check(1)"), err);
    bool is_whole = rows_next(&rows) && string_equal(row_string(&rows, 0), "ok");
    return rows_close(&rows) &&
           (is_whole || error_set(err, ERROR_INVALID, "%s is damaged; restore another backup", store_path(backup)));
}

static bool check_distinct(const char *path, const char *backup, error *err) {
    struct stat own;
    struct stat other;
    bool is_same =
        stat(path, &own) == 0 && stat(backup, &other) == 0 && own.st_dev == other.st_dev && own.st_ino == other.st_ino;
    return !is_same || error_set(err, ERROR_USAGE, "%s is the database itself", backup);
}

/* One that SQLite cannot open cannot be written through it either, so it makes way, with its log. */
static store *open_target(const char *path, const char *saved_as, bool *is_saved, error *err) {
    store *target = store_open(path, STORE_WRITE, err);
    if (target || !string_equal(err->field, CONNECTION_DAMAGED)) {
        return target;
    }
    TRY_OR(check_free(saved_as, "", err), return NULL);
    TRY_OR(rename(path, saved_as) == 0 || error_set_errno(err, "cannot move %s away", path), return NULL);
    unlink(location_beside(path, "-shm").text);
    rename(location_beside(path, "-wal").text, location_beside(saved_as, "-wal").text);
    *is_saved = true;
    return store_open(path, STORE_WRITE, err);
}

static bool restore(const char *path, store *backup, text *saved_as, error *err) {
    TRY(check_distinct(path, store_path(backup), err) && check_whole(backup, err));

    char suffix[64];
    snprintf(suffix, sizeof suffix, ".before-%s", timestamp_format(timestamp_now()).text);
    file_name saved = location_beside(path, suffix);
    bool existed = access(path, F_OK) == 0;
    bool is_saved = false;
    store *target = open_target(path, saved.text, &is_saved, err);
    bool ok = target && (!existed || is_saved || (is_saved = store_backup(target, saved.text, err))) &&
              connection_copy(backup, target, err);
    if (ok) {
        wal_release_room(target);
    }
    store_close(target);
    text_append(saved_as, is_saved ? saved.text : "");
    return ok;
}

bool store_restore(const char *path, const char *backup, text *saved_as, error *err) {
    text resolved = {0};
    store *source = location_resolve(path, &resolved, err) ? store_open(backup, STORE_READ_COPY, err) : NULL;
    bool ok = source && restore(resolved.data, source, saved_as, err);
    store_close(source);
    text_free(&resolved);
    return ok;
}
