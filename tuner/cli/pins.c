/* pin, unpin and rollback. */
#include <stdio.h>

#include "db/store/history.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tuner/cli/members.h"
#include "tuner/cli/stored.h"

typedef struct {
    store *store;
    problem problem;
    l2_state l2;
} choice;

typedef bool change(const arguments *arguments, const choice *choice, error *err);

static bool print_winner(const arguments *arguments, const choice *choice, error *err) {
    const problem *problem = &choice->problem;
    winner now;
    if (!winners_get(choice->store, problem, choice->l2, &now, err)) {
        return false;
    }
    if (argument_given(arguments, "json")) {
        return command_print_json(json_pack("{ss ss so so so sb}", "family", problem->family->name, "gpu",
                                            problem->gpu.name, "shape", shape_to_json(problem->family, &problem->shape),
                                            "config", config_to_json(problem->family, &now.config), "time_us",
                                            positive_or_null(now.timing.time_us), "pinned", now.pinned),
                                  err);
    }

    text line = {0};
    config_format(problem->family, &now.config, &line);
    if (now.timing.time_us > 0) {
        text_printf(&line, " (%.2f us)", now.timing.time_us);
    }
    printf("%s is the winner on the %s, %s\n", text_string(&line), problem->gpu.name,
           now.pinned ? "pinned until `tuner unpin`" : "until something faster is found");
    text_free(&line);
    return true;
}

/* A database that does not exist is not made. */
static store *open_existing(const arguments *arguments, error *err) {
    store *store = store_open(argument_value(arguments, "db"), STORE_READ, err);
    bool exists = store && (store_exists(store) ||
                            error_set(err, ERROR_NOT_FOUND, "there is no database at %s", store_path(store)));
    store_close(store);
    return exists ? store_open(argument_value(arguments, "db"), STORE_WRITE, err) : NULL;
}

static bool apply(const arguments *arguments, change *change, error *err) {
    choice choice = {.store = open_existing(arguments, err),
                     .l2 = argument_given(arguments, "warm") ? L2_WARM : L2_COLD};
    family *family = choice.store ? stored_family(choice.store, argument_value(arguments, NULL), err) : NULL;
    choice.problem.family = family;

    bool ok = family && stored_shape(arguments, family, &choice.problem.shape, err) &&
              stored_gpu(arguments, choice.store, &choice.problem.gpu, err) &&
              (change(arguments, &choice, err) || shape_blame(family, &choice.problem.shape, err)) &&
              print_winner(arguments, &choice, err);
    family_free(family);
    store_close(choice.store);
    return ok;
}

static bool pin(const arguments *arguments, const choice *choice, error *err) {
    const char *typed = argument_value(arguments, "config");
    config wanted;
    return (!typed || config_parse(choice->problem.family, typed, &wanted, err)) &&
           history_pin(choice->store, &choice->problem, choice->l2, typed ? &wanted : NULL, err);
}

static bool unpin(const arguments *arguments, const choice *choice, error *err) {
    (void)arguments;
    return history_unpin(choice->store, &choice->problem, choice->l2, err);
}

static bool roll_back(const arguments *arguments, const choice *choice, error *err) {
    (void)arguments;
    return history_roll_back(choice->store, &choice->problem, choice->l2, err);
}

static bool run_pin(const arguments *arguments, error *err) {
    return apply(arguments, pin, err);
}

static bool run_unpin(const arguments *arguments, error *err) {
    return apply(arguments, unpin, err);
}

static bool run_rollback(const arguments *arguments, error *err) {
    return apply(arguments, roll_back, err);
}

/* Only pin takes the first. */
static const option options[] = {
    {.name = "config", .value = "C", .help = "one that has passed at this shape (default: the winner)"},
    {.name = "shape", .value = "S", .help = "such as batch=640,n=512"},
    OPTIONS_STORED_GPU,
    {.name = "warm", .help = "the winner for a warm L2"},
    OPTION_DB,
    OPTION_JSON,
    {0},
};

const command pin_command = {"pin",   "FAMILY", 1, 1, "Keep a configuration as the winner, whatever is found",
                             options, run_pin};
const command unpin_command = {"unpin",     "FAMILY", 1, 1, "Let a pinned winner be replaced again",
                               options + 1, run_unpin};
const command rollback_command = {"rollback",  "FAMILY",    1, 1, "Go back to the winner before this one, and pin it",
                                  options + 1, run_rollback};
