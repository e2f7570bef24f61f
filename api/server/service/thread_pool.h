/* A few threads that take tasks in the order of their arrival. */
#ifndef API_SERVER_SERVICE_THREAD_POOL_H
#define API_SERVER_SERVICE_THREAD_POOL_H

#include <pthread.h>
#include <sys/queue.h>

#include "base/error.h"

enum {
    THREAD_POOL_SIZE = 3
};

/* The caller owns it, and keeps it until `run` is called. */
typedef struct pool_task {
    void (*run)(void *context);
    void *context;
    STAILQ_ENTRY(pool_task) link;
} pool_task;

/* Start from {0}. It must not move while it runs. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    STAILQ_HEAD(, pool_task) waiting;
    bool stopping;
    pthread_t threads[THREAD_POOL_SIZE];
    size_t thread_count;
} thread_pool;

/* Stop it even on failure. */
bool thread_pool_start(thread_pool *pool, error *err);

/* Runs the tasks that wait, and ends the threads. */
void thread_pool_stop(thread_pool *pool);

/* False once it is stopping. */
bool thread_pool_submit(thread_pool *pool, pool_task *task);

#endif
