#include "kernels/compile/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

enum {
    MAX_THREADS = 16,
    STACK_BYTES = 256 << 20 /* NVRTC recurses deeply, and can grow the main thread's stack only. */
};

typedef struct {
    const compiler *compiler;
    const plan *plan;
    int compute_capability;
    atomic_size_t next;
} queue;

static void *compile_until_done(void *shared) {
    queue *queue = shared;
    for (size_t i = 0; (i = atomic_fetch_add(&queue->next, 1)) < queue->plan->kernels.count;) {
        binary compiled;
        error ignored;
        if (compiler_get(queue->compiler, &queue->plan->kernels.items[i], queue->compute_capability, &compiled,
                         &ignored)) {
            binary_free(&compiled);
        }
    }
    return NULL;
}

void compile_in_parallel(const compiler *compiler, const plan *plan, int compute_capability) {
    queue queue = {compiler, plan, compute_capability, 0};
    size_t wanted = MIN(plan->kernels.count, (size_t)MIN(get_nprocs(), MAX_THREADS));

    pthread_attr_t roomy;
    pthread_attr_init(&roomy);
    pthread_attr_setstacksize(&roomy, STACK_BYTES);

    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    while (started < wanted && pthread_create(&threads[started], &roomy, compile_until_done, &queue) == 0) {
        started++;
    }
    pthread_attr_destroy(&roomy);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
}
