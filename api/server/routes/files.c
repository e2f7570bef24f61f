/* The files that are built into the binary. */
#include "api/server/routes/handlers.h"
#include "base/chars.h"
#include "base/embedded.h"

extern const embedded_file served_files[];

static const char *media_type_of(const char *path) {
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (string_equal(strrchr(path, '.'), types[i][0])) {
            return types[i][1];
        }
    }
    return "application/json";
}

static bool send_file(call *call, const char *path, error *err) {
    const embedded_file *file = embedded_find(served_files, path);
    if (!file) {
        return error_set(err, ERROR_NOT_FOUND, "there is nothing at %s", call->request.path);
    }

    reply *reply = &call->reply;
    reply->media_type = media_type_of(path);
    reply_add_header(reply, "Cache-Control", "no-cache");
    reply_add_header(reply, "Content-Security-Policy",
                     "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'");
    reply->constant = file->data;
    reply->size = file->size;
    return true;
}

bool get_dashboard(call *call, error *err) {
    return send_file(call, "dashboard/index.html", err);
}

bool get_dashboard_file(call *call, error *err) {
    return send_file(call, call->request.path + 1, err);
}

bool get_openapi(call *call, error *err) {
    return send_file(call, "openapi.json", err);
}
