#include "tuner/cli/stored.h"

#include <stdio.h>

#include "base/chars.h"
#include "base/files.h"
#include "db/store/families.h"

store *stored_open(const arguments *arguments, error *err) {
    store *store = store_open(argument_value(arguments, "db"), STORE_READ, err);
    if (store && !store_exists(store)) {
        fprintf(stderr,
                "warning: there is no database at %s, so nothing is tuned; `tuner tune` or `tuner import` makes one\n",
                store_path(store));
    }
    return store;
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
