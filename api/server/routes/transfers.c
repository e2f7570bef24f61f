/* Exports out, uploads in. Both pass through temporary files, so their size costs no memory. */
#include <microhttpd.h>

#include "api/export/export.h"
#include "api/server/routes/handlers.h"
#include "api/server/routes/logs.h"
#include "api/winners/selector.h"
#include "base/chars.h"
#include "base/files.h"
#include "db/import/import.h"

bool get_export(call *call, error *err) {
    const request *request = &call->request;
    const char *families[REQUEST_MAX_PARAMETERS];
    const char *gpus[REQUEST_MAX_PARAMETERS];
    export_request wanted = {
        .format = request_value(request, "format"),
        .families = families,
        .family_count = request_values(request, "family", families),
        .gpus = gpus,
        .gpu_count = request_values(request, "gpu", gpus),
        .revision = request_value(request, "revision"),
    };
    int l2 = L2_COLD;
    int64_t max_configs = 0;
    TRY(request_choice(request, "l2", l2_state_names, L2_STATE_COUNT, &l2, err));
    TRY(request_truth(request, "trials", &wanted.trials, err));
    TRY(request_moment(request, "since", &wanted.since, err));
    TRY(selector_parse_link(request_value(request, "interconnect"), &wanted.interconnect, err));
    TRY(request_integer(request, "max_configs", 1, QUERY_MAX_COUNT, &max_configs, err));
    wanted.l2 = (l2_state)l2;
    wanted.max_configs = (size_t)max_configs;

    reply *reply = &call->reply;
    const export_format *format = export_find_format(&wanted, err);
    reply->file = format ? file_open_temporary(err) : NULL;
    if (!reply->file || !export_write(call->store, &wanted, reply->file, err)) {
        reply->status = err->code == ERROR_LIMIT ? MHD_HTTP_CONFLICT : 0; /* The family's fault, not the request's. */
        return false;
    }
    if (wanted.trials && string_equal(format->name, "jsonl")) {
        TRY(logs_withhold_from_export(call, err));
    }
    reply->media_type = format->media_type;
    reply_add_header(reply, MHD_HTTP_HEADER_CONTENT_DISPOSITION, "attachment; filename=\"%s\"", format->file_name);
    return true;
}

bool post_results(call *call, error *err) {
    FILE *upload = call->request.upload;
    if (fseek(upload, 0, SEEK_SET) != 0) {
        return error_set_errno(err, "cannot keep the upload");
    }

    import_summary summary = {0};
    TRY(import_upload(call->store, upload, "upload", &summary, err));
    TRY(live_refresh(call->service->live, err));
    json_t *added = import_summary_json(&summary);
    return added ? reply_json(&call->reply, added, err) : error_out_of_memory(err);
}
