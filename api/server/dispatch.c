#include "api/server/dispatch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "api/server/routes/routes.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/json_text.h"
#include "db/store/timestamp.h"

enum {
    /* A refused body up to this size is read and dropped: a client that is cut off while sending never sees why. */
    MAX_DROPPED_BYTES = 16 << 20,
    NO_ROUTE = METRICS_MAX_ROUTES - 1,
    SWEEP_PERIOD_MS = 100,
    STOP_WAIT_S = 10,
};

/* One request, with how it has gone so far. */
typedef struct {
    call call;
    const route *route;
    dispatcher *dispatcher;
    open_connection *client;
    double started_at_s;
    bool is_counted; /* Among the requests under way. */
    bool has_reply;
    pool_task task;
    bool ok;
    error err;
} exchange;

static bool sweep(void *connections, error *err) {
    (void)err;
    connections_sweep(connections);
    return true;
}

bool dispatcher_start(dispatcher *dispatcher, int max_connections, error *err) {
    route_metrics *rows = dispatcher->service->metrics.routes;
    for (size_t i = 0; i < METRICS_MAX_ROUTES; i++) {
        rows[i].method = i < route_count ? routes[i].method : "other";
        rows[i].path = i < route_count ? routes[i].path : "other";
    }

    for (size_t i = 0; i < POOL_COUNT; i++) {
        TRY(thread_pool_start(&dispatcher->pools[i], err));
    }
    dispatcher->connections = (connection_set){
        .limit = max_connections, .timeout_s = dispatcher->options->idle_timeout_s, .lock = PTHREAD_MUTEX_INITIALIZER};
    dispatcher->sweeper =
        (ticker){.purpose = "close idle connections", SWEEP_PERIOD_MS, sweep, &dispatcher->connections};
    return ticker_start(&dispatcher->sweeper, err);
}

static void await_requests(const dispatcher *dispatcher, double longest_s) {
    for (double end_s = clock_now_s() + longest_s; dispatcher->requests_under_way > 0 && clock_now_s() < end_s;) {
        usleep(1000);
    }
}

void dispatcher_stop(dispatcher *dispatcher) {
    dispatcher->refusing = true;
    await_requests(dispatcher, STOP_WAIT_S);

    dispatcher->abandoning = true;
    for (size_t i = 0; i < POOL_COUNT; i++) {
        thread_pool_stop(&dispatcher->pools[i]);
    }
    await_requests(dispatcher, 1); /* For the last replies to leave. */
    ticker_stop(&dispatcher->sweeper);
}

void dispatch_connection(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_ConnectionNotificationCode event) {
    dispatcher *dispatcher = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        connections_remove(&dispatcher->connections, *state);
        dispatcher->service->metrics.connections--;
    } else {
        int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *state = connections_add(&dispatcher->connections, socket);
        dispatcher->service->metrics.connections++;
    }
}

/* A path reaches dispatch_request without its length, so a NUL would cut it short. Left as typed, it finds nothing. */
size_t dispatch_unescape(void *context, struct MHD_Connection *connection, char *part) {
    (void)context, (void)connection;
    return part[0] == '/' && strstr(part, "%00") ? strlen(part) : MHD_http_unescape(part);
}

