/*
 * The file that is served. The server opens it for one task at a time and holds no connection in between, so SQLite's
 * log does not linger beside it. Whoever then puts another file in its place finds nothing there to corrupt it.
 */
#ifndef API_SERVER_SERVICE_DATABASE_FILE_H
#define API_SERVER_SERVICE_DATABASE_FILE_H

#include <sys/stat.h>

#include "db/store/store.h"

/* It never creates the file. Whatever keeps it from opening is ERROR_UNAVAILABLE: it is not a client's doing. */
store *database_file_open(const char *path, store_mode mode, error *err);

/* All zeros if there is no file. */
struct stat database_file_status(const char *path);

/* Makes a task's error ERROR_UNAVAILABLE if the file is damaged, or is no longer as it was `before` the task. */
void database_file_review_error(const char *path, const struct stat *before, error *err);

/* Start from {0}, or go back to that to be told of a change once more. */
typedef struct {
    struct stat seen;
    bool settled;
} database_watch;

/* Whether the content may have changed since the last call. It costs a few system calls, and opens nothing. */
bool database_file_may_have_changed(const char *path, database_watch *watch);

#endif
