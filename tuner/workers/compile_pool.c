#include "tuner/workers/compile_pool.h"

#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/map.h"
#include "tuner/workers/compile_worker.h"
#include "tuner/workers/time_limits.h"
#include "tuner/workers/worker.h"

typedef struct pool_entry {
    digest key;
    compile_job job;
    const char *request;
    size_t request_size;
    bool in_progress; /* Queued or running. */
    bool was_retried;
    struct pool_entry *next_queued;
} entry;

typedef struct {
    worker process;
    entry *running;
} slot;

struct compile_pool {
    compile_setup setup;
    double limit_s;
    arena arena;
    map entries; /* By key. */
    entry *queue;
    entry **queue_end;
    size_t in_progress_count;
    compile_totals totals;
    size_t slot_count;
    slot slots[];
};

size_t compile_pool_default_workers(void) {
    cpu_set_t allowed;
    int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    return MIN((size_t)count, COMPILE_POOL_MAX_WORKERS);
}

compile_pool *compile_pool_create(const compiler *compiler, size_t workers, double limit_s, error *err) {
    compile_pool *pool = calloc(1, sizeof *pool + workers * sizeof(slot));
    if (!pool) {
        error_out_of_memory(err);
        return NULL;
    }
    pool->setup = compile_setup_create(compiler, workers);
    pool->limit_s = limit_s;
    pool->queue_end = &pool->queue;
    pool->slot_count = workers;
    return pool;
}

void compile_pool_free(compile_pool *pool) {
    if (pool) {
        for (size_t i = 0; i < pool->slot_count; i++) {
            worker_stop(&pool->slots[i].process);
        }
        compile_setup_remove(&pool->setup);
        map_free(&pool->entries);
        arena_free(&pool->arena);
        free(pool);
    }
}

static bool finish(compile_pool *pool, entry *entry, outcome outcome, const char *detail, error *err) {
    entry->job = (compile_job){.done = true, .outcome = outcome, .detail = arena_string(&pool->arena, detail, err)};
    return entry->job.detail != NULL;
}

/* Leaves the job undone if the cache lacks it. */
static bool finish_from_cache(compile_pool *pool, entry *entry, error *err) {
    binary found;
    bool is_cached = compiler_find(pool->setup.compiler, &entry->key, &found);
    bool ok = !is_cached || finish(pool, entry, OUTCOME_OK, "", err);
    entry->job.built_by = found.built_by;
    binary_free(&found);
    return ok;
}

static void enqueue(compile_pool *pool, entry *entry) {
    entry->in_progress = true;
    entry->next_queued = NULL;
    *pool->queue_end = entry;
    pool->queue_end = &entry->next_queued;
    pool->in_progress_count++;
}

static entry *add_entry(compile_pool *pool, const digest *key, const plan_kernel *kernel, int compute_capability,
                        error *err) {
    entry *added = arena_new(&pool->arena, entry, 1, err);
    if (!added) {
        return NULL;
    }
    added->key = *key;

    text request = {0};
    bool is_packed = compile_request_pack(kernel, compute_capability, &request, err);
    added->request = is_packed ? arena_copy(&pool->arena, request.data, request.length, err) : NULL;
    added->request_size = request.length;
    text_free(&request);
    TRY_OR(added->request && map_put(&pool->entries, key, sizeof *key, added, err), return NULL);

    TRY_OR(finish_from_cache(pool, added, err), return NULL);
    pool->totals.cached += added->job.done;
    return added;
}

static entry *find_or_add(compile_pool *pool, const plan_kernel *kernel, int compute_capability, error *err) {
    digest key;
    TRY_OR(compiler_key(pool->setup.compiler, kernel, compute_capability, &key, err), return NULL);
    entry *known = map_get(&pool->entries, &key, sizeof key);
    return known ? known : add_entry(pool, &key, kernel, compute_capability, err);
}

bool compile_pool_has_all(compile_pool *pool, const plan *plan, int compute_capability, bool *result, error *err) {
    *result = true;
    for (size_t i = 0; *result && i < plan->kernels.count; i++) {
        const entry *found = find_or_add(pool, &plan->kernels.items[i], compute_capability, err);
        TRY(found);
        *result = found->job.done || found->in_progress;
    }
    return true;
}

static const compile_job *submit(compile_pool *pool, const plan_kernel *kernel, int compute_capability, error *err) {
    entry *found = find_or_add(pool, kernel, compute_capability, err);
    if (found && !found->job.done && !found->in_progress) {
        enqueue(pool, found);
    }
    return found ? &found->job : NULL;
}

bool compile_pool_submit(compile_pool *pool, const plan *plan, int compute_capability, compile_batch *batch,
                         error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < plan->kernels.count; i++) {
        const compile_job *job = submit(pool, &plan->kernels.items[i], compute_capability, err);
        ok = job && array_push(batch, job, err);
    }
    return ok;
}

