#include "tests/support/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

static int open_capture(const char **path) {
    const char *parent = getenv("TEST_TMPDIR");
    char *name = test_format("%s/tuner-output-XXXXXX", parent ? parent : "/tmp");
    int descriptor = mkostemp(name, O_CLOEXEC);
    assert_true(descriptor >= 0);
    *path = name;
    return descriptor;
}

process process_start(const char *const *words) {
    process started = {0};
    int out = open_capture(&started.out_path);
    int err = open_capture(&started.err_path);

    started.pid = fork();
    assert_true(started.pid >= 0);
    if (started.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(out, STDOUT_FILENO);
        dup2(err, STDERR_FILENO);
        execvp(words[0], (char *const *)words);
        _exit(127);
    }
    close(out);
    close(err);
    return started;
}

process_result process_finish(process process) {
    int status = 0;
    assert_int_equal(waitpid(process.pid, &status, 0), process.pid);

    process_result result = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                             test_read(process.out_path), test_read(process.err_path)};
    unlink(process.out_path);
    unlink(process.err_path);

    /* A sanitizer's exit status can pass for an expected failure, and a worker's is never seen. */
    assert_lacks(result.err, "Sanitizer");
    assert_lacks(result.err, "runtime error:");
    return result;
}

const char *process_await(process process, const char *part) {
    for (double deadline = clock_now_s() + 60; clock_now_s() < deadline; usleep(20000)) {
        const char *out = test_read(process.out_path);
        const char *err = test_read(process.err_path);
        if (strstr(out, part) || strstr(err, part)) {
            return strstr(out, part) ? out : err;
        }
    }
    fail_msg("\"%s\" never came:\n%s", part, test_read(process.err_path));
    return "";
}

pid_t process_oldest_child(pid_t parent) {
    glob_t processes;
    assert_int_equal(glob("/proc/[0-9]*/stat", 0, NULL, &processes), 0);
    pid_t oldest = 0;
    for (size_t i = 0; i < processes.gl_pathc; i++) {
        char line[256] = "";
        FILE *file = fopen(processes.gl_pathv[i], "r");
        const char *after_name = file && fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
        pid_t pid = (pid_t)strtol(line, NULL, 10);
        if (after_name && strtol(after_name + strlen(") S"), NULL, 10) == parent && (!oldest || pid < oldest)) {
            oldest = pid;
        }
        if (file) {
            fclose(file);
        }
    }
    globfree(&processes);
    assert_true(oldest > 0);
    return oldest;
}

process_result check_exit(process_result result, int status, const char *file, int line) {
    if (result.status != status) {
        print_error("exit status %d, not %d\n%s%s", result.status, status, result.out, result.err);
        _fail(file, line);
    }
    return result;
}

json_t *process_json(process_result result) {
    json_error_t problem;
    json_t *answer = json_loads(result.out, 0, &problem);
    if (!answer) {
        fail_msg("%s in:\n%s", problem.text, result.out);
    }
    return answer;
}

const char *sanitizer_runtime(void) {
    Dl_info runtime;
    void *symbol = dlsym(RTLD_DEFAULT, "__asan_init");
    return symbol && dladdr(symbol, &runtime) ? runtime.dli_fname : "";
}
