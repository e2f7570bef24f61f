/*
 * Talks to `tuner serve`. A server's refusal comes back as its own message. A call that finds the server busy, down or
 * cut off tries again, as retry.h says. ERROR_UNAVAILABLE means that this did not help, but trying later may.
 */
#ifndef API_CLIENT_CLIENT_H
#define API_CLIENT_CLIENT_H

#include <stdatomic.h>

#include "api/client/url.h"
#include "api/export/export.h"
#include "api/winners/pins.h"
#include "db/import/import.h"
#include "db/lookup/answer.h"
#include "db/store/misses.h"

typedef struct {
    const char *url;
    const char *token;   /* May be NULL. */
    const char *ca_file; /* NULL for the system's authorities. */
    long silence_s;      /* How long it may say nothing; 0 for five minutes. */
    bool never_retries;  /* For a caller with a schedule of its own. */

    /* For a thread in the background. Either may be 0. */
    long time_limit_s;
    const atomic_bool *is_cancelled;
} remote;

/* The shape is sent as it was typed, since only the server knows the family. It may be NULL. */
bool client_best(const remote *remote, const char *family_name, const query *query, const char *shape,
                 text *answer_json, error *err);

bool client_export(const remote *remote, const export_request *request, FILE *out, error *err);

/* Adds to a list the misses of the GPU models of this whole name. */
bool client_misses(const remote *remote, const char *gpu_name, miss_list *result, error *err);

/* These give what listings_history, reports_list, explain_winner and pins_apply give on the server. */
json_t *client_history(const remote *remote, const char *family_name, const winner_selector *selector, int64_t limit,
                       error *err);
json_t *client_reports(const remote *remote, int64_t limit, error *err);
json_t *client_explain(const remote *remote, const char *family_name, const winner_selector *selector, error *err);
json_t *client_change_pin(const remote *remote, const char *family_name, const winner_selector *selector,
                          pin_change change, error *err);

/* What revisions_list gives, after making `chosen` current unless that is NULL. */
json_t *client_revisions(const remote *remote, const char *family_name, const char *chosen, error *err);

/* Sends an export, from the start of a regular file. It adds to the summary. */
bool client_upload(const remote *remote, FILE *in, import_summary *summary, error *err);

/* Whether the server would take an upload: it is sent an empty one. */
bool client_check_upload(const remote *remote, error *err);

/* Exports from the store, and uploads that. */
bool client_push(const remote *remote, const export_request *request, store *store, import_summary *summary,
                 error *err);

#endif
