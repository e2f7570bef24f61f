/* A server's results in memory here, to be judged by sources that the server does not have. */
#ifndef TUNER_CLI_SERVER_COPY_H
#define TUNER_CLI_SERVER_COPY_H

#include "api/client/client.h"

/* The winners of these families, or with none of all. */
store *server_copy_open(const remote *remote, const char *const *names, size_t name_count, error *err);

/* Adds the family's history, which has the winners of code that is not current there. It is fetched only if needed. */
bool server_copy_complete(store *copy, const remote *remote, const family *sources, error *err);

#endif
