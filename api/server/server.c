#include "api/server/server.h"

#include <gnutls/gnutls.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "api/server/dispatch.h"
#include "base/clock.h"

enum {
    SPARE_CONNECTIONS = 64, /* Beyond the limit, this many are told why they are refused; the rest are just closed. */
    STOP_WAIT_S = 10,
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

/* A connection is a socket, and may have a temporary file. Without room for them, clients would wait unanswered. */
static bool allow_open_files(int max_connections, error *err) {
    rlim_t needed = 2 * (rlim_t)max_connections + SPARE_CONNECTIONS + OTHER_FILES;
    struct rlimit allowed = {0};
    getrlimit(RLIMIT_NOFILE, &allowed);
    return allowed.rlim_cur >= needed || setrlimit(RLIMIT_NOFILE, &(struct rlimit){needed, allowed.rlim_max}) == 0 ||
           error_set(err, ERROR_LIMIT,
                     "%d connections need %lu open files, but %lu are allowed; lower --max-connections, or raise "
                     "`ulimit -Hn`",
                     max_connections, needed, allowed.rlim_max);
}

static bool start_daemon(server *server, error *err) {
    const server_options *options = server->dispatcher.options;
    struct MHD_OptionItem secure[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)options->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, (void *)options->private_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    struct MHD_OptionItem plain[] = {{MHD_OPTION_END, 0, NULL}};
    unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC |
                     (options->certificate ? MHD_USE_TLS : 0);

    /* clang-format off */
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, dispatch_request, &server->dispatcher,
        MHD_OPTION_LISTEN_SOCKET, server->listener,
        MHD_OPTION_NOTIFY_COMPLETED, dispatch_completed, &server->dispatcher,
        MHD_OPTION_NOTIFY_CONNECTION, dispatch_connection, &server->dispatcher,
        MHD_OPTION_UNESCAPE_CALLBACK, dispatch_unescape, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)(options->max_connections + SPARE_CONNECTIONS),
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)options->idle_timeout_s,
        MHD_OPTION_ARRAY, options->certificate ? secure : plain,
        MHD_OPTION_END);
    /* clang-format on */
    return server->daemon || error_set(err, ERROR_SYSTEM, "libmicrohttpd could not start");
}

/* The port comes before the database, so that a server which cannot listen creates nothing. */
static bool start(server *server, const server_options *options, error *err) {
    address address = options->address;
    if (!allow_open_files(options->max_connections, err) ||
        (options->certificate && !check_credentials(options, err))) {
        return false;
    }
    server->listener = listener_open(&address, err);
    if (server->listener < 0) {
        return false;
    }
    snprintf(server->url, sizeof server->url, "%s://%s", options->certificate ? "https" : "http",
             address_format((struct sockaddr *)&address.storage).text);

    server->dispatcher.service = service_start(options->database_path, &options->host, err);
    if (!server->dispatcher.service) {
        return false;
    }
    dispatch_prepare(&server->dispatcher);
    return start_daemon(server, err);
}

server *server_start(const server_options *options, error *err) {
    server *server = malloc(sizeof *server);
    if (!server) {
        error_out_of_memory(err);
        return NULL;
    }
    *server = (struct server){.dispatcher = {.options = options}, .listener = -1};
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
    if (server->daemon) {
        MHD_quiesce_daemon(server->daemon);
        double deadline_s = clock_now_s() + STOP_WAIT_S;
        while (server->dispatcher.requests_under_way > 0 && clock_now_s() < deadline_s) {
            usleep(1000);
        }
        MHD_stop_daemon(server->daemon);
    }
    if (server->listener >= 0) {
        close(server->listener);
    }
    service_stop(server->dispatcher.service);
    free(server);
}
