/* What goes back to a client. Start from {0}, which is 200 with JSON. */
#ifndef API_SERVER_HTTP_REPLY_H
#define API_SERVER_HTTP_REPLY_H

#include "api/server/http/request.h"
#include "base/digest.h"

enum {
    REPLY_MAX_HEADERS = 4
};

typedef struct {
    unsigned status;
    const char *media_type;
    text body;
    FILE *file;           /* Holds what comes before `body`, for what may be large. */
    const char *constant; /* In place of both: `size` bytes that are never freed. */
    uint64_t size;
    digest content;

    struct {
        const char *name;
        char value[256];
    } headers[REPLY_MAX_HEADERS];
    size_t header_count;
} reply;

void reply_add_header(reply *reply, const char *name, const char *format, ...) PRINTF_LIKE(3);

/* Releases the node. NULL passes on the error of the call that gave it. */
bool reply_json(reply *reply, json_t *node, error *err);

/* Moves the body to the end of the file, once it is large. */
bool reply_spill(reply *reply, error *err);

/* Sets `size` and `content`. That reads the whole file, so it is for the thread that wrote it. */
bool reply_finish(reply *reply, error *err);

/* Sets an error and the status that goes with it, and is false. */
#define reply_refuse(reply, http_status, err, ...)                                                                     \
    ((reply)->status = (http_status), error_set(err, ERROR_INVALID, __VA_ARGS__))

/* An error as RFC 9457 describes it. A status of 0 is taken from its code. Returns the status. */
unsigned problem_append_json(const error *err, unsigned status, text *out);

/* Replaces the body with the error, and finishes the reply. */
void reply_problem(reply *reply, const error *err);

/*
 * A successful GET gets an ETag, and becomes 304 if the client holds it. The caller destroys the response that was
 * queued. NULL when the connection must close.
 */
struct MHD_Response *reply_send(reply *reply, const request *request);

void reply_free(reply *reply);

#endif
