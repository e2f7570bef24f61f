#include "api/server/service/database_file.h"

#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "base/chars.h"
#include "db/store/connection.h"
#include "db/store/location.h"

enum {
    COARSEST_FILE_TIME_S = 1
};

store *database_file_open(const char *path, store_mode mode, error *err) {
    struct stat status;
    store *store = NULL;
    if (stat(path, &status) != 0) {
        error_set_errno(err, "cannot open %s", path);
    } else if (status.st_size == 0) {
        error_set(err, ERROR_UNAVAILABLE, "%s is empty", path);
    } else {
        store = store_open(path, mode, err);
    }

    if (store && !store_exists(store)) {
        store_close(store);
        store = NULL;
        error_set(err, ERROR_UNAVAILABLE, "%s holds no database", path);
    }
    if (!store) {
        err->code = ERROR_UNAVAILABLE;
        err->field[0] = '\0';
    }
    return store;
}

struct stat database_file_status(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

void database_file_review_error(const char *path, const struct stat *before, error *err) {
    struct stat now = database_file_status(path);
    bool has_changed = now.st_ino != before->st_ino || now.st_size != before->st_size ||
                       now.st_ctim.tv_sec != before->st_ctim.tv_sec || now.st_ctim.tv_nsec != before->st_ctim.tv_nsec;
    bool is_damaged = string_equal(err->field, CONNECTION_DAMAGED);
    if (string_equal(err->field, CONNECTION_FULL)) {
        err->field[0] = '\0'; /* The cause is known, and any change was only a checkpoint. */
    } else if (err->code == ERROR_SYSTEM ? is_damaged || has_changed : is_damaged && has_changed) {
        err->code = ERROR_UNAVAILABLE;
        err->field[0] = '\0';
    }
}

/* Commits go to the log first, and leave the file as it is. */
static bool has_log(const char *path) {
    char file[PATH_MAX];
    return database_file_status(location_beside(realpath(path, file) ? file : path, "-wal").text).st_size > 0;
}

bool database_file_may_have_changed(const char *path, database_watch *watch) {
    database_watch before = *watch;
    *watch = (database_watch){0};
    bool is_written = has_log(path);

    /* A second write within one tick of the file system's clock would leave the same time. */
    watch->settled = stat(path, &watch->seen) == 0 && !is_written &&
                     labs(time(NULL) - watch->seen.st_ctim.tv_sec) > COARSEST_FILE_TIME_S;
    return !before.settled || !watch->settled || before.seen.st_ino != watch->seen.st_ino ||
           before.seen.st_ctim.tv_sec != watch->seen.st_ctim.tv_sec;
}
