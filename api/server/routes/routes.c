#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "api/server/routes/handlers.h"
#include "api/server/service/database_file.h"
#include "base/chars.h"

#define TAKES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NOTHING ((const char *const[]){NULL})
#define PROBLEM "gpu", "sm_count", "shape", "l2"
#define PAGE "after", "limit"

/* clang-format off */
const route routes[] = {
    {"GET",  "/v1/best/{family}",      get_best,           ACCESS_READ,  NEEDS_NOTHING, NULL,        BODY_NONE},
    {"GET",  "/healthz",               get_health,         ACCESS_OPEN,  NEEDS_NOTHING, NULL,        BODY_NONE},
    {"POST", "/v1/best/{family}",      post_best,          ACCESS_READ,  NEEDS_THREAD,  NOTHING,     BODY_JSON},
    {"GET",  "/v1/families",           get_families,       ACCESS_READ,  NEEDS_THREAD,  TAKES(PAGE), BODY_NONE},
    {"GET",  "/v1/families/{family}",  get_family,         ACCESS_READ,  NEEDS_STORE,   NOTHING,     BODY_NONE},
    {"GET",  "/v1/gpus",               get_gpus,           ACCESS_READ,  NEEDS_STORE,   TAKES(PAGE), BODY_NONE},
    {"GET",  "/v1/winners/{family}",   get_winners,        ACCESS_READ,  NEEDS_STORE,
     TAKES(PROBLEM, "interconnect", PAGE), BODY_NONE},
    {"POST", "/v1/winners/{family}/pin",      post_pin,      ACCESS_WRITE, NEEDS_STORE, NOTHING,     BODY_JSON},
    {"POST", "/v1/winners/{family}/unpin",    post_unpin,    ACCESS_WRITE, NEEDS_STORE, NOTHING,     BODY_JSON},
    {"POST", "/v1/winners/{family}/rollback", post_rollback, ACCESS_WRITE, NEEDS_STORE, NOTHING,     BODY_JSON},
    {"GET",  "/v1/explain/{family}",   get_explanation,    ACCESS_READ,  NEEDS_STORE,
     TAKES(PROBLEM, "interconnect", "whole_name"), BODY_NONE},
    {"GET",  "/v1/revisions/{family}", get_revisions,      ACCESS_READ,  NEEDS_STORE,   TAKES(PAGE), BODY_NONE},
    {"POST", "/v1/revisions/{family}", post_revision,      ACCESS_WRITE, NEEDS_STORE,   NOTHING,     BODY_JSON},
    {"GET",  "/v1/trials/{family}",    get_trials,         ACCESS_READ,  NEEDS_STORE,
     TAKES(PROBLEM, "outcome", "since", PAGE), BODY_NONE},
    {"GET",  "/v1/history",            get_history,        ACCESS_READ,  NEEDS_STORE,
     TAKES("family", PROBLEM, "interconnect", "since", PAGE), BODY_NONE},
    {"GET",  "/v1/misses",             get_misses,         ACCESS_READ,  NEEDS_STORE,
     TAKES("family", "gpu", PAGE), BODY_NONE},
    {"POST", "/v1/misses",             post_misses,        ACCESS_READ,  NEEDS_THREAD,  NOTHING,     BODY_JSON},
    {"GET",  "/v1/reports",            get_reports,        ACCESS_READ,  NEEDS_STORE,   TAKES(PAGE), BODY_NONE},
    {"GET",  "/v1/reports/{id}",       get_report,         ACCESS_READ,  NEEDS_STORE,   NOTHING,     BODY_NONE},
    {"GET",  "/v1/export",             get_export,         ACCESS_READ,  NEEDS_STORE,
     TAKES("format", "family*", "gpu*", "l2", "trials", "since", "interconnect", "revision", "max_configs"),
     BODY_NONE},
    {"POST", "/v1/results",            post_results,       ACCESS_WRITE, NEEDS_STORE,   NOTHING,     BODY_UPLOAD},
    {"GET",  "/v1/jobs",               get_jobs,           ACCESS_READ,  NEEDS_STORE,   TAKES(PAGE), BODY_NONE},
    {"POST", "/v1/jobs",               post_job,           ACCESS_WRITE, NEEDS_STORE,   NOTHING,     BODY_JSON},
    {"GET",  "/v1/jobs/{id}",          get_job,            ACCESS_READ,  NEEDS_STORE,   NOTHING,     BODY_NONE},
    {"POST", "/v1/jobs/{id}/cancel",   post_job_cancel,    ACCESS_WRITE, NEEDS_STORE,   NOTHING,     BODY_NONE},
    {"GET",  "/metrics",               get_metrics,        ACCESS_READ,  NEEDS_STORE,   NULL,        BODY_NONE},
    {"GET",  "/openapi.json",          get_openapi,        ACCESS_OPEN,  NEEDS_NOTHING, NULL,        BODY_NONE},
    {"GET",  "/",                      get_dashboard,      ACCESS_OPEN,  NEEDS_NOTHING, NULL,        BODY_NONE},
    {"GET",  "/dashboard/{file}",      get_dashboard_file, ACCESS_OPEN,  NEEDS_NOTHING, NULL,        BODY_NONE},
};
/* clang-format on */

