#include "tuner/cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/chars.h"
#include "base/quantity.h"

enum {
    MAX_OPTIONS = 32,
    OPERAND = 1,
    FIRST_LONG_OPTION = 256
};

typedef struct {
    const char *name;
    const char *value;
} argument;

struct arguments {
    ARRAY(argument) given;
    bool wants_help;
};

static void print_help(const command *command) {
    printf("usage: tuner %s%s%s [OPTION]...\n\n%s\n\n", command->name, command->operands ? " " : "",
           command->operands ? command->operands : "", command->summary);
    for (const option *row = command->options; row->name; row++) {
        char letter[] = {'-', row->letter, ',', ' ', '\0'};
        char spelling[64];
        snprintf(spelling, sizeof spelling, "%s--%s %s", row->letter ? letter : "", row->name,
                 row->value ? row->value : "");
        printf("  %-24s %s%s\n", spelling, row->help, row->repeats ? " (may be repeated)" : "");
    }
}

static const option *find_option(const command *command, int code) {
    for (const option *row = command->options; row->name; row++) {
        if (code == FIRST_LONG_OPTION + (row - command->options) || (row->letter && code == row->letter)) {
            return row;
        }
    }
    return NULL;
}

/* getopt also takes abbreviations. Those would break whenever an option is added, so they are unknown here. */
static bool is_spelt_out(const char *word, const option *row) {
    size_t length = strcspn(word, "=");
    return !string_starts_with(word, "--") ||
           (length == strlen(row->name) + 2 && string_starts_with(word + 2, row->name));
}

static bool reject_option(const command *command, const char *word, error *err) {
    char name[64];
    string_copy(name, sizeof name, word + strspn(word, "-"));
    name[strcspn(name, "=")] = '\0';

    suggestion guess = {.wrong = name};
    for (const option *row = command->options; row->name; row++) {
        if (string_starts_with(word, "--") && string_equal(row->name, name)) {
            return error_set(err, ERROR_USAGE, "--%s takes no value", name);
        }
        suggestion_offer(&guess, row->name);
    }
    return error_set(err, ERROR_USAGE, "there is no option %s%s", word, guess.hint);
}

static bool add_option(const command *command, int code, const char *word, arguments *arguments, error *err) {
    if (code == 'h') {
        arguments->wants_help = true;
        return true;
    }
    if (code == OPERAND) {
        return array_push(&arguments->given, ((argument){NULL, optarg}), err);
    }
    if (code == ':') {
        return error_set(err, ERROR_USAGE, "%s needs a value", word);
    }

    const option *row = find_option(command, code);
    if (!row || !is_spelt_out(word, row)) {
        return reject_option(command, word, err);
    }
    if (!row->repeats && argument_given(arguments, row->name)) {
        return error_set(err, ERROR_USAGE, "--%s is given twice", row->name);
    }
    return array_push(&arguments->given, ((argument){row->name, row->value ? optarg : ""}), err);
}

/* words[0] is the command's name. */
static bool parse(const command *command, int word_count, char **words, arguments *arguments, error *err) {
    struct option long_options[MAX_OPTIONS + 2] = {{"help", no_argument, NULL, 'h'}};
    char letters[2 * MAX_OPTIONS + 4] = "-:h";
    for (int i = 0; i < MAX_OPTIONS && command->options[i].name; i++) {
        const option *row = &command->options[i];
        long_options[i + 1] = (struct option){row->name, row->value != NULL, NULL, FIRST_LONG_OPTION + i};
        memcpy(letters + strlen(letters), (char[]){row->letter, row->letter && row->value ? ':' : '\0'}, 2);
    }

    bool ok = true;
    optind = 0;
    for (int at = 1, code = 0; ok && (code = getopt_long(word_count, words, letters, long_options, NULL)) != -1;
         at = optind) {
        ok = add_option(command, code, words[at], arguments, err);
    }
    for (int i = optind; ok && i < word_count; i++) {
        ok = array_push(&arguments->given, ((argument){NULL, words[i]}), err);
    }
    return ok;
}

static bool check_operands(const command *command, const arguments *arguments, error *err) {
    size_t count = argument_count(arguments, NULL);
    if (count < command->min_operands) {
        return error_set(err, ERROR_USAGE, "%s is missing", command->operands);
    }
    return count <= command->max_operands || error_set(err, ERROR_USAGE, "\"%s\" is one word too many",
                                                       argument_at(arguments, NULL, command->max_operands));
}

bool command_run(const command *command, int word_count, char **words, error *err) {
    arguments arguments = {0};
    bool ok = parse(command, word_count, words, &arguments, err);
    if (ok && arguments.wants_help) {
        print_help(command);
    } else {
        ok = ok && check_operands(command, &arguments, err) && command->run(&arguments, err);
    }
    free(arguments.given.items);
    return ok;
}

const char *argument_at(const arguments *arguments, const char *name, size_t index) {
    for (size_t i = 0; i < arguments->given.count; i++) {
        const argument *given = &arguments->given.items[i];
        if ((name && given->name ? string_equal(name, given->name) : name == given->name) && index-- == 0) {
            return given->value;
        }
    }
    return NULL;
}

size_t argument_count(const arguments *arguments, const char *name) {
    size_t count = 0;
    while (argument_at(arguments, name, count)) {
        count++;
    }
    return count;
}

const char *argument_value(const arguments *arguments, const char *name) {
    return argument_at(arguments, name, 0);
}

bool argument_given(const arguments *arguments, const char *name) {
    return argument_value(arguments, name) != NULL;
}

bool argument_integer(const arguments *arguments, const char *name, int64_t min, int64_t max, int64_t *result,
                      error *err) {
    const char *typed = argument_value(arguments, name);
    if (!typed) {
        return true;
    }

    char *end = NULL;
    errno = 0;
    long long number = strtoll(typed, &end, 10);
    if (end == typed || *end || errno || number < min || number > max) {
        return error_set(err, ERROR_USAGE, "--%s takes a whole number from %lld to %lld, not \"%s\"", name,
                         (long long)min, (long long)max, typed);
    }
    *result = number;
    return true;
}

bool argument_duration(const arguments *arguments, const char *name, double *result_s, error *err) {
    const char *typed = argument_value(arguments, name);
    return !typed || duration_parse(typed, result_s) ||
           error_set(err, ERROR_USAGE, "--%s takes a time such as 90s, 5m or 1h30m, not \"%s\"", name, typed);
}

bool command_print_json(json_t *answer, error *err) {
    if (!answer) {
        return error_out_of_memory(err);
    }
    bool ok = json_dumpf(answer, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15)) == 0 && putchar('\n') != EOF;
    json_decref(answer);
    return ok || error_set_errno(err, "cannot write the answer");
}
