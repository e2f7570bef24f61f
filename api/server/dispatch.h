/*
 * Takes each request from its headers to its reply: libmicrohttpd's callbacks, for server.c. They run on an event loop,
 * which must never wait. So only lookups and fixed files are answered there; the rest goes to a pool of threads.
 */
#ifndef API_SERVER_DISPATCH_H
#define API_SERVER_DISPATCH_H

#include <microhttpd.h>

#include "api/server/http/connections.h"
#include "api/server/http/response_cache.h"
#include "api/server/server.h"
#include "api/server/service/thread_pool.h"
#include "api/server/service/ticker.h"

/* Each has its own threads: writers that wait for the lock keep no reader out, and exports no batch of lookups. */
typedef enum {
    POOL_LOOKUPS,
    POOL_READS,
    POOL_WRITES,
    POOL_COUNT
} pool_kind;

/* The context of every callback. Set the first two, and zero the rest. */
typedef struct {
    const server_options *options;
    service *service;

    connection_set connections;
    response_cache exact_answers; /* Free it once libmicrohttpd has stopped. */
    ticker sweeper;
    thread_pool pools[POOL_COUNT];
    atomic_int requests_under_way;
    atomic_bool refusing;   /* New requests get 503. */
    atomic_bool abandoning; /* So do those that wait for a thread. */
} dispatcher;

/* Call before the first request. Stop it even on failure. */
bool dispatcher_start(dispatcher *dispatcher, int max_connections, error *err);

/* Lets the requests under way finish. Call it before libmicrohttpd stops. */
void dispatcher_stop(dispatcher *dispatcher);

enum MHD_Result dispatch_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                                 const char *version, const char *data, size_t *size, void **state);
void dispatch_completed(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason);
void dispatch_connection(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_ConnectionNotificationCode event);
size_t dispatch_unescape(void *context, struct MHD_Connection *connection, char *part);

#endif
