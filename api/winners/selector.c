#include "api/winners/selector.h"

#include <stdlib.h>

#include "db/lookup/gpus.h"
#include "db/lookup/query.h"
#include "kernels/model/shape.h"

static bool choose_gpu(const gpu_list *gpus, const winner_selector *selector, const gpu_model **found, error *err) {
    if (selector->gpu && !selector->whole_name) {
        return gpus_require(gpus, selector->gpu, selector->sm_count, found, err);
    }
    if (gpus->count == 0) {
        return error_set(err, ERROR_NOT_FOUND, "the database has no results; `tuner tune` or `tuner import` adds some");
    }

    int position = selector->gpu ? gpus_position(gpus, selector->gpu, selector->sm_count) : gpus->count == 1 ? 0 : -1;
    if (position >= 0) {
        *found = &gpus->items[position];
        return true;
    }

    text stored = {0};
    gpus_describe(gpus, &stored);
    error_set(err, ERROR_USAGE, "say which GPU with --gpu; there are results for %s", text_string(&stored));
    text_free(&stored);
    return false;
}

bool selector_find_gpu(store *store, const winner_selector *selector, gpu_model *result, error *err) {
    gpu_list gpus = {0};
    const gpu_model *found = NULL;
    bool ok = gpus_load(store, &gpus, err) && (choose_gpu(&gpus, selector, &found, err) || error_blame(err, "gpu"));
    if (ok) {
        *result = *found;
    }
    free(gpus.items);
    return ok;
}

bool selector_parse_shape(const family *family, const winner_selector *selector, shape *result, error *err) {
    if (shape_parse(family, selector->shape ? selector->shape : "", result, err)) {
        return true;
    }
    if (!selector->shape) {
        err->code = ERROR_USAGE;
        error_prefix(err, "--shape is missing");
    }
    return error_blame(err, "shape");
}

bool selector_parse_link(const char *typed, interconnect *result, error *err) {
    *result = INTERCONNECT_NONE;
    if (typed && !query_parse_interconnect(typed, result, err)) {
        err->code = ERROR_USAGE;
        return error_blame(err, "interconnect");
    }
    return true;
}
