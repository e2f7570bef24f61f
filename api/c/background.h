/*
 * A task that runs now and then on a thread of its own, inside someone else's program. The thread takes no signals,
 * starts again in the child of a fork when it is next woken, and holds up closing or exit for a bounded time.
 */
#ifndef API_C_BACKGROUND_H
#define API_C_BACKGROUND_H

#include <stdatomic.h>

#include "base/error.h"

typedef struct background background;

typedef struct {
    /* Gives the seconds until it wants to run again unasked, or INFINITY. It should end soon once it is cancelled. */
    double (*run)(void *context, const atomic_bool *is_cancelled);
    void (*free)(void *context);
    double least_pause_s; /* Between two runs, however often it is woken. */
    double finishing_s;   /* For a last run when it is closed or the process exits; or 0. It is then cancelled. */
} background_task;

/* No thread starts yet. On success it owns the context. */
background *background_create(const background_task *task, void *context, error *err);
void background_close(background *background);

void background_wake(background *background);

/* Wakes it only in a process that has no thread for it yet. */
void background_resume(background *background);

/* Wakes it, and says whether a run began and ended within this time. */
bool background_run(background *background, double timeout_s);

/* Guards what a task shares with other threads, across a fork too. Hold it briefly, and not around the calls above. */
void background_lock(void);
void background_unlock(void);

/* Between these, a fork waits. A task uses SQLite only there, since a child would inherit its locks. */
void background_defer_forks(void);
void background_allow_forks(void);

#endif
