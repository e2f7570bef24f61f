#include "api/winners/with_shipped.h"

#include <stdlib.h>

#include "db/lookup/gpus.h"
#include "db/lookup/shipped.h"
#include "kernels/model/shape.h"

/* Above any id of the database, so that the shipped winners are the last pages. JavaScript still counts it exactly. */
#define FIRST_SHIPPED_ID ((int64_t)1 << 48)

static const char *string_of(const json_t *item, const char *key) {
    return json_string_value(json_object_get(item, key));
}

static int64_t integer_of(const json_t *item, const char *key) {
    return json_integer_value(json_object_get(item, key));
}

static bool append_marked(json_t *list, json_t *item, error *err) {
    return (json_object_set_new(item, "shipped", json_true()) == 0 && json_array_append(list, item) == 0) ||
           error_out_of_memory(err);
}

static json_t *keep_if(bool ok, json_t *list) {
    json_decref(ok ? NULL : list);
    return ok ? list : NULL;
}

static bool append_gpus(const gpu_list *own, const json_t *shipped, int64_t skipped, int64_t limit, json_t *list,
                        error *err) {
    int64_t position = (int64_t)own->count;
    for (size_t i = 0; i < json_array_size(shipped) && json_array_size(list) < (size_t)limit; i++) {
        json_t *gpu = json_array_get(shipped, i);
        bool is_new = gpus_position(own, string_of(gpu, "name"), (int)integer_of(gpu, "sm_count")) < 0;
        TRY(!is_new || position++ < skipped || append_marked(list, gpu, err));
    }
    return true;
}

json_t *with_shipped_gpus(store *store, int64_t skipped, int64_t limit, error *err) {
    gpu_list own = {0};
    json_t *list = listings_gpus(store, skipped, limit, err);
    if (!list || !shipped_is_wanted()) {
        return list;
    }
    struct store *shipped = gpus_load(store, &own, err) ? shipped_open(err) : NULL;
    json_t *more = shipped ? listings_gpus(shipped, 0, INT32_MAX, err) : NULL;
    bool ok = more && append_gpus(&own, more, skipped, limit, list, err);
    json_decref(more);
    store_close(shipped);
    free(own.items);
    return keep_if(ok, list);
}

/* A shipped winner is listed if it is of this code, and the database has none of this code in its place. */
static bool append_winner(store *store, const listing_filter *filter, const gpu_list *gpus, json_t *item, json_t *list,
                          error *err) {
    int model = gpus_position(gpus, string_of(item, "gpu"), (int)integer_of(item, "sm_count"));
    if (model < 0 || !json_is_true(json_object_get(item, "verified"))) {
        return true;
    }

    problem problem = {.family = filter->family, .gpu = gpus->items[model]};
    winner own;
    TRY(shape_from_json(filter->family, json_object_get(item, "shape"), &problem.shape, err));
    TRY(winners_get_over(store, &problem, filter->l2, filter->link, &own, err));
    if (own.exists && winner_variant_holds(&own, filter->family)) {
        return true;
    }
    json_integer_set(json_object_get(item, "id"), FIRST_SHIPPED_ID + integer_of(item, "id"));
    return append_marked(list, item, err);
}

static bool append_winners(store *store, struct store *shipped, const listing_filter *filter, int64_t after,
                           int64_t limit, json_t *list, error *err) {
    gpu_list gpus = {0};
    bool ok = gpus_load(shipped, &gpus, err);
    for (size_t found = 1; ok && found > 0 && json_array_size(list) < (size_t)limit;) {
        json_t *page = listings_winners(shipped, filter, after, limit - (int64_t)json_array_size(list), err);
        ok = page != NULL;
        found = json_array_size(page);
        for (size_t i = 0; ok && i < found; i++) {
            after = integer_of(json_array_get(page, i), "id");
            ok = append_winner(store, filter, &gpus, json_array_get(page, i), list, err);
        }
        json_decref(page);
    }
    free(gpus.items);
    return ok;
}

json_t *with_shipped_winners(store *store, const listing_filter *filter, int64_t after, int64_t limit, error *err) {
    json_t *list = listings_winners(store, filter, after, limit, err);
    if (!list || !shipped_covers(filter->family->name)) {
        return list;
    }
    struct store *shipped = shipped_open(err);
    int64_t shipped_after = after > FIRST_SHIPPED_ID ? after - FIRST_SHIPPED_ID : 0;
    bool ok = shipped && append_winners(store, shipped, filter, shipped_after, limit, list, err);
    store_close(shipped);
    return keep_if(ok, list);
}
