#include "tuner/workers/worker.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    CHILD_CHANNEL = 3
};

static const double longest_counted_gap_s = 1;

static void become_worker(pid_t parent, int channel) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) {
        _exit(1);
    }

    /* A kernel's printf must not end up in a command's answer, and a lock must not outlive the parent's use of it. */
    dup2(STDERR_FILENO, STDOUT_FILENO);
    dup2(channel, CHILD_CHANNEL);
    closefrom(CHILD_CHANNEL + 1);
}

/* Ignoring them in the child would not do: NVRTC installs a handler of its own for as long as it compiles. */
static pid_t fork_with_stops_blocked(void) {
    sigset_t stops;
    sigset_t before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigprocmask(SIG_BLOCK, &stops, &before);

    pid_t child = fork();
    if (child != 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
    }
    return child;
}

bool worker_start(worker *worker, void (*serve)(int channel, void *context), void *context, error *err) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
        return error_set_errno(err, "cannot start a worker process");
    }

    fflush(NULL);
    pid_t parent = getpid();
    pid_t child = fork_with_stops_blocked();
    if (child == 0) {
        become_worker(parent, ends[1]);
        serve(CHILD_CHANNEL, context);
        _exit(0);
    }

    if (child < 0) {
        error_set_errno(err, "cannot start a worker process");
        close(ends[0]);
    } else {
        worker->pid = child;
        worker->channel = ends[0];
        worker_note_progress(worker);
    }
    close(ends[1]);
    return child > 0;
}

void worker_kill(const worker *worker) {
    if (worker->pid != 0) {
        kill(worker->pid, SIGKILL);
    }
}

static bool is_own_fault(int signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
           signal == SIGTRAP;
}

worker_ending worker_stop(worker *worker) {
    worker_ending ending = {0};
    if (worker->pid == 0) {
        return ending;
    }

    int status = 0;
    worker_kill(worker);
    while (waitpid(worker->pid, &status, 0) < 0 && errno == EINTR) {
    }
    close(worker->channel);
    worker->pid = 0;

    if (WIFSIGNALED(status)) {
        snprintf(ending.text, sizeof ending.text, "signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
        ending.was_killed = !is_own_fault(WTERMSIG(status));
    } else {
        snprintf(ending.text, sizeof ending.text, "exit status %d", WEXITSTATUS(status));
    }
    return ending;
}

bool channel_send(int channel, const void *message, size_t size) {
    return TEMP_FAILURE_RETRY(send(channel, message, size, MSG_NOSIGNAL)) == (ssize_t)size;
}

size_t channel_receive(int channel, void *message, size_t capacity) {
    ssize_t size = TEMP_FAILURE_RETRY(recv(channel, message, capacity, 0));
    return size > 0 ? (size_t)size : 0;
}

bool channel_is_ready(int channel, int timeout_ms) {
    return poll(&(struct pollfd){.fd = channel, .events = POLLIN}, 1, timeout_ms) > 0;
}

double worker_silence_s(worker *worker) {
    double now_s = clock_now_s();
    worker->silent_s += fmin(now_s - worker->looked_at_s, longest_counted_gap_s);
    worker->looked_at_s = now_s;
    return worker->silent_s;
}

void worker_note_progress(worker *worker) {
    worker->silent_s = 0;
    worker->looked_at_s = clock_now_s();
}
