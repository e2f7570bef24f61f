/* pin, unpin and rollback. */
#include <stdio.h>

#include "api/winners/pins.h"
#include "kernels/model/assignments.h"
#include "tuner/cli/members.h"
#include "tuner/cli/winner_options.h"

static bool print_winner(const json_t *winner, error *err) {
    text line = {0};
    assignments_format(json_object_get(winner, "config"), &line);
    if (number_at(winner, "time_us") > 0) {
        text_printf(&line, " (%.2f us)", number_at(winner, "time_us"));
    }
    text_printf(&line, " is the winner on the %s, %s\n", string_at(winner, "gpu"),
                json_is_true(json_object_get(winner, "pinned")) ? "pinned until `tuner unpin`"
                                                                : "until something faster is found");
    bool ok = text_write(&line, stdout, "the winner", err);
    text_free(&line);
    return ok;
}

static json_t *apply(const winner_options *options, const void *context, error *err) {
    const pin_change *change = context;
    if (options->server.url) {
        return client_change_pin(&options->server, options->family_name, &options->selector, *change, err);
    }
    store *store = stored_open_to_write(options->arguments, err);
    family *family = store ? stored_family(store, argument_value(options->arguments, NULL), err) : NULL;
    json_t *winner = family ? pins_apply(store, family, &options->selector, *change, err) : NULL;
    family_free(family);
    store_close(store);
    return winner;
}

static bool run(const arguments *arguments, pin_change change, error *err) {
    json_t *winner = winner_options_ask(arguments, apply, &change, err);
    bool ok = winner && (argument_given(arguments, "json") ? command_print_json(json_incref(winner), err)
                                                           : print_winner(winner, err));
    json_decref(winner);
    return ok;
}

static bool run_pin(const arguments *arguments, error *err) {
    return run(arguments, (pin_change){PIN_SET, argument_value(arguments, "config")}, err);
}

static bool run_unpin(const arguments *arguments, error *err) {
    return run(arguments, (pin_change){.action = PIN_CLEAR}, err);
}

static bool run_rollback(const arguments *arguments, error *err) {
    return run(arguments, (pin_change){.action = PIN_ROLL_BACK}, err);
}

/* Only pin takes the first. */
static const option options[] = {
    {.name = "config", .value = "C", .help = "one that has passed at this shape (default: the winner)"},
    {.name = "shape", .value = "S", .help = "such as batch=640,n=512"},
    OPTIONS_WINNER,
    {0},
};

const command pin_command = {"pin",   "FAMILY", 1, 1, "Keep a configuration as the winner, whatever is found",
                             options, run_pin};
const command unpin_command = {"unpin",     "FAMILY", 1, 1, "Let a pinned winner be replaced again",
                               options + 1, run_unpin};
const command rollback_command = {"rollback",  "FAMILY",    1, 1, "Go back to the winner before this one, and pin it",
                                  options + 1, run_rollback};
