#include "api/client/client.h"

#include <inttypes.h>
#include <sys/param.h>

#include "api/client/http_call.h"
#include "base/files.h"
#include "base/json_text.h"
#include "db/store/timestamp.h"

enum {
    ITEMS_PER_PAGE = 1000,
    REPORTS_PER_PAGE = 10
};

/* Makes the call, and gives its reply as an object that has this member. */
static json_t *perform_json(http_call *call, const char *member, error *err) {
    TRY_OR(http_call_perform(call, err), return NULL);
    json_t *reply = json_loads(text_string(&call->reply), 0, NULL);
    if (json_object_get(reply, member)) {
        return reply;
    }
    json_decref(reply);
    error_set(err, ERROR_INVALID, "%s did not answer as a tuner server does", url_shown(call->remote->url).text);
    return NULL;
}

/* The same, and ends the call. */
static json_t *finish_json(http_call *call, const char *member, error *err) {
    json_t *reply = perform_json(call, member, err);
    http_call_end(call, true);
    return reply;
}

/* 0 is left out. */
static void add_number(http_call *call, const char *name, int64_t number) {
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, number);
    http_call_add_parameter(call, name, number ? digits : NULL);
}

/* Follows the pages of a list, up to `limit` items, and ends the call. */
static json_t *finish_list(http_call *call, const char *name, int64_t limit, int64_t page_size, error *err) {
    json_t *items = json_array();
    size_t url_length = call->url.length;
    int64_t after = 0;
    bool ok = true;
    do {
        text_truncate(&call->url, url_length);
        add_number(call, "limit", MIN(page_size, limit - (int64_t)json_array_size(items)));
        add_number(call, "after", after);
        json_t *page = perform_json(call, name, err);
        ok = page && (json_array_extend(items, json_object_get(page, name)) == 0 || error_out_of_memory(err));
        after =
            json_array_size(json_object_get(page, name)) > 0 ? json_integer_value(json_object_get(page, "next")) : 0;
        json_decref(page);
    } while (ok && after != 0 && (int64_t)json_array_size(items) < limit);

    if (!ok) {
        json_decref(items);
    }
    return http_call_end(call, ok) ? items : NULL;
}

static const char *link_name(interconnect link) {
    return link == INTERCONNECT_NONE ? NULL : interconnect_names[link];
}

bool client_best(const remote *remote, const char *family_name, const query *query, const char *shape,
                 text *answer_json, error *err) {
    http_call call = http_call_begin(remote, "/v1/best/");
    http_call_add_escaped(&call, family_name);
    http_call_add_parameter(&call, "shape", shape ? shape : ""); /* With it, no name below can mean a dimension. */
    http_call_add_parameter(&call, "gpu", query->gpu.name);
    http_call_add_parameter(&call, "whole_name", query->whole_name ? "true" : NULL);
    add_number(&call, "cc", query->gpu.compute_capability);
    add_number(&call, "sm_count", query->gpu.sm_count);
    add_number(&call, "shared_memory_limit", query->gpu.shared_memory_limit);
    http_call_add_parameter(&call, "l2", l2_state_names[query->l2]);
    http_call_add_parameter(&call, "interconnect", link_name(query->interconnect));
    add_number(&call, "alignment", query->alignment);
    http_call_add_parameter(&call, "revision", query->revision);

    json_t *reply = perform_json(&call, "config", err);
    if (reply) {
        text_append(answer_json, text_string(&call.reply));
    }
    json_decref(reply);
    return http_call_end(&call, reply && text_check(answer_json, err));
}

/* It passes through a temporary file, since what has gone to `out` could not be taken back for a second try. */
bool client_export(const remote *remote, const export_request *request, FILE *out, error *err) {
    FILE *download = file_open_temporary(err);
    TRY(download);
    http_call call = http_call_begin(remote, "/v1/export");
    call.download = download;
    http_call_add_parameter(&call, "format", request->format);
    http_call_add_parameter(&call, "l2", l2_state_names[request->l2]);
    http_call_add_parameter(&call, "trials", request->trials ? "true" : NULL);
    http_call_add_parameter(&call, "since", request->since ? timestamp_format(request->since).text : NULL);
    http_call_add_parameter(&call, "interconnect", link_name(request->interconnect));
    http_call_add_parameter(&call, "revision", request->revision);
    add_number(&call, "max_configs", (int)request->max_configs);
    for (size_t i = 0; i < request->family_count; i++) {
        http_call_add_parameter(&call, "family", request->families[i]);
    }
    for (size_t i = 0; i < request->gpu_count; i++) {
        http_call_add_parameter(&call, "gpu", request->gpus[i]);
    }

    bool ok = http_call_perform(&call, err);
    if (ok && (fseek(download, 0, SEEK_SET) != 0 || !file_copy(download, out) || fflush(out) != 0)) {
        ok = error_set_errno(err, "cannot write the export");
    }
    fclose(download);
    return http_call_end(&call, ok);
}

