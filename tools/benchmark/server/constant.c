/*
 * constant ADDRESS BODY: libmicrohttpd, set up as tuner serve sets it up, with a handler that returns fixed bytes. It
 * shows tools/bench-server how much of a request's cost is the library's.
 */
#include <microhttpd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "api/server/http/listener.h"
#include "api/server/http/request.h"

/* A reply to the first call, which brings the headers, would close the connection. */
static enum MHD_Result answer(void *response, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version, const char *data, size_t *size, void **state) {
    (void)path, (void)method, (void)version, (void)data;
    if (!*state || *size > 0) {
        *state = response;
        *size = 0;
        return MHD_YES;
    }
    return MHD_queue_response(connection, MHD_HTTP_OK, response);
}

int main(int argc, char **argv) {
    address address;
    error err = {.message = "usage: constant ADDRESS BODY"};
    int listener = argc == 3 && address_parse(argv[1], &address, &err) ? listener_open(&address, &err) : -1;
    if (listener < 0) {
        fprintf(stderr, "%s\n", err.message);
        return 1;
    }

    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(argv[2]), argv[2], MHD_RESPMEM_PERSISTENT);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "application/json");
    if (!MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                          answer, response, MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, 8192U,
                          MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_MAX_HEAD_BYTES, MHD_OPTION_END)) {
        fputs("libmicrohttpd could not start\n", stderr);
        return 1;
    }
    return pause();
}
