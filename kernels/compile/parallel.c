#include "kernels/compile/parallel.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

enum {
    MAX_THREADS = 16
};

typedef struct {
    const compiler *compiler;
    const plan *plan;
    int compute_capability;
    atomic_size_t next;
    atomic_bool failed;
    error *err; /* Of the first failure. */
} queue;

static bool compile_kernel(const queue *queue, const plan_kernel *kernel, error *err) {
    binary compiled;
    TRY(compiler_get(queue->compiler, kernel, queue->compute_capability, &compiled, err));
    bool ok = compiled.cubin_size > 0 || error_set(err, ERROR_INVALID, "%s: it does not compile:\n%s", kernel->name,
                                                   log_first_error(compiled.log));
    binary_free(&compiled);
    return ok;
}

static void *compile_until_done(void *shared) {
    queue *queue = shared;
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
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);

    size_t started = 0;
    while (started < wanted && pthread_create(&threads[started], NULL, compile_until_done, queue) == 0) {
        started++;
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return started;
}

bool compile_plan(const compiler *given, const plan *plan, int compute_capability, error *err) {
    compiler guarded = *given;
    guarded.guards_signals = true;
    queue queue = {&guarded, plan, compute_capability, .err = err};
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
