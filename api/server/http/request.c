#include "api/server/http/request.h"

#include <errno.h>
#include <inttypes.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "db/store/timestamp.h"

typedef struct {
    request *request;
    bool ok;
    error *err;
} collector;

bool request_add_parameter(request *request, const char *name, size_t name_size, const char *value, size_t value_size,
                           error *err) {
    if (name_size == 0 && value_size == 0) { /* As in "a=1&&b=2". */
        return true;
    }

    name = name ? name : "";
    value = value ? value : "";
    if (strlen(name) != name_size || strlen(value) != value_size) {
        error_set(err, ERROR_INVALID, "the parameter \"%s\" holds a NUL byte", name);
        return error_blame(err, name);
    }
    if (request->parameter_count == REQUEST_MAX_PARAMETERS) {
        return error_set(err, ERROR_INVALID, "a query has at most %d parameters", REQUEST_MAX_PARAMETERS);
    }
    request->parameters[request->parameter_count++] = (request_parameter){name, value};
    return true;
}

static enum MHD_Result collect(void *context, enum MHD_ValueKind kind, const char *name, size_t name_size,
                               const char *value, size_t value_size) {
    (void)kind;
    collector *collector = context;
    collector->ok = request_add_parameter(collector->request, name, name_size, value, value_size, collector->err);
    return collector->ok ? MHD_YES : MHD_NO;
}

bool request_read_parameters(request *request, error *err) {
    collector collector = {request, true, err};
    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, collect, &collector);
    return collector.ok;
}

static bool check_parameter(const request *request, const request_parameter *given, const char *const *known,
                            error *err) {
    size_t length = strlen(given->name);
    for (const char *const *name = known; *name; name++) {
        if (strncmp(*name, given->name, length) == 0 && strcspn(*name, "*") == length) {
            return (*name)[length] == '*' || request_value(request, given->name) == given->value ||
                   error_set(err, ERROR_INVALID, "%s is given twice", given->name);
        }
    }

    text names = {0};
    for (const char *const *name = known; *name; name++) {
        text_printf(&names, "%s%.*s", name == known ? "" : ", ", (int)strcspn(*name, "*"), *name);
    }
    error_set(err, ERROR_INVALID, "there is no parameter \"%s\"; this route takes %s", given->name,
              *known ? text_string(&names) : "none");
    text_free(&names);
    return false;
}

bool request_check_parameters(const request *request, const char *const *known, error *err) {
    for (size_t i = 0; i < request->parameter_count; i++) {
        if (!check_parameter(request, &request->parameters[i], known, err)) {
            return error_blame(err, request->parameters[i].name);
        }
    }
    return true;
}

size_t request_values(const request *request, const char *name, const char *values[REQUEST_MAX_PARAMETERS]) {
    size_t count = 0;
    for (size_t i = 0; i < request->parameter_count; i++) {
        if (string_equal(request->parameters[i].name, name)) {
            values[count++] = request->parameters[i].value;
        }
    }
    return count;
}

const char *request_value(const request *request, const char *name) {
    const char *values[REQUEST_MAX_PARAMETERS];
    return request_values(request, name, values) > 0 ? values[0] : NULL;
}

const char *request_header(const request *request, const char *name) {
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

bool request_integer(const request *request, const char *name, int64_t min, int64_t max, int64_t *result, error *err) {
    const char *typed = request_value(request, name);
    if (!typed) {
        return true;
    }

    char *end = NULL;
    errno = 0;
    *result = strtoll(typed, &end, 10);
    if (end == typed || *end || errno || *result < min || *result > max) {
        error_set(err, ERROR_INVALID, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"", name,
                  min, max, typed);
        return error_blame(err, name);
    }
    return true;
}

bool request_choice(const request *request, const char *name, const char *const *choices, size_t count, int *result,
                    error *err) {
    const char *typed = request_value(request, name);
    int found = typed ? string_index(typed, choices, count) : *result;
    if (!typed || found >= 0) {
        *result = found;
        return true;
    }

    text names = {0};
    for (size_t i = 0; i < count; i++) {
        text_printf(&names, "%s%s", i > 0 ? ", " : "", choices[i]);
    }
    error_set(err, ERROR_INVALID, "%s cannot be \"%s\"; it is one of %s", name, typed, text_string(&names));
    text_free(&names);
    return error_blame(err, name);
}

bool request_truth(const request *request, const char *name, bool *result, error *err) {
    static const char *const truths[] = {"false", "true"};
    int truth = *result;
    TRY(request_choice(request, name, truths, COUNT_OF(truths), &truth, err));
    *result = truth;
    return true;
}

bool request_moment(const request *request, const char *name, int64_t *result, error *err) {
    const char *typed = request_value(request, name);
    if (typed && !timestamp_parse(typed, result)) {
        error_set(err, ERROR_INVALID, "%s must be a time with its zone, such as 2026-01-31T23:59:59Z, not \"%s\"", name,
                  typed);
        return error_blame(err, name);
    }
    return true;
}

static bool nests_within(json_t *node, int depth) {
    bool within = depth > 0 || !(json_is_array(node) || json_is_object(node));
    for (size_t i = 0; within && i < json_array_size(node); i++) {
        within = nests_within(json_array_get(node, i), depth - 1);
    }
    for (void *member = json_object_iter(node); within && member; member = json_object_iter_next(node, member)) {
        within = nests_within(json_object_iter_value(member), depth - 1);
    }
    return within;
}

json_t *request_json(const request *request, error *err) {
    TRY_OR(text_check(&request->body, err), return NULL);
    json_error_t why;
    json_t *body = json_loadb(text_string(&request->body), request->body.length, JSON_REJECT_DUPLICATES, &why);
    if (body && nests_within(body, REQUEST_MAX_JSON_DEPTH)) {
        return body;
    }

    if (body || json_error_code(&why) == json_error_stack_overflow) {
        error_set(err, ERROR_LIMIT, "the body is nested more than %d deep, which is the limit", REQUEST_MAX_JSON_DEPTH);
    } else {
        error_set(err, ERROR_INVALID, "the body is not a JSON object: line %d: %s", why.line, why.text);
    }
    json_decref(body);
    return NULL;
}
