/* The HTTP server. Event loops hold the connections and answer lookups, so an idle client costs no thread. */
#ifndef API_SERVER_SERVER_H
#define API_SERVER_SERVER_H

#include "api/server/http/access.h"
#include "api/server/http/listener.h"
#include "api/server/service/service.h"

enum {
    SERVER_DEFAULT_CONNECTIONS = 8192,
    SERVER_DEFAULT_IDLE_S = 30
};

typedef struct {
    const char *database_path; /* NULL for the default. */
    address address;
    access_policy access;
    const char *certificate; /* Both in PEM, or both NULL for plain HTTP. */
    const char *private_key;
    int max_connections; /* 0 for the default, or as many as the limit on open files allows. */
    int idle_timeout_s;
    bool log_requests;
    job_host host;
} server_options;

typedef struct server server;

/* The options must outlive the server. */
server *server_start(const server_options *options, error *err);

/* "http://127.0.0.1:8080", with the port that was taken. */
const char *server_url(const server *server);

/* Takes no more requests, lets those under way finish, and puts running jobs back in the queue. */
void server_stop(server *server);

#endif
