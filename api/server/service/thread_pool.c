#include "api/server/service/thread_pool.h"

#include <errno.h>

/* NULL once the pool is stopping and nothing waits. */
static pool_task *take_task(thread_pool *pool) {
    pthread_mutex_lock(&pool->lock);
    while (STAILQ_EMPTY(&pool->waiting) && !pool->stopping) {
        pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pool_task *task = STAILQ_FIRST(&pool->waiting);
    if (task) {
        STAILQ_REMOVE_HEAD(&pool->waiting, link);
    }
    pthread_mutex_unlock(&pool->lock);
    return task;
}

static void *run_tasks(void *pool) {
    for (pool_task *task = NULL; (task = take_task(pool));) {
        task->run(task->context);
    }
    return NULL;
}

bool thread_pool_start(thread_pool *pool, error *err) {
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    STAILQ_INIT(&pool->waiting);
    for (; pool->thread_count < THREAD_POOL_SIZE; pool->thread_count++) {
        errno = pthread_create(&pool->threads[pool->thread_count], NULL, run_tasks, pool);
        if (errno != 0) {
            return error_set_errno(err, "cannot start a thread");
        }
    }
    return true;
}

void thread_pool_stop(thread_pool *pool) {
    if (pool->thread_count == 0) {
        return;
    }
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);

    while (pool->thread_count > 0) {
        pthread_join(pool->threads[--pool->thread_count], NULL);
    }
}

bool thread_pool_submit(thread_pool *pool, pool_task *task) {
    pthread_mutex_lock(&pool->lock);
    bool accepted = !pool->stopping;
    if (accepted) {
        STAILQ_INSERT_TAIL(&pool->waiting, task, link);
        pthread_cond_signal(&pool->changed);
    }
    pthread_mutex_unlock(&pool->lock);
    return accepted;
}
