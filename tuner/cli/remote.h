/* The options of commands that can work through a server. */
#ifndef TUNER_CLI_REMOTE_H
#define TUNER_CLI_REMOTE_H

#include "api/client/client.h"
#include "api/client/token.h"
#include "tuner/cli/command.h"

/* clang-format off */
#define OPTION_TOKEN_FILE {.name = "token-file", .value = "FILE", \
     .help = "holds the server's token (default: $TUNER_TOKEN)"}
#define OPTIONS_REMOTE(purpose) \
    {.name = "server", .value = "URL", .help = (purpose)}, \
    OPTION_TOKEN_FILE, \
    {.name = "ca-file", .value = "FILE", .help = "the certificates to trust, for an https server"}
/* clang-format on */

/* result->url is NULL without --server. The remote borrows the token. */
bool remote_from_arguments(const arguments *arguments, token *token, remote *result, error *err);

/* For commands that use a server in place of a database: giving both is an error. */
bool remote_replaces_database(const arguments *arguments, error *err);

#endif
