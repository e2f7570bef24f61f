#include "tuner/cli/stored.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/chars.h"
#include "base/files.h"
#include "db/lookup/gpus.h"
#include "db/store/families.h"
#include "kernels/model/shape.h"
#include "tuner/workers/devices.h"

store *stored_open(const arguments *arguments, error *err) {
    store *store = store_open(argument_value(arguments, "db"), STORE_READ, err);
    if (store && !store_exists(store)) {
        fprintf(stderr,
                "warning: there is no database at %s, so nothing is tuned; `tuner tune` or `tuner import` makes one\n",
                store_path(store));
    }
    return store;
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

/* Its position among the stored models, or -1. */
static int find_local_gpu(const gpu_list *gpus) {
    device_list local;
    error ignored;
    return devices_list(&local, &ignored) ? gpus_position(gpus, local.cards[0].gpu.name, local.cards[0].gpu.sm_count)
                                          : -1;
}

static bool assume_gpu(const gpu_list *gpus, const gpu_model **found, error *err) {
    if (gpus->count == 0) {
        return error_set(err, ERROR_NOT_FOUND, "the database has no results; `tuner tune` or `tuner import` adds some");
    }
    int position = gpus->count == 1 ? 0 : find_local_gpu(gpus);
    if (position >= 0) {
        *found = &gpus->items[position];
        return true;
    }

    text stored = {0};
    gpus_describe(gpus, &stored);
    error_set(err, ERROR_USAGE, "say which GPU with --gpu; the database has %s", text_string(&stored));
    text_free(&stored);
    return false;
}

bool stored_gpu(const arguments *arguments, store *store, gpu_model *result, error *err) {
    const char *typed = argument_value(arguments, "gpu");
    int64_t sm_count = 0;
    gpu_list gpus = {0};
    const gpu_model *found = NULL;
    bool ok = argument_integer(arguments, "sm-count", 1, INT16_MAX, &sm_count, err) && gpus_load(store, &gpus, err) &&
              (typed ? gpus_require(&gpus, typed, (int)sm_count, &found, err) : assume_gpu(&gpus, &found, err));
    if (ok) {
        *result = *found;
    }
    free(gpus.items);
    return ok;
}
