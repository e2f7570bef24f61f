/* Takes each request from its headers to its reply: libmicrohttpd's callbacks, for server.c. */
#ifndef API_SERVER_DISPATCH_H
#define API_SERVER_DISPATCH_H

#include <microhttpd.h>

#include "api/server/server.h"

/* The context of every callback. */
typedef struct {
    const server_options *options;
    service *service;
    atomic_int requests_under_way;
} dispatcher;

/* Call before the first request. */
void dispatch_prepare(dispatcher *dispatcher);

enum MHD_Result dispatch_request(void *context, struct MHD_Connection *connection, const char *path, const char *method,
                                 const char *version, const char *data, size_t *size, void **state);
void dispatch_completed(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason);
void dispatch_connection(void *context, struct MHD_Connection *connection, void **mark,
                         enum MHD_ConnectionNotificationCode event);
size_t dispatch_unescape(void *context, struct MHD_Connection *connection, char *part);

#endif
