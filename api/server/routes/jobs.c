/* Tuning jobs. What is queued is rebuilt from checked values: a job names an installed family, never a path. */
#include "db/store/jobs.h"

#include <inttypes.h>
#include <microhttpd.h>
#include <stdlib.h>

#include "api/server/routes/handlers.h"
#include "api/server/routes/logs.h"
#include "api/server/routes/paging.h"
#include "base/chars.h"
#include "db/import/fields.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"
#include "kernels/model/world.h"

enum {
    MAX_SHAPES = 100,
    MAX_RANKS = 1024,
    MAX_BUDGET_S = 7 * 86400,
    DEFAULT_BUDGET_S = 60
};

static bool set(json_t *job, const char *name, json_t *node, error *err) {
    return json_object_set_new(job, name, node) == 0 || error_out_of_memory(err);
}

static bool check_own_shapes(const family *family, int ranks, error *err) {
    if (family->shape_count + family->range_count == 0) {
        error_set(err, ERROR_INVALID, "%s lists no shapes of its own; give some", family->name);
        return error_blame(err, "shapes");
    }
    for (size_t i = 0; i < family->shape_count; i++) {
        shape listed = family->shapes[i];
        TRY(world_set(family, ranks, &listed, err));
    }
    return true;
}

static bool add_ranges(const family *family, const json_t *given, int ranks, json_t *job, error *err) {
    TRY(json_array_size(given) == 0 || set(job, "ranges", json_array(), err));
    for (size_t i = 0; i < json_array_size(given); i++) {
        shape_range range;
        TRY(shape_range_from_json(family, json_array_get(given, i), &range, err) || error_blame(err, "ranges"));
        TRY(shape_range_set_world(family, ranks, &range, err) || error_blame(err, "ranks"));
        TRY(json_array_append_new(json_object_get(job, "ranges"), shape_range_to_json(family, &range)) == 0 ||
            error_out_of_memory(err));
    }
    return true;
}

static bool add_shapes(const family *family, const json_t *given, int ranks, json_t *job, error *err) {
    bool ok = set(job, "shapes", json_array(), err);
    for (size_t i = 0; ok && i < json_array_size(given); i++) {
        shape shape;
        ok = world_read_shape(family, json_array_get(given, i), ranks, &shape, err) &&
             (json_array_append_new(json_object_get(job, "shapes"), shape_to_json(family, &shape)) == 0 ||
              error_out_of_memory(err));
    }
    return ok;
}

static bool add_family(const char *name, const json_t *shapes, const json_t *ranges, int ranks, json_t *job,
                       error *err) {
    if (!string_is_identifier(name)) {
        error_set(err, ERROR_INVALID, "a job takes the name of a family that is installed on the server, never a path");
        return error_blame(err, "family");
    }
    family *family = catalog_load(name, err);
    TRY(family);
    bool ok = (json_array_size(shapes) + json_array_size(ranges) > 0 || check_own_shapes(family, ranks, err)) &&
              set(job, "family", json_string(name), err) && add_shapes(family, shapes, ranks, job, err) &&
              add_ranges(family, ranges, ranks, job, err);
    family_free(family);
    return ok;
}

/* Cards of one model are one candidate, so the first that fits is taken. */
static bool add_gpu(call *call, const char *typed, json_t *job, error *err) {
    const gpu_list *devices = &call->service->host->devices;
    if (devices->count == 0) {
        return reply_refuse(&call->reply, MHD_HTTP_CONFLICT, err,
                            "this server cannot tune: %s; run `tuner tune --server URL` on a machine with a GPU",
                            call->service->host->why_no_devices);
    }
    if (!typed) {
        return true;
    }

    gpu_list models = {0};
    bool ok = true;
    for (const gpu_model *device = devices->items; ok && device < devices->items + devices->count; device++) {
        ok = gpus_position(&models, device->name, device->sm_count) >= 0 || array_push(&models, *device, err);
    }
    const gpu_model *meant = NULL;
    ok = ok && gpus_require(&models, typed, 0, &meant, err) && set(job, "gpu", json_string(meant->name), err);
    free(models.items);
    return ok;
}

