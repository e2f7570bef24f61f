#include "tuner/cli/stored.h"

#include <stdio.h>

#include "base/chars.h"
#include "base/files.h"
#include "db/lookup/shipped.h"
#include "db/store/families.h"
#include "kernels/model/shape.h"

store *stored_open(const arguments *arguments, error *err) {
    store *store = store_open(argument_value(arguments, "db"), STORE_READ, err);
    if (store && !store_exists(store)) {
        const char *path = store_path(store);
        fprintf(stderr,
                "warning: there is no database%s%s, so nothing is tuned; `tuner tune` or `tuner import` makes one\n",
                path[0] ? " at " : "", path);
    }
    return store;
}

store *stored_open_to_ask(const arguments *arguments, error *err) {
    for (size_t i = 0; i < argument_count(arguments, NULL); i++) {
        if (!shipped_covers(argument_at(arguments, NULL, i))) {
            return stored_open(arguments, err);
        }
    }
    return store_open(argument_value(arguments, "db"), STORE_READ, err);
}

store *stored_open_to_write(const arguments *arguments, error *err) {
    const char *path = argument_value(arguments, "db");
    store *store = store_open(path, STORE_READ, err);
    bool exists = store && (store_exists(store) ||
                            error_set(err, ERROR_NOT_FOUND, "there is no database at %s", store_path(store)));
    store_close(store);
    return exists ? store_open(path, STORE_WRITE, err) : NULL;
}

family *stored_family(store *store, const char *name_or_path, error *err) {
    if (string_is_identifier(name_or_path)) {
        family *known = families_load(store, name_or_path, err);
        if (known || err->code != ERROR_NOT_FOUND || !folder_exists(name_or_path)) {
            return known;
        }
    }
    return catalog_open(name_or_path, err);
}

const char *stored_family_name(const char *name_or_path, arena *arena, error *err) {
    if (string_is_identifier(name_or_path)) {
        return name_or_path;
    }
    family *opened = catalog_open(name_or_path, err);
    const char *name = opened ? arena_string(arena, opened->name, err) : NULL;
    family_free(opened);
    return name;
}

bool stored_shape(const arguments *arguments, const family *family, shape *result, error *err) {
    const char *typed = argument_value(arguments, "shape");
    if (shape_parse(family, typed ? typed : "", result, err)) {
        return true;
    }
    if (!typed) {
        err->code = ERROR_USAGE;
        error_prefix(err, "--shape is missing");
    }
    return false;
}
