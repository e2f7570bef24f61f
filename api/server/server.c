#include "api/server/server.h"

#include <gnutls/gnutls.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/server/dispatch.h"

enum {
    MAX_EVENT_LOOPS = 8,
    OTHER_FILES = 128, /* Of the database and the jobs. */
};

struct server {
    dispatcher dispatcher;
    struct MHD_Daemon *daemon;
    int listener;
    char url[96];
};

static gnutls_datum_t datum_of(const char *string) {
    return (gnutls_datum_t){(unsigned char *)string, (unsigned)strlen(string)};
}

/* libmicrohttpd would refuse them too, but without saying why. */
static bool check_credentials(const server_options *options, error *err) {
    gnutls_certificate_credentials_t credentials = NULL;
    if (gnutls_certificate_allocate_credentials(&credentials) != 0) {
        return error_out_of_memory(err);
    }
    gnutls_datum_t certificate = datum_of(options->certificate);
    gnutls_datum_t key = datum_of(options->private_key);
    int status = gnutls_certificate_set_x509_key_mem(credentials, &certificate, &key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(credentials);
    return status >= 0 || error_set(err, ERROR_INVALID, "the certificate and its key, in PEM, cannot be used: %s",
                                    gnutls_strerror(status));
}

/* A connection is a socket, and may have a temporary file. Without room for them, requests would fail. */
static bool allow_open_files(int *max_connections, error *err) {
    struct rlimit allowed = {0};
    getrlimit(RLIMIT_NOFILE, &allowed);
    if (*max_connections == 0) {
        rlim_t room = allowed.rlim_max > OTHER_FILES ? (allowed.rlim_max - OTHER_FILES) / 2 : 0;
        *max_connections = (int)MAX(1, MIN(room, SERVER_DEFAULT_CONNECTIONS));
    }

    rlim_t needed = 2 * (rlim_t)*max_connections + OTHER_FILES;
    return allowed.rlim_cur >= needed || setrlimit(RLIMIT_NOFILE, &(struct rlimit){needed, allowed.rlim_max}) == 0 ||
           error_set(err, ERROR_LIMIT,
                     "%d connections need %lu open files, but %lu are allowed; lower --max-connections, or raise "
                     "`ulimit -Hn`",
                     *max_connections, needed, allowed.rlim_max);
}

/* Half of the processors. The rest are for the kernel's side of the traffic, the database and the jobs. */
static unsigned count_event_loops(int max_connections) {
    cpu_set_t usable;
    int processors = sched_getaffinity(0, sizeof usable, &usable) == 0 ? CPU_COUNT(&usable) : 2 * MAX_EVENT_LOOPS;
    return (unsigned)MAX(1, MIN(processors / 2, MIN(MAX_EVENT_LOOPS, max_connections)));
}

/* At the limit, libmicrohttpd leaves new clients waiting in the listener's queue, until the dispatcher makes room. */
static bool start_daemon(server *server, error *err) {
    const server_options *options = server->dispatcher.options;
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->private_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    struct MHD_OptionItem plain[] = {{MHD_OPTION_END, 0, NULL}};
    int max_connections = server->dispatcher.connections.limit;
    unsigned flags = MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_TURBO | MHD_ALLOW_SUSPEND_RESUME |
                     (options->certificate ? MHD_USE_TLS : 0);

    /* clang-format off */
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, dispatch_request, &server->dispatcher,
        MHD_OPTION_LISTEN_SOCKET, server->listener,
        MHD_OPTION_NOTIFY_COMPLETED, dispatch_completed, &server->dispatcher,
        MHD_OPTION_NOTIFY_CONNECTION, dispatch_connection, &server->dispatcher,
        MHD_OPTION_UNESCAPE_CALLBACK, dispatch_unescape, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)max_connections,
        MHD_OPTION_THREAD_POOL_SIZE, count_event_loops(max_connections),
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_MAX_HEAD_BYTES,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)options->idle_timeout_s,
        MHD_OPTION_ARRAY, options->certificate ? secure : plain,
        MHD_OPTION_END);
    /* clang-format on */
    server->listener = -1; /* libmicrohttpd closes it. */
    return server->daemon || error_set(err, ERROR_SYSTEM, "libmicrohttpd could not start");
}

/* The port comes before the database, so that a server which cannot listen creates nothing. */
static bool start(server *server, const server_options *options, error *err) {
    address address = options->address;
    int max_connections = options->max_connections;
    TRY(allow_open_files(&max_connections, err));
    TRY(!options->certificate || check_credentials(options, err));
    server->listener = listener_open(&address, err);
    TRY(server->listener >= 0);
    snprintf(server->url, sizeof server->url, "%s://%s", options->certificate ? "https" : "http",
             address_format((struct sockaddr *)&address.storage).text);

    server->dispatcher.service = service_start(options->database_path, &options->host, err);
    TRY(server->dispatcher.service);
    TRY(dispatcher_start(&server->dispatcher, max_connections, err));
    return start_daemon(server, err);
}

server *server_start(const server_options *options, error *err) {
    server *server = calloc(1, sizeof *server);
    TRY_OR(server || error_out_of_memory(err), return NULL);
    server->dispatcher.options = options;
    server->listener = -1;
    if (start(server, options, err)) {
        return server;
    }
    server_stop(server);
    return NULL;
}

const char *server_url(const server *server) {
    return server->url;
}

void server_stop(server *server) {
    if (!server) {
        return;
    }
    dispatcher_stop(&server->dispatcher);
    if (server->daemon) {
        MHD_stop_daemon(server->daemon);
    }
    if (server->listener >= 0) {
        close(server->listener);
    }
    response_cache_free(&server->dispatcher.exact_answers);
    service_stop(server->dispatcher.service);
    free(server);
}
