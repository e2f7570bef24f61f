/* Lookups. Those for the current revision are answered from memory, and are the one hot path of the server. */
#include <stdlib.h>

#include "api/server/routes/handlers.h"
#include "api/server/service/database_file.h"
#include "base/chars.h"
#include "db/import/fields.h"
#include "db/store/families.h"
#include "kernels/model/shape.h"

enum {
    MAX_BATCH = 1000
};

static bool append_answer(call *call, const family_index *index, const query *query, error *err) {
    answer answer;
    bool found = answer_find(index, query, &answer, err);
    if (found || err->code == ERROR_NOT_FOUND) {
        call->service->metrics.lookups[answer.match]++;
        if (!call->store) { /* Nightly runs tune the current revision, so only its misses count. */
            miss_counter_count(call->service->misses, &answer, 1);
        }
    }
    if (found) {
        answer_append_json(&answer, &call->reply.body);
        call->is_exact_answer = answer.match == TUNER_MATCH_EXACT;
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

/* Without `shape`, a dimension that is called interconnect, alignment or revision keeps its name. */
static bool is_field(const request *request, const family *family, const char *name) {
    static const char *const also_dimensions[] = {"interconnect", "alignment", "revision"};
    TRY(query_has_field(name));
    if (string_index(name, also_dimensions, COUNT_OF(also_dimensions)) >= 0 && !request_value(request, "shape")) {
        for (size_t i = 0; i < family->dimension_count; i++) {
            TRY(!string_equal(family->dimensions[i].name, name));
        }
    }
    return true;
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
        } else if (is_field(request, family, name)) {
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

static family *load_revision(call *call, const char *revision, error *err) {
    call->store = database_file_open(call->service->database_path.data, STORE_READ, err);
    return call->store ? families_load_revision(call->store, call->operand, revision, err) : NULL;
}

static bool answer_for_revision(call *call, const char *revision, error *err) {
    query query = {0};
    family *family = load_revision(call, revision, err);
    bool ok = family && read_query(&call->request, family, &query, err);
    family_free(ok ? NULL : family);
    return ok && answer_ask(call->store, family, &query, &call->reply.body, err);
}

static bool look_up(call *call, error *err) {
    const request *request = &call->request;
    const char *revision = request_value(request, "revision");
    query query = {.revision = revision};
    const family_index *index = snapshot_find(live_acquire(call->service->live), call->operand, err);
    bool is_current =
        !index || query_fits_revision(&query, index->family) || !is_field(request, index->family, "revision");
    bool ok = index && is_current && read_query(request, index->family, &query, err) &&
              append_answer(call, index, &query, err);
    live_release(call->service->live);

    if (!is_current && call->on_event_loop) {
        call->needs_thread = true;
        return true;
    }
    return is_current ? ok : answer_for_revision(call, revision, err);
}

bool get_best(call *call, error *err) {
    TRY(look_up(call, err));
    text *out = &call->reply.body;
    text_append(out, out->length > 0 ? "\n" : ""); /* There is nothing yet if it needs a thread. */
    return true;
}

static bool read_batch(const json_t *body, query *query, error *err) {
    fields fields = fields_of(body, FIELD_NAMES("shapes"), err);
    fields_allow_only(&fields, FIELD_NAMES("shapes", "gpu", "whole_name", "cc", "sm_count", "shared_memory_limit", "l2",
                                           "interconnect", "alignment", "revision"));
    query->whole_name = field_truth(&fields, "whole_name");
    query->gpu.sm_count = (int)field_integer(&fields, "sm_count", 1, QUERY_MAX_COUNT);
    query->gpu.shared_memory_limit = (int)field_integer(&fields, "shared_memory_limit", 1, QUERY_MAX_COUNT);
    query->l2 = (l2_state)field_choice(&fields, "l2", l2_state_names, L2_STATE_COUNT);
    field_objects(&fields, "shapes", MAX_BATCH);

    static const char *const strings[] = {"gpu", "cc", "interconnect", "revision"};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        const char *typed = field_string(&fields, strings[i]);
        TRY(fields.ok && (!field_given(&fields, strings[i]) || query_set_field(query, strings[i], typed, err)));
    }
    char alignment[24];
    snprintf(alignment, sizeof alignment, "%d", (int)field_integer(&fields, "alignment", 1, QUERY_MAX_COUNT));
    return fields.ok && (!field_given(&fields, "alignment") || query_set_field(query, "alignment", alignment, err));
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

static bool answer_batch_for_revision(call *call, query *query, const json_t *shapes, error *err) {
    gpu_list gpus = {0};
    family *family = load_revision(call, query->revision, err);
    bool ok = family && gpus_load(call->store, &gpus, err);
    family_free(ok ? NULL : family);
    family_index *index = ok ? family_index_build(call->store, family, &gpus, err) : NULL;

    ok = index && append_answers(call, index, query, shapes, err);
    family_index_free(index);
    free(gpus.items);
    return ok;
}

static bool answer_batch(call *call, query *query, const json_t *shapes, error *err) {
    const family_index *index = snapshot_find(live_acquire(call->service->live), call->operand, err);
    bool is_current = !index || query_fits_revision(query, index->family);
    bool ok = index && is_current && append_answers(call, index, query, shapes, err);
    live_release(call->service->live);
    return is_current ? ok : answer_batch_for_revision(call, query, shapes, err);
}

bool post_best(call *call, error *err) {
    query query = {0};
    json_t *body = request_json(&call->request, err);
    bool ok = body && read_batch(body, &query, err) && answer_batch(call, &query, json_object_get(body, "shapes"), err);
    json_decref(body);
    return ok;
}