static bool fail_stopping(error *err) {
    return error_set(err, ERROR_UNAVAILABLE, "the server is stopping");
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
static bool admit(exchange *exchange, error *err) {
    call *call = &exchange->call;
    const access_policy *policy = &exchange->dispatcher->options->access;
    const route *route = exchange->route = routes_find(call, err);
    TRY(route);
    TRY(access_check(policy, route->access, &call->request, &call->reply, err));
    TRY(check_size(route, declared_size(&call->request), err));
    TRY(request_read_parameters(&call->request, err));
    call->has_token = route->needs == NEEDS_STORE && access_has_token(policy, &call->request);

    call->request.upload = route->body == BODY_UPLOAD ? file_open_temporary(err) : NULL;
    return route->body != BODY_UPLOAD || call->request.upload;
}

static bool keep_body(exchange *exchange, const char *data, size_t size, error *err) {
    request *request = &exchange->call.request;
    TRY(check_size(exchange->route, request->body_size, err));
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

static void make_reply(exchange *exchange) {
    call *call = &exchange->call;
    if (!exchange->ok || !route_run(exchange->route, call, &exchange->err) ||
        !reply_finish(&call->reply, &exchange->err)) {
        reply_problem(&call->reply, &exchange->err);
    }
    if (call->reply.status == MHD_HTTP_INTERNAL_SERVER_ERROR) {
        fprintf(stderr, "warning: %s\n", exchange->err.message);
    }
    exchange->has_reply = !(call->on_event_loop && call->needs_thread);
}

static bool should_close(const dispatcher *dispatcher) {
    return dispatcher->refusing || connections_are_crowded(&dispatcher->connections);
}

static void record_reply(const exchange *exchange) {
    const reply *reply = &exchange->call.reply;
    const dispatcher *dispatcher = exchange->dispatcher;
    double now_s = clock_now_s();
    connection_restart_clock(exchange->client, now_s, reply->size);
    size_t row = exchange->route ? (size_t)(exchange->route - routes) : NO_ROUTE;
    metrics_count_request(&dispatcher->service->metrics.routes[row], reply->status, now_s - exchange->started_at_s);
    if (dispatcher->options->log_requests) {
        log_request(exchange, now_s - exchange->started_at_s);
    }
}

/* With a key, an exact answer is kept for the next to ask. */
static enum MHD_Result send_reply(exchange *exchange, const response_key *key) {
    call *call = &exchange->call;
    if (should_close(exchange->dispatcher)) {
        reply_add_header(&call->reply, MHD_HTTP_HEADER_CONNECTION, "close");
    }
    struct MHD_Response *response = reply_send(&call->reply, &call->request);
    record_reply(exchange);
    TRY_OR(response, return MHD_NO);

    if (key && call->is_exact_answer && call->reply.status == MHD_HTTP_OK && call->reply.header_count == 0) {
        response_cache_put(&exchange->dispatcher->exact_answers, key, response);
    } else {
        MHD_destroy_response(response);
    }
    return MHD_YES;
}

/* False for a request that a response from the cache would not suit. */
static bool make_cache_key(const exchange *exchange, response_key *key) {
    const request *request = &exchange->call.request;
    TRY(exchange->ok && exchange->route->needs == NEEDS_NOTHING && !should_close(exchange->dispatcher));
    TRY(!request_header(request, MHD_HTTP_HEADER_IF_NONE_MATCH));
    return response_key_make(request, live_version(exchange->call.service->live), key);
}

static bool send_cached_answer(exchange *exchange, const response_key *key) {
    call *call = &exchange->call;
    TRY(response_cache_send(&exchange->dispatcher->exact_answers, key, call->request.connection));
    call->reply.status = MHD_HTTP_OK;
    call->service->metrics.lookups[TUNER_MATCH_EXACT]++;
    record_reply(exchange);
    return true;
}

/* Once it is resumed, the event loop calls dispatch_request again, and may free the exchange. */
static void make_reply_and_resume(void *context) {
    exchange *exchange = context;
    exchange->ok = !exchange->dispatcher->abandoning || fail_stopping(&exchange->err);
    make_reply(exchange);
    MHD_resume_connection(exchange->call.request.connection);
}

static pool_kind pool_for(const route *route) {
    if (route->needs != NEEDS_STORE) {
        return POOL_LOOKUPS;
    }
    return route->access == ACCESS_WRITE ? POOL_WRITES : POOL_READS;
}

static enum MHD_Result respond(exchange *exchange) {
    connection_pause_clock(exchange->client);
    response_key key;
    bool has_key = !exchange->has_reply && make_cache_key(exchange, &key);
    if (has_key && send_cached_answer(exchange, &key)) {
        return MHD_YES;
    }

    call *call = &exchange->call;
    if (!exchange->has_reply && (!exchange->ok || exchange->route->needs == NEEDS_NOTHING)) {
        call->on_event_loop = true;
        make_reply(exchange);
        call->on_event_loop = false;
    }
    if (exchange->has_reply) {
        return send_reply(exchange, has_key ? &key : NULL);
    }

    exchange->task = (pool_task){.run = make_reply_and_resume, .context = exchange};
    MHD_suspend_connection(exchange->call.request.connection);
    if (!thread_pool_submit(&exchange->dispatcher->pools[pool_for(exchange->route)], &exchange->task)) {
        make_reply_and_resume(exchange);
    }
    return MHD_YES;
}

static enum MHD_Result begin(exchange *exchange) {
    dispatcher *dispatcher = exchange->dispatcher;
    const request *request = &exchange->call.request;
    exchange->started_at_s = clock_now_s();
    connection_restart_clock(exchange->client, exchange->started_at_s, 0);

    exchange->is_counted = !dispatcher->refusing;
    dispatcher->requests_under_way += exchange->is_counted;
    exchange->ok = exchange->is_counted ? admit(exchange, &exchange->err) : fail_stopping(&exchange->err);

    /* A reply at this point closes the connection, so it is only for a body that is better left unsent. */
    bool at_once = !exchange->ok &&
                   (declared_size(request) > MAX_DROPPED_BYTES || request_header(request, MHD_HTTP_HEADER_EXPECT));
    return at_once ? respond(exchange) : MHD_YES;
}

/* Called once for the headers, once for each piece of the body, and once more at its end. */
enum MHD_Result dispatch_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                                 const char *version, const char *data, size_t *size, void **state) {
    (void)version;
    dispatcher *dispatcher = context;
    exchange *exchange = *state;
    if (!exchange) {
        open_connection *client =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        *state = exchange = client ? calloc(1, sizeof *exchange) : NULL;
        if (!exchange) {
            return MHD_NO;
        }
        exchange->dispatcher = dispatcher;
        exchange->client = client;
        exchange->call.service = dispatcher->service;
        exchange->call.request.connection = connection;
        exchange->call.request.method = method;
        exchange->call.request.path = path;
        return begin(exchange);
    }
    if (*size == 0) {
        return respond(exchange);
    }

    connection_credit(exchange->client, *size);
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
    connection_restart_clock(exchange->client, clock_now_s(), 0);
    dispatcher->requests_under_way -= exchange->is_counted;
    free(exchange);
    *state = NULL;
}
