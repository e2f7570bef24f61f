#include "api/c/results_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/chars.h"
#include "base/files.h"
#include "base/json_text.h"
#include "db/import/import.h"
#include "kernels/model/shape.h"

#define DATABASE_OPENING "SQLite format 3"
#define SHAPE_OPENING "\"shape\":{"
#define END_OPENING "{\"type\":\"end\",\"records\":"

enum {
    LARGE_EXPORT_BYTES = 1 << 18
};

static store *import_into_memory(const text *lines, const char *path, error *err) {
    FILE *in = text_check(lines, err) ? fmemopen((void *)text_string(lines), lines->length, "r") : NULL;
    TRY_OR(in || error_out_of_memory(err), return NULL);

    store *result = store_open(NULL, STORE_MEMORY, err);
    if (result && !import_read(result, in, path, &(import_summary){0}, err)) {
        store_close(result);
        result = NULL;
    }
    fclose(in);
    return result;
}

/* Whether two compact objects, `{"m":8,"n":64}`, have the same members in any order. The first ends at its brace. */
static bool is_same_shape(const char *found, const char *wanted) {
    size_t length = strlen(wanted);
    bool same = strcspn(found, "}\n") + 1 == length;
    for (const char *member = wanted + 1; same && member < wanted + length - 1; member += strcspn(member, ",}") + 1) {
        size_t size = strcspn(member, ",}");
        const char *at = memmem(found, length, member, size);
        same = at && (at[size] == ',' || at[size] == '}');
    }
    return same;
}

/*
 * Imports the export without its records of other shapes, which it tells by their text, as tuner writes it. Parsing
 * them would take a hundred times as long. `shape_json` is empty for no shape.
 */
static store *import_excerpt(const results_file *file, const char *shape_json, error *err) {
    text kept = {0};
    long long dropped = 0;
    for (const char *line = file->unread.data, *end = line + file->unread.length; line < end;) {
        const char *newline = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((newline ? newline + 1 : end) - line);
        const char *shape = memmem(line, length, SHAPE_OPENING, strlen(SHAPE_OPENING));
        if (shape && !is_same_shape(shape + strlen(SHAPE_OPENING) - 1, shape_json)) {
            dropped++;
        } else if (string_starts_with(line, END_OPENING)) {
            unsigned long long stated = strtoull(line + strlen(END_OPENING), NULL, 10);
            text_printf(&kept, END_OPENING "%llu}\n", stated - (unsigned long long)dropped);
            dropped = 0;
        } else {
            text_append_bytes(&kept, line, length);
        }
        line += length;
    }

    store *result = import_into_memory(&kept, text_string(&file->path), err);
    text_free(&kept);
    return result;
}

static bool is_database(const char *path) {
    char opening[sizeof DATABASE_OPENING] = "";
    FILE *in = fopen(path, "rbe");
    bool is_read = in && fread(opening, sizeof opening, 1, in) == 1;
    if (in) {
        fclose(in);
    }
    return is_read && memcmp(opening, DATABASE_OPENING, sizeof opening) == 0;
}

/* Where an excerpt fails, the whole says why, with the true line. */
static bool open_export(const char *path, results_file *file, error *err) {
    text_append(&file->path, path);
    TRY(file_read(path, SIZE_MAX / 2, &file->unread, err));
    file->in_memory = file->unread.length >= LARGE_EXPORT_BYTES ? import_excerpt(file, "", err) : NULL;
    if (!file->in_memory) {
        file->in_memory = import_into_memory(&file->unread, path, err);
        text_free(&file->unread);
    }
    return file->in_memory != NULL;
}

static bool keep_store(results_file *file, store *store, error *err) {
    if (!store_exists(store)) {
        file->in_memory = store;
        return true;
    }

    char *absolute = realpath(store_path(store), NULL);
    file->is_database = absolute || error_set_errno(err, "cannot read %s", store_path(store));
    text_append(&file->path, absolute ? absolute : "");
    free(absolute);
    store_close(store);
    return file->is_database && text_check(&file->path, err);
}

static bool check_exists(const char *path, struct stat *status, error *err) {
    if (stat(path, status) == 0) {
        return true;
    }
    bool is_missing = errno == ENOENT;
    error_set_errno(err, "cannot read %s", path);
    err->code = is_missing ? ERROR_NOT_FOUND : err->code;
    return false;
}

/* Closing a file drops the locks that SQLite holds on it for this process, so SQLite gets the first look. */
bool results_file_open(const char *path, results_file *result, error *err) {
    struct stat status;
    TRY(!path || check_exists(path, &status, err));
    store *store = store_open(path, STORE_READ, err);
    if (store) {
        return keep_store(result, store, err);
    }
    return path && S_ISREG(status.st_mode) && !is_database(path) && open_export(path, result, err);
}

void results_file_close(results_file *file) {
    store_close(file->in_memory);
    text_free(&file->unread);
    text_free(&file->path);
}

store *results_file_read_outline(results_file *file, error *err) {
    if (!file->is_database) {
        return file->in_memory;
    }
    return check_exists(file->path.data, &(struct stat){0}, err) ? store_open(file->path.data, STORE_READ, err) : NULL;
}

store *results_file_read_shape(results_file *file, const family *family, const shape *shape, error *err) {
    if (!file->unread.data) {
        return results_file_read_outline(file, err);
    }
    text json = {0};
    text_take_json(&json, shape_to_json(family, shape));
    store *result = text_check(&json, err) ? import_excerpt(file, json.data, err) : NULL;
    text_free(&json);
    return result;
}

store *results_file_read_all(results_file *file, error *err) {
    if (file->unread.data) {
        store *whole = import_into_memory(&file->unread, text_string(&file->path), err);
        TRY_OR(whole, return NULL);
        store_close(file->in_memory);
        file->in_memory = whole;
        text_free(&file->unread);
    }
    return results_file_read_outline(file, err);
}

void results_file_done(const results_file *file, store *store) {
    if (store != file->in_memory) {
        store_close(store);
    }
}