static bool dispatch(compile_pool *pool, slot *slot, error *err) {
    const entry *next = pool->queue;
    if (!slot->process.pid || !channel_send(slot->process.channel, next->request, next->request_size)) {
        worker_stop(&slot->process);
        if (!worker_start(&slot->process, compile_worker_serve, &pool->setup, err)) {
            return false;
        }
        channel_send(slot->process.channel, next->request, next->request_size); /* A death shows as its reply. */
    }

    worker_note_progress(&slot->process);
    slot->running = pool->queue;
    pool->queue = next->next_queued;
    pool->queue_end = pool->queue ? pool->queue_end : &pool->queue;
    return true;
}

/* A compiler that broke down may have been short of memory or in a bad state, so a new one has a second try. */
static bool retry_or_fail(compile_pool *pool, entry *entry, const char *detail, bool is_transient, error *err) {
    if (!entry->was_retried) {
        entry->was_retried = true;
        enqueue(pool, entry);
        return true;
    }
    bool ok = finish(pool, entry, OUTCOME_COMPILE_ERROR, detail, err);
    entry->job.is_transient = is_transient;
    return ok;
}

static bool take_reply(compile_pool *pool, worker *process, entry *finished, error *err) {
    compile_reply reply;
    if (channel_receive(process->channel, &reply, sizeof reply) != sizeof reply) {
        worker_ending ending = worker_stop(process);
        snprintf(reply.log, sizeof reply.log, "the compiler died with %s", ending.text);
        return retry_or_fail(pool, finished, reply.log, ending.was_killed, err);
    }
    if (reply.failure.code != ERROR_NONE) {
        *err = reply.failure;
        return false;
    }
    if (reply.lacked_memory) {
        worker_stop(process);
        return retry_or_fail(pool, finished, reply.log, true, err);
    }
    if (!reply.compiled) {
        return finish(pool, finished, OUTCOME_COMPILE_ERROR, reply.log, err);
    }
    return finish_from_cache(pool, finished, err) &&
           (finished->job.done ||
            error_set(err, ERROR_SYSTEM, "a binary vanished from the compile cache; is $TUNER_CACHE_SIZE too small?"));
}

static bool collect(compile_pool *pool, slot *slot, bool replied, error *err) {
    double spent_s = worker_silence_s(&slot->process);
    if (!replied && spent_s <= pool->limit_s) {
        return true;
    }

    entry *finished = slot->running;
    slot->running = NULL;
    finished->in_progress = false;
    pool->in_progress_count--;
    pool->totals.busy_s += spent_s;
    pool->totals.compiled += !finished->was_retried;
    if (replied) {
        return take_reply(pool, &slot->process, finished, err);
    }

    char detail[128];
    worker_stop(&slot->process);
    time_limit_describe(TIME_LIMIT_COMPILE, pool->limit_s, detail, sizeof detail);
    return finish(pool, finished, OUTCOME_TIMEOUT, detail, err);
}

static bool dispatch_all(compile_pool *pool, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && pool->queue && i < pool->slot_count; i++) {
        ok = pool->slots[i].running || dispatch(pool, &pool->slots[i], err);
    }
    return ok;
}

bool compile_pool_advance(compile_pool *pool, int also_await, error *err) {
    if (!dispatch_all(pool, err)) {
        return false;
    }

    struct pollfd watched[COMPILE_POOL_MAX_WORKERS + 1];
    for (size_t i = 0; i < pool->slot_count; i++) {
        watched[i] =
            (struct pollfd){.fd = pool->slots[i].running ? pool->slots[i].process.channel : -1, .events = POLLIN};
    }
    watched[pool->slot_count] = (struct pollfd){.fd = also_await, .events = POLLIN};
    if (poll(watched, pool->slot_count + 1, WORKER_POLL_MS) < 0) {
        return true; /* A signal, which the caller will want to look at. */
    }

    bool ok = true;
    for (size_t i = 0; ok && i < pool->slot_count; i++) {
        ok = !pool->slots[i].running || collect(pool, &pool->slots[i], watched[i].revents != 0, err);
    }
    return ok && dispatch_all(pool, err);
}

void compile_pool_drop_queue(compile_pool *pool) {
    for (; pool->queue; pool->queue = pool->queue->next_queued) {
        pool->queue->in_progress = false;
        pool->in_progress_count--;
    }
    pool->queue_end = &pool->queue;
}

bool compile_pool_has_room(const compile_pool *pool) {
    return pool->in_progress_count < pool->slot_count;
}

compile_totals compile_pool_totals(const compile_pool *pool) {
    return pool->totals;
}

const compile_job *compile_batch_failure(const compile_batch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->items[i]->done && batch->items[i]->outcome != OUTCOME_OK) {
            return batch->items[i];
        }
    }
    return NULL;
}

bool compile_batch_is_settled(const compile_batch *batch) {
    size_t done = 0;
    for (size_t i = 0; i < batch->count; i++) {
        done += batch->items[i]->done;
    }
    return done == batch->count || compile_batch_failure(batch);
}
