#include "api/c/background.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "base/clock.h"

static const double cancelling_s = 0.25;
static const double longest_fork_wait_s = 5;

struct background {
    const background_task *task;
    void *context;
    atomic_bool is_cancelled;

    /* The lock guards the rest. */
    pthread_cond_t changed;
    bool has_thread;
    bool is_ending;
    bool is_abandoned; /* Its thread outlasted the closing, and so frees it. */
    uint64_t asked;    /* Counts the wakings. */
    uint64_t served;   /* Those that came before a run that has ended. */
    LIST_ENTRY(background) others;
};

/* The handlers of fork and exit take no context, so this cannot be reached any other way. */
static struct {
    pthread_once_t once;
    pthread_mutex_t lock;
    pthread_mutex_t fork_lock;
    bool holds_fork_lock;
    bool is_exiting;
    LIST_HEAD(, background) all;
} process = {.once = PTHREAD_ONCE_INIT, .lock = PTHREAD_MUTEX_INITIALIZER, .fork_lock = PTHREAD_MUTEX_INITIALIZER};

void background_lock(void) {
    pthread_mutex_lock(&process.lock);
}

void background_unlock(void) {
    pthread_mutex_unlock(&process.lock);
}

void background_defer_forks(void) {
    pthread_mutex_lock(&process.fork_lock);
}

void background_allow_forks(void) {
    pthread_mutex_unlock(&process.fork_lock);
}

static struct timespec moment_at(double time_s) {
    double bounded_s = fmin(time_s, INT32_MAX);
    return (struct timespec){(time_t)bounded_s, (long)(1e9 * (bounded_s - floor(bounded_s)))};
}

/* False once the deadline has passed. */
static bool await_change(background *background, double deadline_s) {
    struct timespec deadline = moment_at(deadline_s);
    return pthread_cond_clockwait(&background->changed, &process.lock, CLOCK_MONOTONIC, &deadline) == 0;
}

static void destroy(background *background) {
    background->task->free(background->context);
    free(background);
}

/* False when the thread is to end instead. */
static bool await_turn(background *background, double earliest_s, double latest_s) {
    while (!background->is_ending &&
           await_change(background, background->asked > background->served ? earliest_s : latest_s)) {
    }
    bool has_work_left = background->asked > background->served;
    return !background->is_cancelled && (!background->is_ending || has_work_left);
}

static void *serve(void *argument) {
    background *background = argument;
    background_lock();
    for (double earliest_s = 0, latest_s = 0; await_turn(background, earliest_s, latest_s);) {
        uint64_t asked = background->asked;
        background_unlock();
        double pause_s = background->task->run(background->context, &background->is_cancelled);
        background_lock();

        background->served = asked;
        earliest_s = clock_now_s() + background->task->least_pause_s;
        latest_s = clock_now_s() + pause_s;
        pthread_cond_broadcast(&background->changed);
    }

    bool is_abandoned = background->is_abandoned;
    background->has_thread = false;
    pthread_cond_broadcast(&background->changed);
    background_unlock();
    if (is_abandoned) {
        destroy(background);
    }
    return NULL;
}

/* The lock is held. Where no thread can start, the work waits for the next waking. */
static void wake(background *background) {
    background->asked++;
    pthread_cond_broadcast(&background->changed);
    if (background->has_thread || process.is_exiting) {
        return;
    }

    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    background->has_thread = pthread_create(&thread, NULL, serve, background) == 0 && pthread_detach(thread) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

static void begin_ending(background *background) {
    background->is_ending = true;
    background->is_cancelled = background->task->finishing_s == 0;
    background->asked += background->has_thread; /* For what an earlier run could not deliver. */
    pthread_cond_broadcast(&background->changed);
}

static void await_ending(background *background, double start_s) {
    double cancelled_s = start_s + background->task->finishing_s;
    while (background->has_thread && await_change(background, cancelled_s)) {
    }
    background->is_cancelled = true;
    while (background->has_thread && await_change(background, cancelled_s + cancelling_s)) {
    }
}

/* It comes before the destructors of the libraries that tasks use. */
static void end_all(void) {
    background *at = NULL;
    double start_s = clock_now_s();
    background_lock();
    process.is_exiting = true;
    LIST_FOREACH(at, &process.all, others) {
        begin_ending(at);
    }
    LIST_FOREACH(at, &process.all, others) {
        await_ending(at, start_s);
    }
    background_unlock();
}

static void prepare_fork(void) {
    struct timespec deadline = moment_at(clock_now_s() + longest_fork_wait_s);
    bool is_held = pthread_mutex_clocklock(&process.fork_lock, CLOCK_MONOTONIC, &deadline) == 0;
    background_lock();
    process.holds_fork_lock = is_held;
}

static void resume_parent(void) {
    if (process.holds_fork_lock) {
        background_allow_forks();
    }
    background_unlock();
}

static void resume_child(void) {
    background *at = NULL;
    LIST_FOREACH(at, &process.all, others) {
        at->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
        at->has_thread = false;
    }
    process.fork_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    background_unlock();
}

static void install_handlers(void) {
    pthread_atfork(prepare_fork, resume_parent, resume_child);
    atexit(end_all);
}

background *background_create(const background_task *task, void *context, error *err) {
    background *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (background){.task = task, .context = context, .changed = PTHREAD_COND_INITIALIZER};

    pthread_once(&process.once, install_handlers);
    background_lock();
    LIST_INSERT_HEAD(&process.all, result, others);
    background_unlock();
    return result;
}

/* During exit it stays in the list, which another thread may be walking. */
void background_close(background *background) {
    background_lock();
    if (process.is_exiting) {
        background_unlock();
        return;
    }
    LIST_REMOVE(background, others);
    begin_ending(background);
    await_ending(background, clock_now_s());
    bool is_abandoned = background->is_abandoned = background->has_thread;
    background_unlock();

    if (!is_abandoned) {
        destroy(background);
    }
}

void background_wake(background *background) {
    background_lock();
    wake(background);
    background_unlock();
}

void background_resume(background *background) {
    background_lock();
    if (!background->has_thread) {
        wake(background);
    }
    background_unlock();
}

bool background_run(background *background, double timeout_s) {
    double deadline_s = clock_now_s() + timeout_s;
    background_lock();
    wake(background);
    uint64_t asked = background->asked;
    while (background->served < asked && await_change(background, deadline_s)) {
    }
    bool has_run = background->served >= asked;
    background_unlock();
    return has_run;
}
