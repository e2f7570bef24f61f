/* The misses that applications report. Each counts as so many lookups would, and so needs no more rights. */
#include <stdlib.h>

#include "api/server/routes/handlers.h"
#include "db/import/fields.h"
#include "kernels/model/shape.h"

enum {
    MAX_MISSES = 1000
};

typedef struct {
    const char *family;
    gpu_model gpu;
    const json_t *shape;
    l2_state l2;
    int64_t count;
} reported_miss;

static bool read_miss(const json_t *item, reported_miss *miss, error *err) {
    fields fields = fields_of(item, FIELD_NAMES("family", "gpu", "shape"), err);
    fields_allow_only(&fields, FIELD_NAMES("family", "gpu", "sm_count", "shape", "l2", "count"));
    miss->family = field_string(&fields, "family");
    field_label(&fields, "gpu", miss->gpu.name, sizeof miss->gpu.name);
    miss->gpu.sm_count = (int)field_integer(&fields, "sm_count", 0, QUERY_MAX_COUNT);
    miss->shape = field_object(&fields, "shape");
    miss->l2 = (l2_state)field_choice(&fields, "l2", l2_state_names, L2_STATE_COUNT);
    miss->count = field_given(&fields, "count") ? field_integer(&fields, "count", 1, INT64_C(1) << 53) : 1;
    return fields.ok;
}

/* An application may run other code than the server has, so what means nothing here is no error. */
static bool count_miss(miss_counter *counter, const snapshot *snapshot, const reported_miss *miss) {
    error why;
    query query = {.gpu = {.name = miss->gpu.name, .sm_count = miss->gpu.sm_count}, .whole_name = true, .l2 = miss->l2};
    const family_index *index = snapshot_find(snapshot, miss->family, &why);
    TRY(index && miss->gpu.name[0] && shape_from_json(index->family, miss->shape, &query.shape, &why));

    answer answer;
    TRY(answer_find(index, &query, &answer, &why) || why.code == ERROR_NOT_FOUND);
    return miss_counter_count(counter, &answer, miss->count < QUERY_MAX_COUNT ? miss->count : QUERY_MAX_COUNT);
}

static bool count_misses(call *call, const json_t *items, reported_miss *misses, error *err) {
    size_t count = json_array_size(items);
    for (size_t i = 0; i < count; i++) {
        TRY(read_miss(json_array_get(items, i), &misses[i], err));
    }

    size_t recorded = 0;
    const snapshot *snapshot = live_acquire(call->service->live);
    for (size_t i = 0; i < count; i++) {
        recorded += count_miss(call->service->misses, snapshot, &misses[i]);
    }
    live_release(call->service->live);
    text_printf(&call->reply.body, "{\"recorded\":%zu,\"ignored\":%zu}\n", recorded, count - recorded);
    return text_check(&call->reply.body, err);
}

bool post_misses(call *call, error *err) {
    json_t *body = request_json(&call->request, err);
    TRY(body);
    fields fields = fields_of(body, FIELD_NAMES("misses"), err);
    fields_allow_only(&fields, FIELD_NAMES("misses"));
    const json_t *items = field_objects(&fields, "misses", MAX_MISSES);

    reported_miss *misses = calloc(json_array_size(items) + 1, sizeof *misses);
    bool ok = fields.ok && (misses ? count_misses(call, items, misses, err) : error_out_of_memory(err));
    free(misses);
    json_decref(body);
    return ok;
}
