/* The routes, as rows of one table in routes.c. openapi.json describes them, and a test holds the two together. */
#ifndef API_SERVER_ROUTES_ROUTES_H
#define API_SERVER_ROUTES_ROUTES_H

#include "api/server/http/access.h"
#include "api/server/service/service.h"

/* One request, on its way to a reply. */
typedef struct {
    service *service;
    request request;
    reply reply;
    char operand[128]; /* What stood in the path for the route's {placeholder}. */
    store *store;      /* Open while the handler runs, unless the route needs none. */
    bool has_token;    /* Set only for a route that needs the store. */

    /* It may be sent again until the snapshot changes. Any other answer is a miss, which must be counted each time. */
    bool is_exact_answer;

    /* On an event loop, a handler that finds that it must wait sets `needs_thread` and returns. It is called again. */
    bool on_event_loop;
    bool needs_thread;
} call;

/* The error of a handler that fails becomes the reply. */
typedef bool handler(call *call, error *err);

typedef enum {
    BODY_NONE,
    BODY_JSON,
    BODY_UPLOAD
} body_kind;

typedef enum {
    NEEDS_NOTHING, /* It never waits and takes microseconds, so it runs on the event loop. */
    NEEDS_THREAD,
    NEEDS_STORE, /* And a thread. */
} route_needs;

typedef struct {
    const char *method;
    const char *path;
    handler *handle;
    access_level access;
    route_needs needs;
    const char *const *parameters; /* See request_check_parameters. With NULL, the handler checks them. */
    body_kind body;
} route;

extern const route routes[];
extern const size_t route_count;

/* Fills in the call's operand. A path with no route is 404; one that takes other methods, 405. */
const route *routes_find(call *call, error *err);

/* The request's parameters must have been read. */
bool route_run(const route *route, call *call, error *err);

/* The {id} of a path. One that is no number is 0, which nothing has. */
int64_t call_id(const call *call);

#endif
