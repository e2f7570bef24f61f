/* One winner: explaining it, and choosing it by hand. */
#include "api/server/routes/handlers.h"
#include "api/winners/explain.h"
#include "api/winners/pins.h"
#include "db/import/fields.h"
#include "db/store/families.h"
#include "kernels/model/assignments.h"

static bool read_query(const request *request, winner_selector *result, error *err) {
    int64_t sm_count = 0;
    int l2 = L2_COLD;
    TRY(request_integer(request, "sm_count", 1, QUERY_MAX_COUNT, &sm_count, err));
    TRY(request_choice(request, "l2", l2_state_names, L2_STATE_COUNT, &l2, err));
    *result = (winner_selector){.shape = request_value(request, "shape"),
                                .gpu = request_value(request, "gpu"),
                                .sm_count = (int)sm_count,
                                .l2 = (l2_state)l2};
    TRY(request_truth(request, "whole_name", &result->whole_name, err));
    return selector_parse_link(request_value(request, "interconnect"), &result->link, err);
}

bool get_explanation(call *call, error *err) {
    winner_selector selector;
    TRY(read_query(&call->request, &selector, err));
    family *family = families_load(call->store, call->operand, err);
    bool ok = family && reply_json(&call->reply, explain_winner(call->store, family, &selector, err), err);
    family_free(family);
    return ok;
}

static const char *optional_string(fields *fields, const char *name) {
    return field_given(fields, name) ? field_string(fields, name) : NULL;
}

/* An object, or a string as the command line takes it. */
static const char *optional_assignments(fields *fields, const char *name, text *storage) {
    const json_t *member = json_object_get(fields->object, name);
    if (!json_is_object(member)) {
        return optional_string(fields, name);
    }
    assignments_format(member, storage);
    fields->ok = fields->ok && text_check(storage, fields->err);
    return text_string(storage);
}

static bool apply_body(call *call, const family *family, const json_t *body, pin_action action, error *err) {
    fields fields = fields_of(body, FIELD_NAMES(NULL), err);
    fields_allow_only(&fields, FIELD_NAMES("shape", "gpu", "whole_name", "sm_count", "l2", "interconnect",
                                           action == PIN_SET ? "config" : NULL));
    text shape = {0};
    text config = {0};
    winner_selector selector = {0};
    selector.shape = optional_assignments(&fields, "shape", &shape);
    selector.gpu = optional_string(&fields, "gpu");
    selector.whole_name = field_truth(&fields, "whole_name");
    selector.sm_count = (int)field_integer(&fields, "sm_count", 1, QUERY_MAX_COUNT);
    selector.l2 = (l2_state)field_choice(&fields, "l2", l2_state_names, L2_STATE_COUNT);
    const char *link = optional_string(&fields, "interconnect");
    pin_change change = {action, optional_assignments(&fields, "config", &config)};

    bool ok = fields.ok && selector_parse_link(link, &selector.link, err) &&
              reply_json(&call->reply, pins_apply(call->store, family, &selector, change, err), err);
    text_free(&shape);
    text_free(&config);
    return ok;
}

static bool change_pin(call *call, pin_action action, error *err) {
    json_t *body = request_json(&call->request, err);
    family *family = body ? families_load(call->store, call->operand, err) : NULL;
    bool ok = family && apply_body(call, family, body, action, err);
    family_free(family);
    json_decref(body);

    /* The change is stored. An error now would make the client repeat it, and a rollback would go back twice. */
    error left_to_the_next_refresh;
    if (ok) {
        live_refresh(call->service->live, &left_to_the_next_refresh);
    }
    return ok;
}

bool post_pin(call *call, error *err) {
    return change_pin(call, PIN_SET, err);
}

bool post_unpin(call *call, error *err) {
    return change_pin(call, PIN_CLEAR, err);
}

bool post_rollback(call *call, error *err) {
    return change_pin(call, PIN_ROLL_BACK, err);
}
