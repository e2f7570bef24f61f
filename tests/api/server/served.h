/* The real server, on a free port of loopback, and requests to it. */
#ifndef TESTS_API_SERVER_SERVED_H
#define TESTS_API_SERVER_SERVED_H

#include "tests/support/process.h"

#define TOKEN "correct-horse-battery"
#define AUTHORIZED "Authorization: Bearer " TOKEN

typedef struct {
    process process;
    const char *url;
} served;

/* Takes further options of `tuner serve`, or NULL. */
#define serve(...) served_await(start_tuner("serve", "--listen=127.0.0.1:0", __VA_ARGS__))
served served_await(process process);

/* An option that gives the server, or a client, TOKEN. */
const char *token_option(const char *folder);

/* Sends SIGTERM, asserts a clean exit, and gives standard error. */
const char *served_stop(served server);

typedef struct {
    const char *method; /* By default GET, or POST when there is a body. */
    const char *body;
    const char *headers[3];
} http_options;

typedef struct {
    long status;
    const char *headers;
    const char *raw;
    const char *body; /* With ` for ". */
} response;

#define http(server, path, ...) http_send(server, path, (http_options){__VA_ARGS__})
#define http_get(server, path) http_send(server, path, (http_options){0})
response http_send(served server, const char *path, http_options options);

/* Asserts the status, and gives the body. */
#define assert_status(response, status) check_status(response, status, __FILE__, __LINE__)
const char *check_status(response response, long status, const char *file, int line);

/* Asks again, for a minute at most, until the body holds `part`. */
const char *http_await(served server, const char *path, const char *part);

/* The same, until the status is this one. */
void http_await_status(served server, const char *path, long status);

const char *url_escape(const char *string);

/* A bare connection. */
int served_connect(served server);
void send_text(int connection, const char *bytes);

/* The first piece of the reply; empty when the server has closed the connection. */
const char *receive_text(int connection);

#endif