static bool add_search(const job_host *host, fields *fields, json_t *job, error *err) {
    int64_t budget_s = field_integer(fields, "budget_s", 1, MAX_BUDGET_S);
    int64_t trials = field_integer(fields, "trials", 1, INT32_MAX);
    int64_t seed = field_integer(fields, "seed", 0, INT64_C(1) << 53);
    const char *strategy = field_string(fields, "strategy");
    int l2 = field_choice(fields, "l2", l2_state_names, L2_STATE_COUNT);
    if (!fields->ok) {
        return false;
    }
    if (field_given(fields, "strategy") && !host->find_strategy(strategy, err)) {
        return error_blame(err, "strategy");
    }

    TRY(set(job, "budget_s", json_integer(budget_s ? budget_s : DEFAULT_BUDGET_S), err));
    TRY(set(job, "l2", json_string(l2_state_names[l2]), err));
    TRY(!trials || set(job, "trials", json_integer(trials), err));
    TRY(!field_given(fields, "seed") || set(job, "seed", json_integer(seed), err));
    return !field_given(fields, "strategy") || set(job, "strategy", json_string(strategy), err);
}

static bool add_ranks(call *call, int ranks, json_t *job, error *err) {
    int most = runner_most_ranks(&call->service->host->devices, json_string_value(json_object_get(job, "gpu")));
    if (ranks > most) {
        reply_refuse(&call->reply, MHD_HTTP_CONFLICT, err,
                     "%d ranks need as many neighbouring GPUs of one model, but this server has %d", ranks, most);
        return error_blame(err, "ranks");
    }
    return ranks == 1 || set(job, "ranks", json_integer(ranks), err);
}

static bool read_job(call *call, const json_t *body, json_t *job, error *err) {
    fields fields = fields_of(body, FIELD_NAMES("family"), err);
    fields_allow_only(&fields, FIELD_NAMES("family", "shapes", "ranges", "budget_s", "trials", "strategy", "seed", "l2",
                                           "gpu", "ranks"));
    const char *family_name = field_string(&fields, "family");
    const json_t *shapes = field_objects(&fields, "shapes", MAX_SHAPES);
    const json_t *ranges = field_objects(&fields, "ranges", MAX_SHAPES);
    const char *gpu = field_given(&fields, "gpu") ? field_string(&fields, "gpu") : NULL;
    int ranks = field_given(&fields, "ranks") ? (int)field_integer(&fields, "ranks", 1, MAX_RANKS) : 1;
    TRY(fields.ok);

    TRY(add_family(family_name, shapes, ranges, ranks, job, err));
    TRY(add_search(call->service->host, &fields, job, err));
    TRY(add_gpu(call, gpu, job, err));
    return add_ranks(call, ranks, job, err);
}

static bool enqueue(call *call, const json_t *job, error *err) {
    int64_t id = 0;
    if (!jobs_add(call->store, job, &id, err)) {
        call->reply.status = err->code == ERROR_UNAVAILABLE ? MHD_HTTP_TOO_MANY_REQUESTS : 0;
        return false;
    }
    call->reply.status = MHD_HTTP_ACCEPTED;
    reply_add_header(&call->reply, MHD_HTTP_HEADER_LOCATION, "/v1/jobs/%" PRId64, id);
    return reply_json(&call->reply, jobs_get(call->store, id, err), err);
}

bool post_job(call *call, error *err) {
    json_t *body = request_json(&call->request, err);
    json_t *job = json_object();
    bool ok = body && read_job(call, body, job, err) && enqueue(call, job, err);
    json_decref(job);
    json_decref(body);
    return ok;
}

static json_t *fetch_jobs(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    (void)filter;
    return logs_withhold(call, jobs_list(call->store, after, count, err), err);
}

bool get_jobs(call *call, error *err) {
    static const paged_list jobs = {"jobs", fetch_jobs, .items_at_once = 100};
    return page_reply(call, &jobs, NULL, err);
}

bool get_job(call *call, error *err) {
    return reply_json(&call->reply, logs_withhold(call, jobs_get(call->store, call_id(call), err), err), err);
}

bool post_job_cancel(call *call, error *err) {
    return jobs_cancel(call->store, call_id(call), err) && get_job(call, err);
}
