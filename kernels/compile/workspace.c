#include "kernels/compile/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/chars.h"
#include "base/files.h"

#define OUTPUT_NAME "tuner-output.txt"

enum {
    MAX_FILE_BYTES = 1 << 30,
    SHELL_SIGNAL_BASE = 128 /* nvcc runs its stages through a shell, which exits with this plus their signal. */
};

/* A program that is being ended may still write a file, and so spoil the first removal. */
static const char cleaner_script[] = "trap '' TERM; read -r _; kill -TERM 0; command -p rm -rf -- \"$0\" || { command "
                                     "-p sleep 1; command -p rm -rf -- \"$0\"; }";

/* With `group` 0 it leads a new one. Whatever signals this thread blocks or ignores, the program takes as usual. */
static bool spawn(const char *const *words, char *const *environment, posix_spawn_file_actions_t *actions, pid_t group,
                  pid_t *result, error *err) {
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setpgroup(&attributes, group);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_addclosefrom_np(actions, STDERR_FILENO + 1);

    int failure = posix_spawn(result, words[0], actions, &attributes, (char *const *)words, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(actions);
    errno = failure;
    return failure == 0 || error_set_errno(err, "cannot run %s", words[0]);
}

static bool start_cleaner(workspace *workspace, error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        return error_set_errno(err, "cannot start a process");
    }

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    const char *const words[] = {"/bin/sh", "-c", cleaner_script, workspace->folder, NULL};
    bool ok = spawn(words, (char *const[]){NULL}, &actions, 0, &workspace->cleaner, err);

    close(ends[0]);
    workspace->lifeline = ends[1];
    if (!ok) {
        close(ends[1]);
    }
    return ok;
}

bool workspace_open(workspace *result, error *err) {
    const char *chosen = getenv("TMPDIR");
    const char *parent = chosen && chosen[0] == '/' ? chosen : "/tmp";
    snprintf(result->folder, sizeof result->folder, "%s/tuner-XXXXXX", parent);
    if (!mkdtemp(result->folder)) {
        return error_set_errno(err, "cannot make a folder in %s ($TMPDIR)", parent);
    }
    if (!start_cleaner(result, err)) {
        rmdir(result->folder);
        return false;
    }
    return true;
}

/* Closing alone would not do while a child that another thread has forked holds a copy. */
void workspace_close(workspace *workspace) {
    shutdown(workspace->lifeline, SHUT_WR);
    close(workspace->lifeline);
    TEMP_FAILURE_RETRY(waitpid(workspace->cleaner, NULL, 0));
}

bool workspace_write(const workspace *workspace, const char *name, const void *bytes, size_t size, error *err) {
    text path = {0};
    text_printf(&path, "%s/%s", workspace->folder, name);
    int descriptor = open(text_string(&path), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = (descriptor >= 0 && file_write_all(descriptor, bytes, size)) ||
              error_set_errno(err, "cannot write %s", text_string(&path));
    if (descriptor >= 0) {
        close(descriptor);
    }
    text_free(&path);
    return ok;
}

bool workspace_read(const workspace *workspace, const char *name, text *content, error *err) {
    text path = {0};
    text_printf(&path, "%s/%s", workspace->folder, name);
    bool ok = text_check(&path, err) && file_read(path.data, MAX_FILE_BYTES, content, err);
    text_free(&path);
    return ok;
}

typedef ARRAY(char *) variable_list;

/* The program's own temporary files go into the folder too. */
static bool list_environment(variable_list *variables, error *err) {
    for (char **variable = environ; *variable; variable++) {
        TRY(string_starts_with(*variable, "TMPDIR=") || array_push(variables, *variable, err));
    }
    return array_push(variables, "TMPDIR=.", err) && array_push(variables, NULL, err);
}

/* In a program that ignores SIGCHLD there is no status to be had, and what the child left must tell. */
static program_ending await(pid_t child) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    if (WIFSIGNALED(status) || WEXITSTATUS(status) == SHELL_SIGNAL_BASE + SIGKILL || WEXITSTATUS(status) == SIGKILL) {
        return PROGRAM_WAS_KILLED;
    }
    return WEXITSTATUS(status) == 0 ? PROGRAM_SUCCEEDED : PROGRAM_FAILED;
}

bool workspace_run(const workspace *workspace, const char *const *words, text *output, program_ending *ending,
                   error *err) {
    variable_list variables = {0};
    pid_t child = 0;
    bool ok = list_environment(&variables, err);
    if (ok) {
        posix_spawn_file_actions_t actions;
        posix_spawn_file_actions_init(&actions);
        posix_spawn_file_actions_addchdir_np(&actions, workspace->folder);
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, OUTPUT_NAME, O_WRONLY | O_CREAT | O_TRUNC, 0600);
        posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
        ok = spawn(words, variables.items, &actions, workspace->cleaner, &child, err);
    }
    free(variables.items);
    TRY(ok);

    *ending = await(child);
    return workspace_read(workspace, OUTPUT_NAME, output, err);
}
