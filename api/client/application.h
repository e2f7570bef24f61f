/* What an application asks of a server: its winners, and to note the shapes that had none. Nothing is tried twice. */
#ifndef API_CLIENT_APPLICATION_H
#define API_CLIENT_APPLICATION_H

#include <jansson.h>
#include <limits.h>
#include <stdatomic.h>

#include "api/client/token.h"
#include "api/client/url.h"
#include "base/digest.h"

/* It holds its strings, so that a copy can outlive the original. */
typedef struct {
    char url[1024]; /* With no slash at its end. */
    token token;
    char ca_file[PATH_MAX];
} server_address;

/* The token is $TUNER_TOKEN, and the certificates to trust $TUNER_CA_FILE. Call it before any thread uses the rest. */
bool server_address_read(const char *url, server_address *result, error *err);

/* Writes its JSON Lines export into `out`, a regular file, which stays empty if the export has the digest `held`. */
bool server_fetch_winners(const server_address *server, const digest *held, FILE *out, const atomic_bool *is_cancelled,
                          error *err);

/* `misses` is an array, as POST /v1/misses takes it. */
bool server_report_misses(const server_address *server, json_t *misses, const atomic_bool *is_cancelled, error *err);

#endif
