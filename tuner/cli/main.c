#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/version.h"
#include "tuner/cli/manual.h"

enum {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE
};

/* In the order of the help. Each is defined in the file of its name; the three about pins share pins.c. */
/* clang-format off */
#define FOR_EACH_COMMAND(X) \
    X(list) \
    X(doctor) \
    X(init) \
    X(check) \
    X(space) \
    X(render) \
    X(tune) \
    X(bench) \
    X(apply) \
    X(explain) \
    X(best) \
    X(nightly) \
    X(report) \
    X(trials) \
    X(history) \
    X(pin) \
    X(unpin) \
    X(rollback) \
    X(revisions) \
    X(prune) \
    X(serve) \
    X(export) \
    X(import) \
    X(backup) \
    X(restore) \
    X(replay)
/* clang-format on */

#define DECLARE(name) extern const command name##_command;
#define ADDRESS(name) &name##_command,
FOR_EACH_COMMAND(DECLARE)
static const command *const commands[] = {FOR_EACH_COMMAND(ADDRESS)};

static void print_overview(FILE *stream) {
    fputs("usage: tuner COMMAND [ARGUMENT]...\n\n", stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\n`tuner COMMAND --help` lists a command's options.\n", stream);
}

static const command *find_command(const char *name) {
    suggestion guess = {.wrong = name};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (string_equal(commands[i]->name, name)) {
            return commands[i];
        }
        suggestion_offer(&guess, commands[i]->name);
    }
    fprintf(stderr, "tuner: there is no command \"%s\"%s\n", name,
            guess.hint[0] ? guess.hint : "; `tuner --help` lists them");
    return NULL;
}

static int run(const char *name, int word_count, char **words) {
    const command *chosen = find_command(name);
    if (!chosen) {
        return EXIT_USAGE;
    }

    error err = {0};
    if (command_run(chosen, word_count, words, &err) &&
        ((fflush(stdout) == 0 && !ferror(stdout)) || error_set_errno(&err, "cannot write to standard output"))) {
        return EXIT_DONE;
    }

    fflush(stdout);
    fprintf(stderr, "tuner %s: %s\n", name, err.message);
    if (err.code != ERROR_USAGE) {
        return EXIT_FAILED;
    }
    fprintf(stderr, "`tuner %s --help` lists its options.\n", name);
    return EXIT_USAGE;
}

static void prepare_process(void) {
    signal(SIGXFSZ, SIG_IGN); /* A quota is then an error to report, like a full disk. */
    signal(SIGCHLD, SIG_DFL); /* If it came ignored, waitpid could not tell how a child ended. */

    /* The number of a closed stream would go to some file or socket, and messages with it. Writing still fails. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (fcntl(stream, F_GETFD) < 0) {
            open("/dev/null", O_RDONLY);
        }
    }
}

int main(int argc, char **argv) {
    prepare_process();
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (string_equal(argv[1], "--version")) {
        puts("tuner " TUNER_VERSION);
        return EXIT_DONE;
    }
    if (string_equal(argv[1], "--manual") || string_equal(argv[1], "--completion")) {
        (string_equal(argv[1], "--manual") ? manual_print : completion_print)(commands, COUNT_OF(commands));
        return fflush(stdout) == 0 ? EXIT_DONE : EXIT_FAILED;
    }
    if (string_equal(argv[1], "help") && argc > 2) {
        return run(argv[2], 2, (char *[]){argv[2], "--help", NULL});
    }
    if (string_equal(argv[1], "help") || string_equal(argv[1], "--help") || string_equal(argv[1], "-h")) {
        print_overview(stdout);
        return EXIT_DONE;
    }
    return run(argv[1], argc - 1, argv + 1);
}
