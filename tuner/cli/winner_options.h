/* The options of the commands that are about one stored winner, in a database or on a server. */
#ifndef TUNER_CLI_WINNER_OPTIONS_H
#define TUNER_CLI_WINNER_OPTIONS_H

#include "api/winners/selector.h"
#include "tuner/cli/remote.h"
#include "tuner/cli/stored.h"

/* clang-format off */
#define OPTIONS_WINNER \
    OPTIONS_STORED_GPU, \
    {.name = "interconnect", .value = "LINK", .help = "of several ranks: nvlink, pcie, host or unknown"}, \
    {.name = "warm", .help = "the winner for a warm L2"}, \
    OPTION_DB, \
    OPTIONS_REMOTE("use this server, not a database"), \
    OPTION_JSON
/* clang-format on */

/* It must not move. */
typedef struct {
    const arguments *arguments;
    winner_selector selector;
    remote server; /* Its URL is NULL without --server. */
    token token;
    char family_name[FAMILY_MAX_NAME + 1]; /* With --server. */
} winner_options;

bool winner_options_read(const arguments *arguments, winner_options *result, error *err);

/* Calls `ask`. If that needs to be told which GPU, and this machine has one, it is called again with that one. */
typedef json_t *winner_request(const winner_options *options, const void *context, error *err);
json_t *winner_options_ask(const arguments *arguments, winner_request *ask, const void *context, error *err);

#endif
