/* Lookups. They are answered from memory, and are the one hot path of the server. */
#include "api/server/routes/handlers.h"
#include "base/chars.h"
#include "db/import/fields.h"
#include "kernels/model/shape.h"

enum {
    MAX_BATCH = 1000
};

static bool append_answer(call *call, const family_index *index, const query *query, error *err) {
    answer answer;
    bool found = answer_find(index, query, &answer, err);
    if (found || err->code == ERROR_NOT_FOUND) {
        call->service->metrics.lookups[answer.match]++;
        miss_counter_count(call->service->misses, &answer);
    }
    if (found) {
        answer_append_json(&answer, &call->reply.body);
    }
    return found;
}

static bool is_repeated(const request *request, size_t index) {
    bool repeated = false;
    for (size_t i = 0; i < index; i++) {
        repeated |= string_equal(request->parameters[i].name, request->parameters[index].name);
    }
    return repeated;
}

/* Each dimension is a parameter. `shape` gives them all at once, which serves one that is called gpu or cc. */
static bool read_query(const request *request, const family *family, query *query, error *err) {
    shape_builder builder = {.family = family};
    const char *whole_shape = NULL;
    bool by_dimension = false;
    for (size_t i = 0; i < request->parameter_count; i++) {
        const char *name = request->parameters[i].name;
        const char *typed = request->parameters[i].value;
        bool ok = true;
        if (is_repeated(request, i)) {
            error_set(err, ERROR_INVALID, "%s is given twice", name);
            ok = error_blame(err, name);
        } else if (string_equal(name, "shape")) {
            whole_shape = typed;
        } else if (query_has_field(name)) {
            ok = query_set_field(query, name, typed, err);
        } else {
            ok = by_dimension = shape_builder_set(&builder, name, typed, err);
        }
        if (!ok) {
            return false;
        }
    }

    if (whole_shape && by_dimension) {
        error_set(err, ERROR_INVALID, "give either shape or its dimensions, not both");
        return error_blame(err, "shape");
    }
    if (whole_shape) {
        return shape_parse(family, whole_shape, &query->shape, err) || (!err->field[0] && error_blame(err, "shape"));
    }
    return shape_builder_finish(&builder, &query->shape, err);
}

bool get_best(call *call, error *err) {
    query query = {0};
    const family_index *index = snapshot_find(live_acquire(call->service->live), call->operand, err);
    bool ok =
        index && read_query(&call->request, index->family, &query, err) && append_answer(call, index, &query, err);
    live_release(call->service->live);

    text_append(&call->reply.body, "\n");
    return ok;
}

static bool read_batch(const json_t *body, query *query, error *err) {
    fields fields = fields_of(body, FIELD_NAMES("shapes"), err);
    fields_allow_only(&fields,
                      FIELD_NAMES("shapes", "gpu", "whole_name", "cc", "sm_count", "shared_memory_limit", "l2"));
    const char *gpu = field_string(&fields, "gpu");
    const char *capability = field_string(&fields, "cc");
    query->whole_name = field_truth(&fields, "whole_name");
    query->gpu.sm_count = (int)field_integer(&fields, "sm_count", 1, QUERY_MAX_COUNT);
    query->gpu.shared_memory_limit = (int)field_integer(&fields, "shared_memory_limit", 1, QUERY_MAX_COUNT);
    query->l2 = (l2_state)field_choice(&fields, "l2", l2_state_names, L2_STATE_COUNT);
    field_objects(&fields, "shapes", MAX_BATCH);

    return fields.ok && (!field_given(&fields, "gpu") || query_set_field(query, "gpu", gpu, err)) &&
           (!field_given(&fields, "cc") || query_set_field(query, "cc", capability, err));
}

/* A shape with no answer gets a problem in its place, and spoils no other. A wrong GPU spoils them all. */
static bool append_answers(call *call, const family_index *index, query *query, const json_t *shapes, error *err) {
    text *out = &call->reply.body;
    text_append(out, "{\"answers\":[");
    for (size_t i = 0; i < json_array_size(shapes); i++) {
        text_append(out, i > 0 ? "," : "");
        bool well_formed = shape_from_json(index->family, json_array_get(shapes, i), &query->shape, err);
        if (well_formed && append_answer(call, index, query, err)) {
            continue;
        }
        if (well_formed && err->code != ERROR_NOT_FOUND) {
            return false;
        }
        problem_append_json(err, 0, out);
    }
    text_append(out, "]}\n");
    return text_check(out, err);
}

bool post_best(call *call, error *err) {
    query query = {0};
    json_t *body = request_json(&call->request, err);
    bool ok = body && read_batch(body, &query, err);
    if (ok) {
        const family_index *index = snapshot_find(live_acquire(call->service->live), call->operand, err);
        ok = index && append_answers(call, index, &query, json_object_get(body, "shapes"), err);
        live_release(call->service->live);
    }
    json_decref(body);
    return ok;
}
