#include "api/server/dispatch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "api/server/routes/routes.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/json_text.h"
#include "db/store/timestamp.h"

/* A refused body up to this size is read and dropped: a client that is cut off while sending never sees why. */
enum {
    MAX_DROPPED_BYTES = 16 << 20,
    NO_ROUTE = METRICS_MAX_ROUTES - 1
};

typedef struct {
    call call;
    const route *route;
    double started_at_s;
    bool ok;
    error err;
} exchange;

void dispatch_prepare(dispatcher *dispatcher) {
    route_metrics *rows = dispatcher->service->metrics.routes;
    for (size_t i = 0; i < METRICS_MAX_ROUTES; i++) {
        rows[i].method = i < route_count ? routes[i].method : "other";
        rows[i].path = i < route_count ? routes[i].path : "other";
    }
}

/* A connection that arrives beyond the limit is marked, and its first request is refused. */
void dispatch_connection(void *context, struct MHD_Connection *connection, void **mark,
                         enum MHD_ConnectionNotificationCode event) {
    dispatcher *dispatcher = context;
    atomic_int *count = &dispatcher->service->metrics.connections;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        (*count)--;
    } else {
        *mark = ++*count > dispatcher->options->max_connections ? connection : NULL;
    }
}

/* A path reaches dispatch_request without its length, so a NUL would cut it short. Left as typed, it finds nothing. */
size_t dispatch_unescape(void *context, struct MHD_Connection *connection, char *part) {
    (void)context, (void)connection;
    return part[0] == '/' && strstr(part, "%00") ? strlen(part) : MHD_http_unescape(part);
}

static bool check_room(const dispatcher *dispatcher, call *call, error *err) {
    if (!MHD_get_connection_info(call->request.connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context) {
        return true;
    }
    reply_add_header(&call->reply, MHD_HTTP_HEADER_CONNECTION, "close");
    reply_add_header(&call->reply, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    return error_set(err, ERROR_UNAVAILABLE, "%d connections are open, which is the limit",
                     dispatcher->options->max_connections);
}

static bool check_size(const route *route, uint64_t size, error *err) {
    int limit = route->body == BODY_UPLOAD ? REQUEST_MAX_UPLOAD_BYTES : REQUEST_MAX_JSON_BYTES;
    return size <= (uint64_t)limit ||
           error_set(err, ERROR_LIMIT, "the body is larger than the limit of %d bytes", limit);
}

static uint64_t declared_size(const request *request) {
    const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    return length ? strtoull(length, NULL, 10) : 0;
}

/* All that the headers can decide. */
static bool admit(const dispatcher *dispatcher, exchange *exchange, error *err) {
    call *call = &exchange->call;
    const route *route = exchange->route = check_room(dispatcher, call, err) ? routes_find(call, err) : NULL;
    if (!route || !access_check(&dispatcher->options->access, route->access, &call->request, &call->reply, err) ||
        !check_size(route, declared_size(&call->request), err)) {
        return false;
    }
    call->request.upload = route->body == BODY_UPLOAD ? file_open_temporary(err) : NULL;
    return route->body != BODY_UPLOAD || call->request.upload;
}

static bool keep_body(exchange *exchange, const char *data, size_t size, error *err) {
    request *request = &exchange->call.request;
    if (!check_size(exchange->route, request->body_size, err)) {
        return false;
    }
    if (request->upload) {
        return fwrite(data, 1, size, request->upload) == size || error_set_errno(err, "cannot keep the upload");
    }
    text_append_bytes(&request->body, data, size);
    return true;
}

/* The query string and the headers are left out: they are where a secret would be. */
static void log_request(const exchange *exchange, double duration_s) {
    const request *request = &exchange->call.request;
    const struct sockaddr *client =
        MHD_get_connection_info(request->connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;

    text line = {0};
    text_printf(&line, "{\"at\":\"%s\",\"client\":\"%s\",\"method\":", timestamp_format(timestamp_now()).text,
                address_format(client).text);
    text_append_json_string(&line, request->method);
    text_append(&line, ",\"path\":");
    text_append_json_string(&line, request->path);
    text_printf(&line, ",\"status\":%u,\"duration_us\":%.0f}\n", exchange->call.reply.status, duration_s * 1e6);
    fputs(text_string(&line), stderr);
    text_free(&line);
}

static enum MHD_Result respond(const dispatcher *dispatcher, exchange *exchange) {
    call *call = &exchange->call;
    if (!exchange->ok || !route_run(exchange->route, call, &exchange->err)) {
        reply_problem(&call->reply, &exchange->err);
    }
    if (call->reply.status == MHD_HTTP_INTERNAL_SERVER_ERROR) {
        fprintf(stderr, "warning: %s\n", exchange->err.message);
    }
    bool sent = reply_send(&call->reply, &call->request);

    double duration_s = clock_now_s() - exchange->started_at_s;
    size_t row = exchange->route ? (size_t)(exchange->route - routes) : NO_ROUTE;
    metrics_count_request(&dispatcher->service->metrics.routes[row], call->reply.status, duration_s);
    if (dispatcher->options->log_requests) {
        log_request(exchange, duration_s);
    }
    return sent ? MHD_YES : MHD_NO;
}

static enum MHD_Result begin(const dispatcher *dispatcher, exchange *exchange) {
    const request *request = &exchange->call.request;
    exchange->started_at_s = clock_now_s();
    exchange->ok = admit(dispatcher, exchange, &exchange->err);

    /* A reply at this point closes the connection, so it is only for a body that is better left unsent. */
    bool at_once = !exchange->ok &&
                   (declared_size(request) > MAX_DROPPED_BYTES || request_header(request, MHD_HTTP_HEADER_EXPECT));
    return at_once ? respond(dispatcher, exchange) : MHD_YES;
}

/* Called once for the headers, once for each piece of the body, and once more at its end. */
enum MHD_Result dispatch_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                                 const char *version, const char *data, size_t *size, void **state) {
    (void)version;
    dispatcher *dispatcher = context;
    exchange *exchange = *state;
    if (!exchange) {
        *state = exchange = calloc(1, sizeof *exchange);
        if (!exchange) {
            return MHD_NO;
        }
        dispatcher->requests_under_way++;
        exchange->call.service = dispatcher->service;
        exchange->call.request.connection = connection;
        exchange->call.request.method = method;
        exchange->call.request.path = path;
        return begin(dispatcher, exchange);
    }
    if (*size == 0) {
        return respond(dispatcher, exchange);
    }

    exchange->call.request.body_size += *size;
    exchange->ok = exchange->ok && keep_body(exchange, data, *size, &exchange->err);
    *size = 0;

    /* No reply can be queued in mid-body. So one that was admitted, and then filled the disk, is read to its end. */
    const request *request = &exchange->call.request;
    return exchange->ok || request->body_size <= MAX(declared_size(request), MAX_DROPPED_BYTES) ? MHD_YES : MHD_NO;
}

void dispatch_completed(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason) {
    (void)connection;
    (void)reason;
    dispatcher *dispatcher = context;
    exchange *exchange = *state;
    if (!exchange) {
        return;
    }
    if (exchange->call.request.upload) {
        fclose(exchange->call.request.upload);
    }
    text_free(&exchange->call.request.body);
    reply_free(&exchange->call.reply);
    free(exchange);
    *state = NULL;
    dispatcher->requests_under_way--;
}
