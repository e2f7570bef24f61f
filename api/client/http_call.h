/* One request to a server and its reply, through libcurl, for client.c and application.c. */
#ifndef API_CLIENT_HTTP_CALL_H
#define API_CLIENT_HTTP_CALL_H

#include <curl/curl.h>

#include "api/client/client.h"

typedef struct {
    const remote *remote;
    CURL *curl;
    text url;
    FILE *upload; /* Either of these makes it a POST. */
    text json;
    bool must_not_repeat; /* It is tried again only where the server cannot have acted on it. */

    digest held;             /* Unless it is empty, a reply with this digest is not sent, and the call succeeds. */
    long max_download_bytes; /* Or 0. */

    FILE *download;    /* Takes a successful reply, if set. */
    text reply;        /* Takes any other. */
    error write_error; /* Why the reply was cut short at this end. */
} http_call;

bool http_check_url(const char *url, error *err);

http_call http_call_begin(const remote *remote, const char *path);

/* Frees it, and passes `ok` on. */
bool http_call_end(http_call *call, bool ok);

/* These add to the URL. A parameter whose value is NULL is left out. */
void http_call_add_escaped(http_call *call, const char *string);
void http_call_add_parameter(http_call *call, const char *name, const char *value);

/* Any status but 200 is a failure. It may be called again, with another URL. */
bool http_call_perform(http_call *call, error *err);

#endif
