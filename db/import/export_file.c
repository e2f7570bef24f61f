#include "db/import/export_file.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/files.h"
#include "db/import/import.h"
#include "db/store/keys.h"
#include "db/store/sql.h"

enum {
    LOADED_AT_ONCE_BYTES = 1 << 18
};

struct export_file {
    store *store;
    char *name;
    char *content; /* NULL once everything is loaded. */
    size_t size;
    bool has_other_code;
};

typedef struct {
    const char *shape; /* `"shape":{...}`, or NULL for none. */
    bool wants_wrongs; /* A winner of other code gives way if this code was wrong with its configuration anywhere. */
} wanted_lines;

/* It knows results only as `tuner export` spells them, and keeps any other line. */
static bool is_wanted(const char *line, void *context) {
    static const char *const openings[] = {"{\"type\":\"winner\",",  "{\"type\":\"trial\",", "{\"type\":\"decision\",",
                                           "{\"type\":\"failure\",", "{\"type\":\"pass\",",  "{\"type\":\"times\","};
    const wanted_lines *wanted = context;
    bool is_result = false;
    for (size_t i = 0; !is_result && i < COUNT_OF(openings); i++) {
        is_result = string_starts_with(line, openings[i]);
    }
    if (!is_result || !wanted->shape) {
        return !is_result;
    }
    return strstr(line, wanted->shape) || !strstr(line, "\"shape\":{\"") ||
           (wanted->wants_wrongs && (strstr(line, "\"outcome\":\"wrong\"") || strstr(line, "\"outcome\":\"crashed\"")));
}

static bool load_all(export_file *file, error *err) {
    TRY(import_lines(file->store, file->content, file->size, file->name, NULL, NULL, err));
    free(file->content);
    file->content = NULL;
    return true;
}

static bool read_content(export_file *file, FILE *in, error *err) {
    size_t capacity = file_size(fileno(in)) + 1;
    file->content = malloc(capacity);
    TRY(file->content || error_out_of_memory(err));
    file->size = fread(file->content, 1, capacity - 1, in);
    file->content[file->size] = '\0';
    return !ferror(in) || error_set_errno(err, "cannot read %s", file->name);
}

static bool begin(export_file *file, FILE *in, const char *name, error *err) {
    TRY((file->name = strdup(name)) || error_out_of_memory(err));
    TRY(read_content(file, in, err));
    TRY(file->store = store_open(NULL, STORE_MEMORY, err));
    if (file->size <= LOADED_AT_ONCE_BYTES) {
        return load_all(file, err);
    }

    int64_t has_other_code = 0;
    TRY(import_lines(file->store, file->content, file->size, name, is_wanted, &(wanted_lines){0}, err));
    TRY(sql_integer(file->store, SQL_PLAIN("SELECT 1 FROM revisions WHERE NOT is_current"), &has_other_code, err));
    file->has_other_code = has_other_code != 0;
    return true;
}

export_file *export_file_open(FILE *in, const char *name, error *err) {
    export_file *file = calloc(1, sizeof *file);
    if ((file || error_out_of_memory(err)) && begin(file, in, name, err)) {
        return file;
    }
    export_file_close(file);
    return NULL;
}

void export_file_close(export_file *file) {
    if (file) {
        store_close(file->store);
        free(file->name);
        free(file->content);
        free(file);
    }
}

store *export_file_store(const export_file *file) {
    return file->store;
}

bool export_file_load(export_file *file, const family *family, const shape *only, error *err) {
    if (!file->content || !only) {
        return !file->content || load_all(file, err);
    }

    text member = {0};
    text_append(&member, "\"shape\":");
    key_of_shape(family, only, &member);
    wanted_lines wanted = {member.data, file->has_other_code};
    bool ok = text_check(&member, err) &&
              import_lines(file->store, file->content, file->size, file->name, is_wanted, &wanted, err);
    text_free(&member);
    return ok;
}
