#include "api/c/results_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define DATABASE_OPENING "SQLite format 3"

static bool check_exists(const char *path, struct stat *status, error *err) {
    if (stat(path, status) == 0) {
        return true;
    }
    bool is_missing = errno == ENOENT;
    error_set_errno(err, "cannot read %s", path);
    err->code = is_missing ? ERROR_NOT_FOUND : err->code;
    return false;
}

/* Of a database that did not open, the error stands. */
static bool open_export(const char *path, results_file *result, error *err) {
    FILE *in = fopen(path, "rbe");
    TRY(in);
    char opening[sizeof DATABASE_OPENING] = "";
    if (fread(opening, sizeof opening, 1, in) != 1 || memcmp(opening, DATABASE_OPENING, sizeof opening) != 0) {
        rewind(in);
        result->exported = export_file_open(in, path, err);
    }
    fclose(in);
    return result->exported != NULL;
}

/* Closing a file drops the locks that SQLite holds on it for this process, so SQLite gets the first look. */
bool results_file_open(const char *path, results_file *result, error *err) {
    struct stat status;
    TRY(!path || check_exists(path, &status, err));
    store *store = store_open(path, STORE_READ, err);
    if (!store) {
        return path && S_ISREG(status.st_mode) && open_export(path, result, err);
    }

    bool ok = !store_exists(store) || (result->database = realpath(store_path(store), NULL)) ||
              error_set_errno(err, "cannot read %s", store_path(store));
    store_close(store);
    return ok;
}

void results_file_close(results_file *file) {
    export_file_close(file->exported);
    free(file->database);
}

store *results_file_begin(const results_file *file, error *err) {
    if (file->exported) {
        return export_file_store(file->exported);
    }
    if (!file->database) {
        return store_open(NULL, STORE_MEMORY, err);
    }
    return check_exists(file->database, &(struct stat){0}, err) ? store_open(file->database, STORE_READ, err) : NULL;
}

void results_file_end(const results_file *file, store *store) {
    if (!file->exported) {
        store_close(store);
    }
}

bool results_file_load(const results_file *file, const family *family, const shape *only, error *err) {
    return !file->exported || export_file_load(file->exported, family, only, err);
}
