#include "api/server/service/job_process.h"

#include <argz.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/chars.h"
#include "base/clock.h"
#include "base/files.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/assignments.h"
#include "kernels/model/trial.h"

enum {
    GRACE_S = 10,
    CANNOT_EXECUTE = 127
};

/* The words are kept as argz(3) has them: one after another, each with its NUL. */
static void end_word(text *words) {
    text_append_bytes(words, "", 1);
}

/* --NAME=VALUE in one word, so that no value can pass for an option. */
static void add_option(text *words, const char *name, const json_t *node) {
    value given;
    if (value_from_json(node, &given)) {
        text_printf(words, "--%s=", name);
        value_format(given, words);
        end_word(words);
    }
}

static void add_each(text *words, const char *name, const json_t *objects) {
    for (size_t i = 0; i < json_array_size(objects); i++) {
        text_printf(words, "--%s=", name);
        assignments_format(json_array_get(objects, i), words);
        end_word(words);
    }
}

static void build_command(const json_t *request, const char *database_path, int device, text *words) {
    const char *fixed[] = {"tuner",  "tune", json_string_value(json_object_get(request, "family")),
                           "--json", "--db", database_path};
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        text_append(words, fixed[i] ? fixed[i] : "");
        end_word(words);
    }
    text_printf(words, "--device=%d", device);
    end_word(words);

    add_option(words, "budget", json_object_get(request, "budget_s"));
    add_option(words, "ranks", json_object_get(request, "ranks"));
    add_option(words, "trials", json_object_get(request, "trials"));
    add_option(words, "strategy", json_object_get(request, "strategy"));
    add_option(words, "seed", json_object_get(request, "seed"));
    const char *l2 = json_string_value(json_object_get(request, "l2"));
    if (l2 && string_equal(l2, l2_state_names[L2_WARM])) {
        text_append(words, "--warm");
        end_word(words);
    }
    add_each(words, "shape", json_object_get(request, "shapes"));
    add_each(words, "range", json_object_get(request, "ranges"));
}

/* Between fork and exec in a threaded process, so system calls only. */
static bool prepare_child(int out, int log, pid_t parent) {
    sigset_t none;
    sigemptyset(&none);
    signal(SIGINT, SIG_DFL);
    signal(SIGPIPE, SIG_DFL);
    TRY(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent);
    TRY(setpgid(0, 0) == 0);
    TRY(dup2(out, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0);
    return sigprocmask(SIG_SETMASK, &none, NULL) == 0;
}

static bool spawn(const text *words, job_process *process, error *err) {
    TRY(text_check(words, err));
    char **arguments = calloc(argz_count(words->data, words->length) + 1, sizeof *arguments);
    TRY(arguments || error_out_of_memory(err));
    argz_extract(words->data, words->length, arguments);

    int out = fileno(process->out);
    int log = fileno(process->log);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        if (prepare_child(out, log, parent)) {
            execv("/proc/self/exe", arguments);
        }
        _exit(CANNOT_EXECUTE);
    }
    free(arguments);
    process->pid = child > 0 ? child : 0;
    return child > 0 || error_set_errno(err, "cannot start a process");
}

bool job_process_start(const json_t *request, const char *database_path, int device, job_process *result, error *err) {
    *result = (job_process){.out = file_open_temporary(err)};
    result->log = result->out ? file_open_temporary(err) : NULL;

    text words = {0};
    build_command(request, database_path, device, &words);
    bool ok = result->log && spawn(&words, result, err);
    text_free(&words);
    if (!ok) {
        job_process_free(result);
    }
    return ok;
}

bool job_process_has_ended(job_process *process) {
    if (process->pid != 0 && waitpid(process->pid, &process->status, WNOHANG) != 0) {
        process->pid = 0;
    }
    return process->pid == 0;
}

void job_process_interrupt(job_process *process) {
    if (process->pid == 0) {
        return;
    }
    if (process->interrupted_at_s == 0) {
        process->interrupted_at_s = clock_now_s();
        kill(process->pid, SIGINT);
    } else if (clock_now_s() > process->interrupted_at_s + GRACE_S) {
        kill(-process->pid, SIGKILL);
    }
}

const char *job_process_read_log(const job_process *process, text *log) {
    char tail[JOB_LOG_BYTES];
    size_t written = file_size(fileno(process->log));
    off_t start = written > JOB_LOG_BYTES ? (off_t)written - JOB_LOG_BYTES : 0;
    ssize_t size = pread(fileno(process->log), tail, sizeof tail, start);
    while (size > 0 && tail[size - 1] == '\n') {
        size--;
    }

    text_truncate(log, 0);
    text_append_bytes(log, tail, size > 0 ? (size_t)size : 0);
    if (process->pid == 0 && WIFSIGNALED(process->status) && process->interrupted_at_s == 0) {
        text_printf(log, "\nthe tuner was killed by signal %d", WTERMSIG(process->status));
    }
    const char *line_break = strrchr(text_string(log), '\n');
    return line_break ? line_break + 1 : text_string(log);
}

json_t *job_process_result(const job_process *process) {
    rewind(process->out);
    return json_loadf(process->out, 0, NULL);
}

void job_process_free(job_process *process) {
    if (process->out) {
        fclose(process->out);
    }
    if (process->log) {
        fclose(process->log);
    }
    *process = (job_process){0};
}