bool client_misses(const remote *remote, const char *gpu_name, miss_list *result, error *err) {
    http_call call = http_call_begin(remote, "/v1/misses");
    http_call_add_parameter(&call, "gpu", gpu_name);
    json_t *items = finish_list(&call, "misses", MISSES_MAX_ROWS, ITEMS_PER_PAGE, err);
    bool ok = items && miss_list_add_json(result, items, err);
    json_decref(items);
    return ok;
}

static void add_selector(http_call *call, const winner_selector *selector) {
    http_call_add_parameter(call, "shape", selector->shape);
    http_call_add_parameter(call, "gpu", selector->gpu);
    http_call_add_parameter(call, "whole_name", selector->whole_name ? "true" : NULL);
    add_number(call, "sm_count", selector->sm_count);
    http_call_add_parameter(call, "l2", l2_state_names[selector->l2]);
    http_call_add_parameter(call, "interconnect", link_name(selector->link));
}

json_t *client_history(const remote *remote, const char *family_name, const winner_selector *selector, int64_t limit,
                       error *err) {
    http_call call = http_call_begin(remote, "/v1/history");
    http_call_add_parameter(&call, "family", family_name);
    add_selector(&call, selector);
    return finish_list(&call, "history", limit, ITEMS_PER_PAGE, err);
}

json_t *client_reports(const remote *remote, int64_t limit, error *err) {
    http_call call = http_call_begin(remote, "/v1/reports");
    return finish_list(&call, "reports", limit, REPORTS_PER_PAGE, err);
}

json_t *client_explain(const remote *remote, const char *family_name, const winner_selector *selector, error *err) {
    http_call call = http_call_begin(remote, "/v1/explain/");
    http_call_add_escaped(&call, family_name);
    add_selector(&call, selector);
    return finish_json(&call, "parameters", err);
}

/* Whatever was typed is sent, so that the server can say what is wrong with it. NULL stays NULL. */
static json_t *typed_string(const char *typed) {
    return typed ? json_string_nocheck(typed) : NULL;
}

json_t *client_change_pin(const remote *remote, const char *family_name, const winner_selector *selector,
                          pin_change change, error *err) {
    http_call call = http_call_begin(remote, "/v1/winners/");
    http_call_add_escaped(&call, family_name);
    text_printf(&call.url, "/%s", pin_action_names[change.action]);
    call.must_not_repeat = change.action != PIN_SET;
    text_take_json(&call.json, json_pack("{so* so* sb so* ss ss* so*}", "shape", typed_string(selector->shape), "gpu",
                                         typed_string(selector->gpu), "whole_name", selector->whole_name, "sm_count",
                                         selector->sm_count ? json_integer(selector->sm_count) : NULL, "l2",
                                         l2_state_names[selector->l2], "interconnect", link_name(selector->link),
                                         "config", typed_string(change.config)));
    return finish_json(&call, "pinned", err);
}

json_t *client_revisions(const remote *remote, const char *family_name, const char *chosen, error *err) {
    http_call call = http_call_begin(remote, "/v1/revisions/");
    http_call_add_escaped(&call, family_name);
    if (chosen) {
        text_take_json(&call.json, json_pack("{so}", "revision", typed_string(chosen)));
    }
    json_t *reply = finish_json(&call, "revisions", err);
    json_t *list = json_incref(json_object_get(reply, "revisions"));
    json_decref(reply);
    return list;
}

bool client_upload(const remote *remote, FILE *in, import_summary *summary, error *err) {
    http_call call = http_call_begin(remote, "/v1/results");
    call.upload = in;
    json_t *reply = finish_json(&call, "winners_adopted", err);
    import_summary_add(summary, reply);
    json_decref(reply);
    return reply != NULL;
}

bool client_check_upload(const remote *remote, error *err) {
    FILE *file = file_open_temporary(err);
    TRY(file);
    import_summary ignored = {0};
    fprintf(file, "{\"type\":\"tuner\",\"format\":%d}\n{\"type\":\"end\",\"records\":0}\n", LINES_FORMAT);
    bool ok = client_upload(remote, file, &ignored, err);
    fclose(file);
    return ok;
}

bool client_push(const remote *remote, const export_request *request, store *store, import_summary *summary,
                 error *err) {
    FILE *file = file_open_temporary(err);
    TRY(file);
    bool ok = export_write(store, request, file, err) && client_upload(remote, file, summary, err);
    fclose(file);
    return ok;
}
