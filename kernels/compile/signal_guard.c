#include "kernels/compile/signal_guard.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "base/chars.h"

enum {
    STACK_BYTES = 256 << 20 /* NVRTC recurses deeply, and can grow the main thread's stack only. */
};

typedef struct {
    bool (*work)(void *context, error *err);
    void *context;
    error *err;
    bool ok;
} task;

static void *run_task(void *given) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigaction, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules});

    task *task = given;
    task->ok = task->work(task->context, task->err);
    return NULL;
}

bool run_without_signals(bool (*work)(void *context, error *err), void *context, error *err) {
    pthread_attr_t roomy;
    pthread_attr_init(&roomy);
    pthread_attr_setstacksize(&roomy, STACK_BYTES);

    task task = {work, context, err, false};
    pthread_t thread;
    bool started = pthread_create(&thread, &roomy, run_task, &task) == 0;
    pthread_attr_destroy(&roomy);
    if (!started) {
        return error_set(err, ERROR_SYSTEM, "cannot start a thread to compile on");
    }
    pthread_join(thread, NULL);
    return task.ok;
}
