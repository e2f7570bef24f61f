#include "kernels/manifest/catalog.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/chars.h"
#include "base/files.h"
#include "kernels/manifest/manifest.h"

#define MANIFEST_NAME "family.json"

extern const embedded_file builtin_files[];

typedef ARRAY(const char *) name_list;

/* Sets `folder` to the next entry of a search path, which *rest walks along. */
static bool next_folder(const char **rest, text *folder) {
    *rest = *rest ? *rest + strspn(*rest, ":") : "";
    size_t length = strcspn(*rest, ":");
    text_truncate(folder, 0);
    text_append_bytes(folder, *rest, length);
    *rest += length;
    return length > 0;
}

/* Extends a folder's path to that of the named family's manifest, and says whether it exists. */
static bool find_in_folder(text *path, const char *name) {
    text_printf(path, "/%s/" MANIFEST_NAME, name);
    return string_is_identifier(name) && access(text_string(path), F_OK) == 0;
}

static bool add_name(name_list *names, const char *name, size_t length, arena *arena, error *err) {
    const char *copy = arena_copy(arena, name, length, err);
    return copy && (string_index(copy, names->items, names->count) >= 0 || array_push(names, copy, err));
}

static bool add_folder(name_list *names, text *folder, arena *arena, error *err) {
    DIR *listing = opendir(text_string(folder));
    if (!listing) {
        return true; /* As in PATH, an entry need not exist. */
    }

    size_t length = folder->length;
    bool ok = true;
    for (const struct dirent *entry = NULL; ok && (entry = readdir(listing)); text_truncate(folder, length)) {
        ok =
            !find_in_folder(folder, entry->d_name) || add_name(names, entry->d_name, strlen(entry->d_name), arena, err);
    }
    closedir(listing);
    return ok;
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool catalog_list(catalog *result, error *err) {
    *result = (catalog){0};
    name_list names = {0};
    bool ok = true;
    for (const embedded_file *file = builtin_files; ok && file->path; file++) {
        size_t length = strcspn(file->path, "/");
        ok = !string_equal(file->path + length, "/" MANIFEST_NAME) ||
             add_name(&names, file->path, length, &result->arena, err);
    }

    text folder = {0};
    for (const char *rest = getenv("TUNER_PATH"); ok && next_folder(&rest, &folder);) {
        ok = add_folder(&names, &folder, &result->arena, err);
    }
    ok = ok && text_check(&folder, err);
    text_free(&folder);

    if (names.items) {
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    }
    result->names = names.items;
    result->count = names.count;
    if (!ok) {
        catalog_free(result);
    }
    return ok;
}

void catalog_free(catalog *catalog) {
    arena_free(&catalog->arena);
    free(catalog->names);
    memset(catalog, 0, sizeof *catalog);
}

bool catalog_is_built_in(const char *name) {
    char path[FAMILY_MAX_NAME + sizeof "/" MANIFEST_NAME];
    return snprintf(path, sizeof path, "%s/" MANIFEST_NAME, name) < (int)sizeof path &&
           embedded_find(builtin_files, path);
}

static void report_unknown(const char *name, error *err) {
    catalog known;
    if (catalog_list(&known, err)) {
        suggestion guess = suggestion_among(name, known.names, known.count);
        error_set(err, ERROR_NOT_FOUND, "there is no family \"%s\"%s", name,
                  guess.hint[0] ? guess.hint : "; `tuner list` shows those that there are");
        error_blame(err, "family");
        catalog_free(&known);
    }
}

static family *load_named(const char *name, mistake_list *earlier, error *err) {
    text path = {0};
    bool on_disk = false;
    for (const char *rest = getenv("TUNER_PATH"); !on_disk && next_folder(&rest, &path);) {
        on_disk = find_in_folder(&path, name);
    }
    if (!on_disk) {
        text_printf(&path, "%s/" MANIFEST_NAME, name);
    }

    family *result = NULL;
    if (on_disk) {
        result = manifest_examine(text_string(&path), earlier, err);
    } else if (embedded_find(builtin_files, text_string(&path))) {
        result = manifest_load_embedded(builtin_files, text_string(&path), earlier, err);
    } else {
        report_unknown(name, err);
    }

    if (result && !string_equal(result->name, name)) {
        error_set(err, ERROR_INVALID, "%s: the family is called %s, but its folder %s", path.data, result->name, name);
        family_free(result);
        result = NULL;
    }
    text_free(&path);
    return result;
}

family *catalog_load(const char *name, error *err) {
    return load_named(name, NULL, err);
}

family *catalog_examine(const char *name_or_path, mistake_list *earlier, error *err) {
    if (string_is_identifier(name_or_path)) {
        family *known = load_named(name_or_path, earlier, err);
        if (known || err->code != ERROR_NOT_FOUND || access(name_or_path, F_OK) != 0) {
            return known;
        }
    }

    text path = {0};
    text_append(&path, name_or_path);
    if (folder_exists(name_or_path)) {
        text_append(&path, name_or_path[strlen(name_or_path) - 1] == '/' ? MANIFEST_NAME : "/" MANIFEST_NAME);
    }
    family *result = text_check(&path, err) ? manifest_examine(text_string(&path), earlier, err) : NULL;
    text_free(&path);
    return result;
}

family *catalog_open(const char *name_or_path, error *err) {
    return catalog_examine(name_or_path, NULL, err);
}
