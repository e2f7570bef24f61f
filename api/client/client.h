/*
 * Talks to `tuner serve`. A server's refusal comes back as its own message. ERROR_UNAVAILABLE means that it could not
 * be reached or is busy, and that trying again may help; every call here is safe to repeat.
 */
#ifndef API_CLIENT_CLIENT_H
#define API_CLIENT_CLIENT_H

#include "api/export/export.h"
#include "db/import/import.h"
#include "db/lookup/answer.h"
#include "db/store/misses.h"

typedef struct {
    const char *url;
    const char *token;   /* May be NULL. */
    const char *ca_file; /* NULL for the system's authorities. */
    long silence_s;      /* How long it may say nothing; 0 for five minutes. */
} remote;

/* The shape is sent as it was typed, since only the server knows the family. It may be NULL. */
bool client_best(const remote *remote, const char *family_name, const query *query, const char *shape,
                 text *answer_json, error *err);

bool client_export(const remote *remote, const export_request *request, FILE *out, error *err);

/* Adds the server's most frequent misses to a list. */
bool client_misses(const remote *remote, miss_list *result, error *err);

/* Sends an export, from the start of a regular file. It adds to the summary. */
bool client_upload(const remote *remote, FILE *in, import_summary *summary, error *err);

/* Whether the server would take an upload: it is sent an empty one. */
bool client_check_upload(const remote *remote, error *err);

/* Exports from the store, and uploads that. */
bool client_push(const remote *remote, const export_request *request, store *store, import_summary *summary,
                 error *err);

#endif