const size_t route_count = COUNT_OF(routes);
_Static_assert(COUNT_OF(routes) < METRICS_MAX_ROUTES, "the last row of the metrics is for requests with no route");

/* A placeholder stands for one segment that is not empty. */
static bool matches(const char *pattern, call *call) {
    const char *path = call->request.path;
    size_t prefix = strcspn(pattern, "{");
    if (strncmp(pattern, path, prefix) != 0) {
        return false;
    }
    if (!pattern[prefix]) {
        call->operand[0] = '\0';
        return !path[prefix];
    }

    size_t length = strcspn(path + prefix, "/");
    string_copy(call->operand, length < sizeof call->operand ? length + 1 : sizeof call->operand, path + prefix);
    return length > 0 && string_equal(path + prefix + length, strchr(pattern, '}') + 1);
}

const route *routes_find(call *call, error *err) {
    const char *method = string_equal(call->request.method, "HEAD") ? "GET" : call->request.method;
    bool can_get = false;
    bool can_post = false;
    for (const route *route = routes; route < routes + route_count; route++) {
        if (!matches(route->path, call)) {
            continue;
        }
        if (string_equal(route->method, method)) {
            return route;
        }
        can_get |= string_equal(route->method, "GET");
        can_post |= string_equal(route->method, "POST");
    }

    if (!can_get && !can_post) {
        error_set(err, ERROR_NOT_FOUND, "there is nothing at %s; /openapi.json lists the routes", call->request.path);
        return NULL;
    }
    const char *allowed = !can_post ? "GET, HEAD" : can_get ? "GET, HEAD, POST" : "POST";
    reply_add_header(&call->reply, MHD_HTTP_HEADER_ALLOW, "%s", allowed);
    reply_refuse(&call->reply, MHD_HTTP_METHOD_NOT_ALLOWED, err, "%s takes %s", call->request.path, allowed);
    return NULL;
}

/* A handler that needs only a thread may still open call->store by itself. */
static bool run_on_thread(const route *route, call *call, error *err) {
    const char *path = call->service->database_path.data;
    struct stat before = database_file_status(path);
    if (route->needs == NEEDS_STORE) {
        TRY(call->store = database_file_open(path, route->access == ACCESS_WRITE ? STORE_WRITE : STORE_READ, err));
    }

    bool ok = route->handle(call, err);
    if (!ok && call->store) {
        database_file_review_error(path, &before, err);
    }
    store_close(call->store);
    return ok;
}

bool route_run(const route *route, call *call, error *err) {
    TRY(!route->parameters || request_check_parameters(&call->request, route->parameters, err));
    return call->on_event_loop ? route->handle(call, err) : run_on_thread(route, call, err);
}

int64_t call_id(const call *call) {
    return string_is_digits(call->operand) ? strtoll(call->operand, NULL, 10) : 0;
}
