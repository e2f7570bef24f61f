#include "api/client.h"

#include "api/transfer.h"
#include "base/files.h"
#include "db/store/timestamp.h"

/* The reply as an object that has the member `proof`. */
static json_t *parse_reply(const transfer *transfer, const char *proof, error *err) {
    json_t *reply = json_loads(text_string(&transfer->reply), 0, NULL);
    if (json_object_get(reply, proof)) {
        return reply;
    }
    json_decref(reply);
    error_set(err, ERROR_INVALID, "%s did not answer as a tuner server does", transfer->remote->url);
    return NULL;
}

static void add_number(transfer *transfer, const char *name, int number) {
    char digits[16];
    snprintf(digits, sizeof digits, "%d", number);
    transfer_add_parameter(transfer, name, number ? digits : NULL);
}

bool client_best(const remote *remote, const char *family_name, const query *query, const char *shape,
                 text *answer_json, error *err) {
    transfer transfer = transfer_begin(remote, "/v1/best/");
    transfer_add_escaped(&transfer, family_name);
    transfer_add_parameter(&transfer, "shape", shape);
    transfer_add_parameter(&transfer, "gpu", query->gpu.name);
    transfer_add_parameter(&transfer, "whole_name", query->whole_name ? "true" : NULL);
    add_number(&transfer, "cc", query->gpu.compute_capability);
    add_number(&transfer, "sm_count", query->gpu.sm_count);
    add_number(&transfer, "shared_memory_limit", query->gpu.shared_memory_limit);
    transfer_add_parameter(&transfer, "l2", l2_state_names[query->l2]);

    json_t *reply = transfer_perform(&transfer, err) ? parse_reply(&transfer, "config", err) : NULL;
    if (reply) {
        text_append(answer_json, text_string(&transfer.reply));
    }
    json_decref(reply);
    return transfer_end(&transfer, reply && text_check(answer_json, err));
}

bool client_export(const remote *remote, const export_request *request, FILE *out, error *err) {
    transfer transfer = transfer_begin(remote, "/v1/export");
    transfer.out = out;
    transfer_add_parameter(&transfer, "format", request->format);
    transfer_add_parameter(&transfer, "l2", l2_state_names[request->l2]);
    transfer_add_parameter(&transfer, "trials", request->trials ? "true" : NULL);
    transfer_add_parameter(&transfer, "since", request->since ? timestamp_format(request->since).text : NULL);
    for (size_t i = 0; i < request->family_count; i++) {
        transfer_add_parameter(&transfer, "family", request->families[i]);
    }
    for (size_t i = 0; i < request->gpu_count; i++) {
        transfer_add_parameter(&transfer, "gpu", request->gpus[i]);
    }
    bool ok = transfer_perform(&transfer, err) && (fflush(out) == 0 || error_set_errno(err, "cannot write the export"));
    return transfer_end(&transfer, ok);
}

json_t *client_misses(const remote *remote, error *err) {
    transfer transfer = transfer_begin(remote, "/v1/misses?limit=1000");
    json_t *reply = transfer_perform(&transfer, err) ? parse_reply(&transfer, "misses", err) : NULL;
    json_t *misses = json_incref(json_object_get(reply, "misses"));
    json_decref(reply);
    transfer_end(&transfer, true);
    return misses;
}

bool client_upload(const remote *remote, FILE *in, import_summary *summary, error *err) {
    transfer transfer = transfer_begin(remote, "/v1/results");
    transfer.upload = in;
    json_t *reply = transfer_perform(&transfer, err) ? parse_reply(&transfer, "winners_adopted", err) : NULL;
    import_summary_add(summary, reply);
    json_decref(reply);
    return transfer_end(&transfer, reply != NULL);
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
