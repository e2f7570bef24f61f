#include "api/client/client.h"

#include "api/client/http_call.h"
#include "base/files.h"
#include "db/store/timestamp.h"

/* The reply as an object that has the member `member`. */
static json_t *parse_reply(const http_call *call, const char *member, error *err) {
    json_t *reply = json_loads(text_string(&call->reply), 0, NULL);
    if (json_object_get(reply, member)) {
        return reply;
    }
    json_decref(reply);
    error_set(err, ERROR_INVALID, "%s did not answer as a tuner server does", call->remote->url);
    return NULL;
}

static void add_number(http_call *call, const char *name, int number) {
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    http_call_add_parameter(call, name, number ? digits : NULL);
}

bool client_best(const remote *remote, const char *family_name, const query *query, const char *shape,
                 text *answer_json, error *err) {
    http_call call = http_call_begin(remote, "/v1/best/");
    http_call_add_escaped(&call, family_name);
    http_call_add_parameter(&call, "shape", shape);
    http_call_add_parameter(&call, "gpu", query->gpu.name);
    http_call_add_parameter(&call, "whole_name", query->whole_name ? "true" : NULL);
    add_number(&call, "cc", query->gpu.compute_capability);
    add_number(&call, "sm_count", query->gpu.sm_count);
    add_number(&call, "shared_memory_limit", query->gpu.shared_memory_limit);
    http_call_add_parameter(&call, "l2", l2_state_names[query->l2]);

    json_t *reply = http_call_perform(&call, err) ? parse_reply(&call, "config", err) : NULL;
    if (reply) {
        text_append(answer_json, text_string(&call.reply));
    }
    json_decref(reply);
    return http_call_end(&call, reply && text_check(answer_json, err));
}

bool client_export(const remote *remote, const export_request *request, FILE *out, error *err) {
    http_call call = http_call_begin(remote, "/v1/export");
    call.out = out;
    http_call_add_parameter(&call, "format", request->format);
    http_call_add_parameter(&call, "l2", l2_state_names[request->l2]);
    http_call_add_parameter(&call, "trials", request->trials ? "true" : NULL);
    http_call_add_parameter(&call, "since", request->since ? timestamp_format(request->since).text : NULL);
    for (size_t i = 0; i < request->family_count; i++) {
        http_call_add_parameter(&call, "family", request->families[i]);
    }
    for (size_t i = 0; i < request->gpu_count; i++) {
        http_call_add_parameter(&call, "gpu", request->gpus[i]);
    }
    bool ok = http_call_perform(&call, err) && (fflush(out) == 0 || error_set_errno(err, "cannot write the export"));
    return http_call_end(&call, ok);
}

bool client_misses(const remote *remote, miss_list *result, error *err) {
    http_call call = http_call_begin(remote, "/v1/misses?limit=1000");
    json_t *reply = http_call_perform(&call, err) ? parse_reply(&call, "misses", err) : NULL;
    bool ok = reply && miss_list_add_json(result, json_object_get(reply, "misses"), err);
    json_decref(reply);
    return http_call_end(&call, ok);
}

bool client_upload(const remote *remote, FILE *in, import_summary *summary, error *err) {
    http_call call = http_call_begin(remote, "/v1/results");
    call.upload = in;
    json_t *reply = http_call_perform(&call, err) ? parse_reply(&call, "winners_adopted", err) : NULL;
    import_summary_add(summary, reply);
    json_decref(reply);
    return http_call_end(&call, reply != NULL);
}

bool client_check_upload(const remote *remote, error *err) {
    FILE *file = file_open_temporary(err);
    if (!file) {
        return false;
    }
    import_summary ignored = {0};
    fprintf(file, "{\"type\":\"tuner\",\"format\":%d}\n{\"type\":\"end\",\"records\":0}\n", LINES_FORMAT);
    bool ok = client_upload(remote, file, &ignored, err);
    fclose(file);
    return ok;
}

bool client_push(const remote *remote, const export_request *request, store *store, import_summary *summary,
                 error *err) {
    FILE *file = file_open_temporary(err);
    if (!file) {
        return false;
    }
    bool ok = export_write(store, request, file, err) && client_upload(remote, file, summary, err);
    fclose(file);
    return ok;
}
