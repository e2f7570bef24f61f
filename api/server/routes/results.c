/* Browsing what is stored. */
#include <stdlib.h>

#include "api/server/routes/handlers.h"
#include "api/server/routes/logs.h"
#include "api/server/routes/paging.h"
#include "api/winners/selector.h"
#include "api/winners/with_shipped.h"
#include "db/lookup/shipped.h"
#include "db/store/families.h"
#include "db/store/listings.h"
#include "db/store/misses.h"
#include "db/store/reports.h"
#include "kernels/model/shape.h"

/* A filter, with what it points to. */
typedef struct {
    listing_filter filter;
    family *family;
    gpu_list gpus;
    shape shape;
} selection;

static bool select_gpu(const call *call, selection *selection, error *err) {
    const char *name = request_value(&call->request, "gpu");
    int64_t sm_count = 0;
    TRY(request_integer(&call->request, "sm_count", 1, QUERY_MAX_COUNT, &sm_count, err));
    if (!name) {
        return true;
    }
    TRY(gpus_load(call->store, &selection->gpus, err));
    bool is_covered = selection->family && shipped_covers(selection->family->name);
    TRY(!is_covered || gpus_add_shipped(&selection->gpus, err));
    return gpus_require(&selection->gpus, name, (int)sm_count, &selection->filter.gpu, err);
}

static bool select_shape(const call *call, selection *selection, error *err) {
    const char *typed = request_value(&call->request, "shape");
    if (!typed) {
        return true;
    }
    selection->filter.shape = &selection->shape;
    bool ok = selection->family ? shape_parse(selection->family, typed, &selection->shape, err)
                                : error_set(err, ERROR_INVALID, "a shape needs a family");
    return ok || error_blame(err, "shape");
}

/* From the path, or else from the query, where it is optional. */
static bool select_family(const call *call, selection *selection, error *err) {
    const char *asked = request_value(&call->request, "family");
    if (!call->operand[0] && !asked) {
        return true;
    }
    selection->filter.family = selection->family = families_load(call->store, asked ? asked : call->operand, err);
    return selection->family != NULL;
}

static bool selection_read(const call *call, selection *selection, error *err) {
    const request *request = &call->request;
    listing_filter *filter = &selection->filter;
    int l2 = L2_COLD;
    int outcome = 0;
    TRY(request_moment(request, "since", &filter->since, err));
    TRY(request_choice(request, "l2", l2_state_names, L2_STATE_COUNT, &l2, err));
    TRY(request_choice(request, "outcome", outcome_names, OUTCOME_COUNT, &outcome, err));
    TRY(selector_parse_link(request_value(request, "interconnect"), &filter->link, err));
    filter->l2 = (l2_state)l2;
    filter->outcome = request_value(request, "outcome");

    TRY(select_family(call, selection, err));
    TRY(select_gpu(call, selection, err));
    return select_shape(call, selection, err);
}

/* The list's `fetch` is given a listing_filter. */
static bool reply_with_selection(call *call, const paged_list *list, error *err) {
    selection chosen = {0};
    bool ok = selection_read(call, &chosen, err) && page_reply(call, list, &chosen.filter, err);
    family_free(chosen.family);
    free(chosen.gpus.items);
    return ok;
}

static json_t *fetch_gpus(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    (void)filter;
    return with_shipped_gpus(call->store, after, count, err);
}

bool get_gpus(call *call, error *err) {
    static const paged_list gpus = {"gpus", fetch_gpus, 1000, .by_position = true, .is_whole = true};
    return page_reply(call, &gpus, NULL, err);
}

static json_t *fetch_winners(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    return with_shipped_winners(call->store, filter, after, count, err);
}

bool get_winners(call *call, error *err) {
    static const paged_list winners = {"winners", fetch_winners, 100, .is_whole = true};
    return reply_with_selection(call, &winners, err);
}

static json_t *fetch_trials(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    return logs_withhold(call, listings_trials(call->store, filter, after, count, err), err);
}

bool get_trials(call *call, error *err) {
    static const paged_list trials = {"trials", fetch_trials, .items_at_once = 1000};
    return reply_with_selection(call, &trials, err);
}

static json_t *fetch_history(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    return listings_history(call->store, filter, after, count, err);
}

bool get_history(call *call, error *err) {
    static const paged_list history = {"history", fetch_history, .items_at_once = 1000};
    return reply_with_selection(call, &history, err);
}

static json_t *fetch_misses(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    return misses_list(call->store, filter, after, count, err);
}

/* A model that is not stored has misses too, so `gpu` is a whole name here. */
bool get_misses(call *call, error *err) {
    static const paged_list misses = {"misses", fetch_misses, 1000, .by_position = true};
    miss_filter filter = {request_value(&call->request, "family"), request_value(&call->request, "gpu")};
    selection chosen = {0};
    bool ok = select_family(call, &chosen, err) && page_reply(call, &misses, &filter, err);
    family_free(chosen.family);
    return ok;
}

static json_t *fetch_reports(call *call, const void *filter, int64_t after, int64_t count, error *err) {
    (void)filter;
    return logs_withhold(call, reports_list(call->store, after, count, err), err);
}

bool get_reports(call *call, error *err) {
    static const paged_list reports = {"reports", fetch_reports, .items_at_once = 1};
    return page_reply(call, &reports, NULL, err);
}

bool get_report(call *call, error *err) {
    return reply_json(&call->reply, logs_withhold(call, reports_get(call->store, call_id(call), err), err), err);
}
