#include "db/store/backup.h"

#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "db/store/connection.h"
#include "db/store/location.h"

/* SQLite would take a log that another database has left under this name for the copy's own. */
static bool check_free(const char *path, const char *suffix, error *err) {
    text name = {0};
    text_printf(&name, "%s%s", path, suffix);
    bool ok = text_check(&name, err) &&
              (access(name.data, F_OK) != 0 ||
               error_set(err, ERROR_INVALID, "%s exists; a backup never replaces a file", name.data));
    text_free(&name);
    return ok;
}

static bool copy_pages(store *source, const char *path, error *err) {
    store copy = {0};
    bool ok = location_resolve(path, &copy.path, err) &&
              connection_open(&copy, store_path(&copy), SQLITE_OPEN_CREATE, err) &&
              connection_execute(&copy, "PRAGMA synchronous = FULL", err);
    if (ok) {
        /* One step is one reading transaction, which never has to start again. */
        sqlite3_backup *backup = sqlite3_backup_init(copy.database, "main", source->database, "main");
        int stepped = backup ? sqlite3_backup_step(backup, -1) : SQLITE_ERROR;
        ok = (sqlite3_backup_finish(backup) == SQLITE_OK && stepped == SQLITE_DONE) || connection_fail(&copy, err);
    }
    connection_close(&copy);
    text_free(&copy.path);
    return ok;
}

bool store_backup(store *store, const char *path, error *err) {
    if (!check_free(path, "", err) || !check_free(path, "-wal", err)) {
        return false;
    }

    text partial = {0};
    text_printf(&partial, "%s.%d.tmp", path, (int)getpid());
    bool ok = text_check(&partial, err) && copy_pages(store, partial.data, err) &&
              (rename(partial.data, path) == 0 || error_set_errno(err, "cannot write %s", path)) &&
              file_sync_name(path, err);
    if (!ok) {
        unlink(text_string(&partial));
    }
    text_free(&partial);
    return ok;
}
