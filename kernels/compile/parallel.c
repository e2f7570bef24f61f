#include "kernels/compile/parallel.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>

#include "base/chars.h"

enum {
    MAX_THREADS = 16,
    STACK_BYTES = 256 << 20 /* NVRTC recurses deeply, and can grow the main thread's stack only. */
};

typedef struct {
    const compiler *compiler;
    const plan *plan;
    int compute_capability;
    atomic_size_t next;
    atomic_bool failed;
    error *err; /* Of the first failure. */
} queue;

/*
 * While it compiles, NVRTC takes over SIGINT and SIGTERM to end the process, and afterwards restores their handlers
 * without their flags. It has no switch for that, so the kernel is asked to refuse sigaction to this one thread.
 */
static void forbid_signal_handlers(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigaction, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules});
}

static bool compile_kernel(const queue *queue, const plan_kernel *kernel, error *err) {
    binary compiled;
    TRY(compiler_get(queue->compiler, kernel, queue->compute_capability, &compiled, err));
    bool ok = compiled.cubin_size > 0 ||
              error_set(err, ERROR_INVALID, "%s: it does not compile:\n%s", kernel->name, compiled.log);
    binary_free(&compiled);
    return ok;
}

static void *compile_until_done(void *shared) {
    queue *queue = shared;
    forbid_signal_handlers();
    for (size_t i = 0; !queue->failed && (i = atomic_fetch_add(&queue->next, 1)) < queue->plan->kernels.count;) {
        error err;
        if (!compile_kernel(queue, &queue->plan->kernels.items[i], &err) && !atomic_exchange(&queue->failed, true)) {
            *queue->err = err;
        }
    }
    return NULL;
}

/* They inherit a mask of every signal, so that the program's handlers run on its own threads. */
static size_t start_threads(queue *queue, pthread_t *threads, size_t wanted) {
    pthread_attr_t roomy;
    pthread_attr_init(&roomy);
    pthread_attr_setstacksize(&roomy, STACK_BYTES);
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);

    size_t started = 0;
    while (started < wanted && pthread_create(&threads[started], &roomy, compile_until_done, queue) == 0) {
        started++;
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    pthread_attr_destroy(&roomy);
    return started;
}

bool compile_plan(const compiler *compiler, const plan *plan, int compute_capability, error *err) {
    queue queue = {compiler, plan, compute_capability, .err = err};
    pthread_t threads[MAX_THREADS];
    size_t wanted = MIN(plan->kernels.count, (size_t)MIN(get_nprocs(), MAX_THREADS));
    size_t started = start_threads(&queue, threads, wanted);
    if (started == 0 && wanted > 0) {
        return error_set(err, ERROR_SYSTEM, "cannot start a thread to compile on");
    }

    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
    return !queue.failed;
}
