/* Browsing what is stored. */
#include <stdlib.h>

#include "api/server/routes/handlers.h"
#include "api/server/routes/paging.h"
#include "db/store/families.h"
#include "db/store/listings.h"
#include "db/store/misses.h"
#include "db/store/reports.h"
#include "kernels/model/shape.h"

/* A filter, with what it points to. */
typedef struct {
    listing_filter filter;
    page page;
    family *family;
    gpu_list gpus;
    shape shape;
} selection;

static bool select_gpu(const call *call, selection *selection, error *err) {
    const char *name = request_value(&call->request, "gpu");
    int64_t sm_count = 0;
    if (!request_integer(&call->request, "sm_count", 1, QUERY_MAX_COUNT, &sm_count, err)) {
        return false;
    }
    return !name || (gpus_load(call->store, &selection->gpus, err) &&
                     gpus_require(&selection->gpus, name, (int)sm_count, &selection->filter.gpu, err));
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
    int ending = 0;
    if (!page_read(request, &selection->page, err) || !request_moment(request, "since", &filter->since, err) ||
        !request_choice(request, "l2", l2_state_names, L2_STATE_COUNT, &l2, err) ||
        !request_choice(request, "outcome", outcome_names, OUTCOME_COUNT, &ending, err)) {
        return false;
    }
    filter->l2 = (l2_state)l2;
    filter->outcome = request_value(request, "outcome");
    filter->after = selection->page.after;
    filter->limit = selection->page.fetch;

    return select_family(call, selection, err) && select_gpu(call, selection, err) &&
           select_shape(call, selection, err);
}

static bool selection_free(selection *selection, bool ok) {
    family_free(selection->family);
    free(selection->gpus.items);
    return ok;
}

bool get_gpus(call *call, error *err) {
    return reply_json_member(&call->reply, "gpus", listings_gpus(call->store, err), err);
}

bool get_winners(call *call, error *err) {
    selection chosen = {0};
    bool ok = selection_read(call, &chosen, err) &&
              reply_json_member(&call->reply, "winners", listings_winners(call->store, &chosen.filter, err), err);
    return selection_free(&chosen, ok);
}

bool get_trials(call *call, error *err) {
    selection chosen = {0};
    bool ok = selection_read(call, &chosen, err) &&
              page_reply(&chosen.page, "trials", listings_trials(call->store, &chosen.filter, err), &call->reply, err);
    return selection_free(&chosen, ok);
}

bool get_history(call *call, error *err) {
    selection chosen = {0};
    bool ok =
        selection_read(call, &chosen, err) &&
        page_reply(&chosen.page, "history", listings_history(call->store, &chosen.filter, err), &call->reply, err);
    return selection_free(&chosen, ok);
}

bool get_misses(call *call, error *err) {
    const char *family_name = request_value(&call->request, "family");
    selection chosen = {0};
    bool ok =
        selection_read(call, &chosen, err) &&
        reply_json_member(&call->reply, "misses", misses_list(call->store, family_name, chosen.page.limit, err), err);
    return selection_free(&chosen, ok);
}

bool get_reports(call *call, error *err) {
    page page;
    return page_read(&call->request, &page, err) &&
           page_reply(&page, "reports", reports_list(call->store, page.after, page.fetch, err), &call->reply, err);
}

bool get_report(call *call, error *err) {
    return reply_json(&call->reply, reports_get(call->store, call_id(call), err), err);
}
