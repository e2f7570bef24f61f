/* One request to a server and its reply, through libcurl, for client.c. */
#ifndef API_TRANSFER_H
#define API_TRANSFER_H

#include <curl/curl.h>

#include "api/client.h"

typedef struct {
    const remote *remote;
    CURL *curl;
    text url;
    FILE *upload;    /* Makes it a POST. */
    FILE *out;       /* Takes a successful reply, if set. */
    text reply;      /* Takes any other. */
    error reception; /* Why the reply was cut short at this end. */
} transfer;

transfer transfer_begin(const remote *remote, const char *path);

/* Frees it, and passes `ok` on. */
bool transfer_end(transfer *transfer, bool ok);

/* These add to the URL. A parameter whose value is NULL is left out. */
void transfer_add_escaped(transfer *transfer, const char *string);
void transfer_add_parameter(transfer *transfer, const char *name, const char *value);

/* Any status but 200 is a failure. */
bool transfer_perform(transfer *transfer, error *err);

#endif
