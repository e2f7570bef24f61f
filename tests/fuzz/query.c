/*
 * A request, as "METHOD /path?query" and a body on the lines below, given straight to the routes. Every reply must be
 * a success or the client's fault, and JSON where it says so. Uploads are the target import.c's.
 */
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/server/routes/routes.h"
#include "base/embedded.h"
#include "db/import/import.h"
#include "tests/fuzz/target.h"

extern const embedded_file stored_files[];

static service *shared;
static text database_path;

static const char *find_strategy(const char *name, error *err) {
    error_set(err, ERROR_INVALID, "there is no strategy \"%s\"", name);
    return NULL;
}

static void stop(void) {
    service_stop(shared);
    unlink(database_path.data);
}

static void fill_database(const char *path) {
    error err;
    store *store = store_open(path, STORE_WRITE, &err);
    FILE *in = fmemopen((char *)stored_files[0].data, stored_files[0].size, "r");
    require(in);
    require_ok(store && import_read(store, in, stored_files[0].path, &(import_summary){0}, &err), err);
    fclose(in);
    store_close(store);
}

static void start(void) {
    static const job_host host = {.why_no_devices = "it has no GPU", .find_strategy = find_strategy};
    const char *folder = getenv("TEST_TMPDIR");
    require(folder);
    text_printf(&database_path, "%s/query-%d.db", folder, (int)getpid());
    fill_database(database_path.data);

    error err;
    shared = service_start(database_path.data, &host, &err);
    require_ok(shared, err);
    for (size_t i = 0; i < METRICS_MAX_ROUTES; i++) {
        shared->metrics.routes[i].method = shared->metrics.routes[i].path = "other";
    }
    atexit(stop);
}

/* As libmicrohttpd does for a connection. */
static bool split_query(char *query, request *request, error *err) {
    bool ok = true;
    while (ok && query) {
        char *value = strsep(&query, "&");
        char *name = strsep(&value, "=");
        size_t name_size = MHD_http_unescape(name);
        size_t value_size = value ? MHD_http_unescape(value) : 0;
        ok = request_add_parameter(request, name, name_size, value, value_size, err);
    }
    return ok;
}

static void check_reply(const reply *reply) {
    require(reply->status < MHD_HTTP_INTERNAL_SERVER_ERROR);
    if (!reply->file && (!reply->media_type || strstr(reply->media_type, "json"))) {
        json_t *body = json_loadb(text_string(&reply->body), reply->body.length, 0, NULL);
        require(body);
        json_decref(body);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!shared) {
        start();
    }
    char *given = target_string(data, size);
    char *body = given;
    char *query = strsep(&body, "\n");
    call call = {.service = shared, .request.method = strsep(&query, " ")};
    call.request.path = query ? strsep(&query, "?") : "";
    text_append(&call.request.body, body ? body : "");

    error err = {0};
    const route *route = routes_find(&call, &err);
    if (!route || route->body != BODY_UPLOAD) {
        if (!(route && split_query(query, &call.request, &err) && route_run(route, &call, &err))) {
            reply_problem(&call.reply, &err);
            accepted(false, err);
        }
        check_reply(&call.reply);
    }
    text_free(&call.request.body);
    reply_free(&call.reply);
    free(given);
    return 0;
}
