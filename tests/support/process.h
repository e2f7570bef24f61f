/* Runs the real binary, or any other program, as a user would. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include <jansson.h>
#include <sys/types.h>

#include "tests/support/testing.h"

/* From the folder that tests run in, under Bazel and in a bundle alike. */
#define TUNER_BINARY "tuner/cli/tuner"

typedef struct {
    pid_t pid;
    const char *out_path;
    const char *err_path;
} process;

typedef struct {
    int status; /* The exit status, or 128 + the signal. */
    const char *out;
    const char *err;
} process_result;

/* `words` ends with NULL. The process dies with the test. */
process process_start(const char *const *words);
process_result process_finish(process process);

/* Waits, for a minute at most, until the process has written `part` to either stream. Gives all of that stream. */
const char *process_await(process process, const char *part);

/* There must be one. */
pid_t process_oldest_child(pid_t parent);

#define start_tuner(...) process_start((const char *[]){TUNER_BINARY, __VA_ARGS__, NULL})
#define run_tuner(...) process_finish(start_tuner(__VA_ARGS__))
#define run_program(...) process_finish(process_start((const char *[]){__VA_ARGS__, NULL}))

/* What another program must preload to use a library of this build: ASan, or else the empty string. */
const char *sanitizer_runtime(void);

/* Asserts the exit status, showing the output when it differs, and gives the result back. */
#define assert_exit(result, status) check_exit(result, status, __FILE__, __LINE__)
process_result check_exit(process_result result, int status, const char *file, int line);

/* Runs a command with --json, asserts that it succeeds, and gives a new reference to its answer. */
#define run_tuner_json(...) process_json(assert_exit(run_tuner(__VA_ARGS__, "--json"), 0))
json_t *process_json(process_result result);

#endif
