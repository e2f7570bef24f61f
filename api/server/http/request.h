/* What a client asked, and the limits on it. */
#ifndef API_SERVER_HTTP_REQUEST_H
#define API_SERVER_HTTP_REQUEST_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

enum {
    REQUEST_MAX_HEAD_BYTES = 16 << 10, /* libmicrohttpd clears it for every request: twice this costs 9% more CPU. */
    REQUEST_MAX_PARAMETERS = 64,
    REQUEST_MAX_JSON_BYTES = 256 << 10,
    REQUEST_MAX_JSON_DEPTH = 8,
    REQUEST_MAX_UPLOAD_BYTES = 1 << 30,
};

typedef struct {
    const char *name;
    const char *value;
} request_parameter;

/* Strings are borrowed from the connection. */
typedef struct {
    struct MHD_Connection *connection;
    const char *method;
    const char *path;
    request_parameter parameters[REQUEST_MAX_PARAMETERS];
    size_t parameter_count;

    /* A small body is kept in memory, an upload in a temporary file. */
    text body;
    FILE *upload;
    uint64_t body_size;
} request;

/* Fills in the parameters from the query string. */
bool request_read_parameters(request *request, error *err);

/* Adds one of them, already decoded. A string of no bytes may be NULL. */
bool request_add_parameter(request *request, const char *name, size_t name_size, const char *value, size_t value_size,
                           error *err);

/* `known` ends with NULL. A name that ends in `*` may be repeated. */
bool request_check_parameters(const request *request, const char *const *known, error *err);

/* NULL when absent. */
const char *request_value(const request *request, const char *name);
const char *request_header(const request *request, const char *name);

/* Gives every value of a repeated parameter, and their count. */
size_t request_values(const request *request, const char *name, const char *values[REQUEST_MAX_PARAMETERS]);

/* These leave *result alone when the parameter is absent. */
bool request_integer(const request *request, const char *name, int64_t min, int64_t max, int64_t *result, error *err);
bool request_choice(const request *request, const char *name, const char *const *choices, size_t count, int *result,
                    error *err);
bool request_truth(const request *request, const char *name, bool *result, error *err);
bool request_moment(const request *request, const char *name, int64_t *result, error *err);

/* The body, as a new reference. */
json_t *request_json(const request *request, error *err);

#endif
