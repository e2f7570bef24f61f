/* A subcommand: its options as rows of a table, and the function that runs it. main.c lists them all. */
#ifndef TUNER_CLI_COMMAND_H
#define TUNER_CLI_COMMAND_H

#include <jansson.h>
#include <stdint.h>

#include "base/error.h"

typedef struct {
    const char *name;  /* "shape" for --shape. A NULL name ends a table. */
    const char *value; /* What help calls its value, or NULL for a flag. */
    const char *help;
    char letter; /* 'o' for -o, or 0. */
    bool repeats;
} option;

/* clang-format off */
#define OPTION_DB {.name = "db", .value = "FILE", .help = "the database (default: $TUNER_DB, else the XDG data folder)"}
#define OPTION_JSON {.name = "json", .help = "print one JSON document"}
/* clang-format on */

/* A command line that matched a command's table. */
typedef struct arguments arguments;

typedef struct {
    const char *name;
    const char *operands; /* For help: "FAMILY", "FILE...". */
    size_t min_operands;
    size_t max_operands;
    const char *summary;
    const option *options;

    /* main prints the error, and exits with 2 for ERROR_USAGE and 1 for any other. */
    bool (*run)(const arguments *arguments, error *err);
} command;

/* Parses the words after the command's name, and runs it or prints its help. */
bool command_run(const command *command, int word_count, char **words, error *err);

/* Operands are found under the name NULL. Asking past the last value gives NULL. */
size_t argument_count(const arguments *arguments, const char *name);
const char *argument_at(const arguments *arguments, const char *name, size_t index);
const char *argument_value(const arguments *arguments, const char *name);
bool argument_given(const arguments *arguments, const char *name);

/* These leave *result alone when the option is absent. A duration is 90, 90s, 500ms, 5m, 2h or 1h30m. */
bool argument_integer(const arguments *arguments, const char *name, int64_t min, int64_t max, int64_t *result,
                      error *err);
bool argument_duration(const arguments *arguments, const char *name, double *result_s, error *err);

/* Prints a command's --json answer, and releases it. NULL, from a failed json_pack, is an error. */
bool command_print_json(json_t *answer, error *err);

#endif
