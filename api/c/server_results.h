/* A server's winners, kept up to date in the background, with a copy on disk for when it is down. */
#ifndef API_C_SERVER_RESULTS_H
#define API_C_SERVER_RESULTS_H

#include "api/client/application.h"
#include "db/import/export_file.h"

typedef struct server_results server_results;

/* It asks the server, and waits for $TUNER_TIMEOUT at most. It fails only where that refuses, and there is no copy. */
server_results *server_results_open(const server_address *address, error *err);
void server_results_close(server_results *results);

/* Asks now, and waits as opening does. */
void server_results_ask(server_results *results);

/* Fails, saying why, if the latest request did. */
bool server_results_check(const server_results *results, error *err);

/* Hands over the newest export, or gives NULL if none has come since the last. It never waits for the server. */
export_file *server_results_take(server_results *results);

#endif
