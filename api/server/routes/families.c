/* What can be asked about: the families, and the revisions of their code. */
#include "db/store/families.h"
#include "api/server/routes/handlers.h"
#include "api/server/routes/paging.h"
#include "db/import/fields.h"
#include "db/store/revisions.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

static json_t *summary_json(const snapshot *snapshot, const char *name) {
    error why;
    const family_index *index = snapshot_find(snapshot, name, &why);
    if (!index) {
        return json_pack("{s:s, s:s, s:i, s:o}", "name", name, "description", "", "winners", 0, "error",
                         json_string_nocheck(why.message));
    }

    size_t winner_count = 0;
    for (size_t l2 = 0; l2 < L2_STATE_COUNT; l2++) {
        winner_count += index->rankings[l2].winner_count;
    }
    return json_pack("{s:s, s:s, s:I}", "name", name, "description", index->family->description, "winners",
                     (json_int_t)winner_count);
}

static json_t *fetch_families(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    (void)filter;
    json_t *list = json_array();
    bool ok = list != NULL;
    const snapshot *snapshot = live_acquire(call->service->live);
    for (size_t i = (size_t)after; ok && i < snapshot_count(snapshot) && json_array_size(list) < (size_t)count; i++) {
        ok = json_array_append_new(list, summary_json(snapshot, snapshot_name(snapshot, i))) == 0;
    }
    live_release(call->service->live);

    if (!ok) {
        json_decref(list);
        error_out_of_memory(err);
    }
    return ok ? list : NULL;
}

bool get_families(call *call, error *err) {
    static const paged_list families = {"families", fetch_families, 1000, .by_position = true, .is_whole = true};
    return page_reply(call, &families, NULL, err);
}

static json_t *dimension_json(const dimension *dimension) {
    json_t *object = json_pack("{s:s, s:b}", "name", dimension->name, "exact", dimension->exact);
    if (dimension->choices) {
        json_t *choices = json_array();
        for (size_t i = 0; i < dimension->choice_count; i++) {
            json_array_append_new(choices, json_string(dimension->choices[i]));
        }
        json_object_set_new(object, "choices", choices);
    } else {
        json_object_set_new(object, "min", json_integer(dimension->min));
        json_object_set_new(object, "max", dimension->max < INT64_MAX ? json_integer(dimension->max) : json_null());
    }

    if (dimension->default_formula) {
        json_object_set_new(object, "default", json_string(dimension->default_source));
    } else if (dimension->has_default) {
        json_object_set_new(object, "default",
                            dimension->choices ? json_string(dimension->choices[dimension->default_value])
                                               : json_integer(dimension->default_value));
    }
    return object;
}

static json_t *parameter_json(const parameter *parameter) {
    json_t *values = json_array();
    for (size_t i = 0; i < parameter->value_count; i++) {
        json_array_append_new(values, value_to_json(parameter->values[i]));
    }
    return json_pack("{s:s, s:o}", "name", parameter->name, "values", values);
}

static json_t *family_json(const family *family) {
    json_t *dimensions = json_array();
    for (size_t i = 0; i < family->dimension_count; i++) {
        json_array_append_new(dimensions, dimension_json(&family->dimensions[i]));
    }
    json_t *parameters = json_array();
    for (size_t i = 0; i < family->parameter_count; i++) {
        json_array_append_new(parameters, parameter_json(&family->parameters[i]));
    }
    json_t *constraints = json_array();
    for (size_t i = 0; i < family->constraint_count; i++) {
        json_array_append_new(constraints, json_string(family->constraints[i].source));
    }
    json_t *shapes = json_array();
    for (size_t i = 0; i < family->shape_count; i++) {
        json_array_append_new(shapes, shape_to_json(family, &family->shapes[i]));
    }
    return json_pack("{s:s, s:s, s:s, s:o, s:o, s:o, s:o, s:o}", "name", family->name, "description",
                     family->description, "revision", family->revision_id.hex, "dimensions", dimensions, "parameters",
                     parameters, "constraints", constraints, "default", config_to_json(family, &family->default_config),
                     "shapes", shapes);
}

bool get_family(call *call, error *err) {
    family *family = families_load(call->store, call->operand, err);
    TRY(family);
    json_t *described = family_json(family);
    family_free(family);
    return described ? reply_json(&call->reply, described, err) : error_out_of_memory(err);
}

static json_t *fetch_revisions(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    (void)filter;
    json_t *list = revisions_list(call->store, call->operand, err);
    for (size_t i = json_array_size(list); i-- > 0;) {
        if ((int64_t)i < after || (int64_t)i - after >= count) {
            json_array_remove(list, i);
        }
    }
    return list;
}

bool get_revisions(call *call, error *err) {
    static const paged_list revisions = {"revisions", fetch_revisions, 1000, .by_position = true, .is_whole = true};
    return page_reply(call, &revisions, NULL, err);
}

bool post_revision(call *call, error *err) {
    json_t *body = request_json(&call->request, err);
    TRY(body);
    fields fields = fields_of(body, FIELD_NAMES("revision"), err);
    fields_allow_only(&fields, FIELD_NAMES("revision"));
    const char *chosen = field_string(&fields, "revision");
    bool ok = fields.ok && revisions_choose(call->store, call->operand, chosen, err);
    json_decref(body);
    return ok && live_refresh(call->service->live, err) && get_revisions(call, err);
}
