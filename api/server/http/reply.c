#include "api/server/http/reply.h"

#include <fcntl.h>
#include <microhttpd.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/files.h"
#include "base/json_text.h"

enum {
    MAX_BODY_IN_MEMORY = 32 << 10
};

void reply_add_header(reply *reply, const char *name, const char *format, ...) {
    if (reply->header_count == REPLY_MAX_HEADERS) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    reply->headers[reply->header_count].name = name;
    vsnprintf(reply->headers[reply->header_count++].value, sizeof reply->headers[0].value, format, arguments);
    va_end(arguments);
}

bool reply_json(reply *reply, json_t *node, error *err) {
    if (!node) {
        return false;
    }
    text_take_json(&reply->body, node);
    text_append(&reply->body, "\n");
    return text_check(&reply->body, err);
}

static bool move_body_to_file(reply *reply, error *err) {
    TRY(reply->file || (reply->file = file_open_temporary(err)));
    TRY(text_write(&reply->body, reply->file, "the reply", err));
    text_truncate(&reply->body, 0);
    return true;
}

bool reply_spill(reply *reply, error *err) {
    return reply->body.length <= MAX_BODY_IN_MEMORY || move_body_to_file(reply, err);
}

bool reply_finish(reply *reply, error *err) {
    TRY(reply_spill(reply, err));
    if (!reply->file) {
        reply->size = reply->constant ? reply->size : reply->body.length;
        reply->content = digest_of(reply->constant ? reply->constant : text_string(&reply->body), reply->size);
        return text_check(&reply->body, err);
    }

    TRY(move_body_to_file(reply, err));
    text_free(&reply->body);
    if (fseek(reply->file, 0, SEEK_SET) != 0 || !digest_of_stream(reply->file, &reply->content)) {
        return error_set_errno(err, "cannot write the reply");
    }
    reply->size = file_size(fileno(reply->file));
    return true;
}

static unsigned status_of(error_code code) {
    switch (code) {
    case ERROR_INVALID:
    case ERROR_USAGE:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_NOT_FOUND:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_LIMIT:
        return MHD_HTTP_CONTENT_TOO_LARGE;
    case ERROR_UNAVAILABLE:
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

unsigned problem_append_json(const error *err, unsigned status, text *out) {
    status = status >= MHD_HTTP_BAD_REQUEST ? status : status_of(err->code);
    text_printf(out, "{\"type\":\"about:blank\",\"title\":\"%s\",\"status\":%u,\"detail\":",
                MHD_get_reason_phrase_for(status), status);
    text_append_json_string(out, err->message);
    if (err->field[0]) {
        text_append(out, ",\"field\":");
        text_append_json_string(out, err->field);
    }
    text_append(out, "}");
    return status;
}

void reply_problem(reply *reply, const error *err) {
    reply_free(reply);
    reply->media_type = "application/problem+json";
    reply->status = problem_append_json(err, reply->status, &reply->body);
    text_append(&reply->body, "\n");
    reply->size = reply->body.length;
    if (reply->status == MHD_HTTP_SERVICE_UNAVAILABLE) {
        reply_add_header(reply, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    }
}

/* The response takes over the body or the file. */
static struct MHD_Response *create_response(reply *reply) {
    if (reply->constant) {
        return MHD_create_response_from_buffer(reply->size, (void *)reply->constant, MHD_RESPMEM_PERSISTENT);
    }
    if (!reply->file) {
        struct MHD_Response *response =
            reply->body.failed
                ? NULL
                : MHD_create_response_from_buffer(reply->body.length, reply->body.data, MHD_RESPMEM_MUST_FREE);
        reply->body.data = response ? NULL : reply->body.data;
        return response;
    }

    int descriptor = fcntl(fileno(reply->file), F_DUPFD_CLOEXEC, 0);
    reply_free(reply);
    struct MHD_Response *response = descriptor >= 0 ? MHD_create_response_from_fd64(reply->size, descriptor) : NULL;
    if (descriptor >= 0 && !response) {
        close(descriptor);
    }
    return response;
}

static bool add_header(struct MHD_Response *response, const char *name, const char *value) {
    return MHD_add_response_header(response, name, value) == MHD_YES;
}

static bool add_validator(reply *reply, const request *request, struct MHD_Response *response) {
    const digest *content = &reply->content;
    char tag[sizeof content->hex + 2] = "\"";
    memcpy(tag + 1, content->hex, sizeof content->hex - 1);
    tag[sizeof content->hex] = '"';

    const char *held = request_header(request, MHD_HTTP_HEADER_IF_NONE_MATCH);
    if (held && (strstr(held, tag) || string_equal(held, "*"))) {
        reply->status = MHD_HTTP_NOT_MODIFIED;
    }
    return add_header(response, MHD_HTTP_HEADER_ETAG, tag);
}

static bool add_headers(reply *reply, const request *request, struct MHD_Response *response) {
    bool has_validator = reply->status == MHD_HTTP_OK && !string_equal(request->method, MHD_HTTP_METHOD_POST);
    TRY(!has_validator || add_validator(reply, request, response));
    TRY(add_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->media_type ? reply->media_type : "application/json"));
    TRY(add_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff"));
    for (size_t i = 0; i < reply->header_count; i++) {
        TRY(add_header(response, reply->headers[i].name, reply->headers[i].value));
    }
    return true;
}

struct MHD_Response *reply_send(reply *reply, const request *request) {
    struct MHD_Response *response = create_response(reply);
    TRY_OR(response, return NULL);

    reply->status = reply->status ? reply->status : MHD_HTTP_OK;
    if (add_headers(reply, request, response) &&
        MHD_queue_response(request->connection, reply->status, response) == MHD_YES) {
        return response;
    }
    MHD_destroy_response(response);
    return NULL;
}

void reply_free(reply *reply) {
    text_free(&reply->body);
    if (reply->file) {
        fclose(reply->file);
        reply->file = NULL;
    }
}
