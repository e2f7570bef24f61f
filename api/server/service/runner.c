#include "api/server/service/runner.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "api/server/service/job_process.h"
#include "api/server/service/ticker.h"
#include "base/digest.h"
#include "db/store/jobs.h"

enum {
    PERIOD_MS = 200
};

typedef struct {
    int64_t job_id; /* 0 while the device is free. */
    job_process process;
    error not_started; /* Kept until the database has taken it. */
    digest stored_log;
} slot;

struct runner {
    store *store;
    const gpu_list *devices;
    int lock_file;
    bool holds_lock;
    ticker ticker;

    /* Children die with the thread that started them, so it is that thread which stops them. */
    atomic_bool stopping;
    sem_t jobs_stopped;
    slot slots[];
};

static bool start_next(runner *runner, int device, error *err) {
    slot *slot = &runner->slots[device];
    int64_t id = 0;
    if (!jobs_claim(runner->store, device, runner->devices->items[device].name, &id, err)) {
        return false;
    }
    if (id == 0) {
        return true;
    }

    error why;
    json_t *job = jobs_get(runner->store, id, &why);
    bool started = job && job_process_start(json_object_get(job, "request"), store_path(runner->store), device,
                                            &slot->process, &why);
    json_decref(job);
    slot->job_id = id;
    slot->not_started = started ? (error){0} : why;
    slot->stored_log = (digest){0};
    return true;
}

static bool record_failed_start(runner *runner, slot *slot, error *err) {
    const char *why = slot->not_started.message;
    bool ok = jobs_note(runner->store, slot->job_id, why, why, err) &&
              jobs_end(runner->store, slot->job_id, JOB_FAILED, NULL, err);
    slot->job_id = ok ? 0 : slot->job_id;
    return ok;
}

static bool store_progress(runner *runner, slot *slot, error *err) {
    text log = {0};
    const char *progress = job_process_read_log(&slot->process, &log);
    digest content = digest_of(text_string(&log), log.length);
    bool ok = digest_equal(&content, &slot->stored_log) ||
              jobs_note(runner->store, slot->job_id, progress, text_string(&log), err);
    slot->stored_log = ok ? content : slot->stored_log;
    text_free(&log);
    return ok;
}

static bool record_end(runner *runner, slot *slot, error *err) {
    job_process *process = &slot->process;
    job_ending ending = process->status == 0 ? JOB_SUCCEEDED : JOB_FAILED;
    json_t *result = job_process_result(process);
    bool ok =
        jobs_end(runner->store, slot->job_id, process->interrupted_at_s > 0 ? JOB_INTERRUPTED : ending, result, err);
    json_decref(result);
    if (ok) {
        job_process_free(process);
        slot->job_id = 0;
    }
    return ok;
}

static bool watch(runner *runner, slot *slot, bool stopping, error *err) {
    if (slot->not_started.code != ERROR_NONE) {
        return record_failed_start(runner, slot, err);
    }
    if (job_process_has_ended(&slot->process)) {
        return store_progress(runner, slot, err) && record_end(runner, slot, err);
    }
    bool cancelling = false;
    bool ok = jobs_is_cancelling(runner->store, slot->job_id, &cancelling, err);
    if (stopping || cancelling) {
        job_process_interrupt(&slot->process);
    }
    return ok && store_progress(runner, slot, err);
}

static bool poll_jobs(void *context, error *err) {
    runner *runner = context;
    bool stopping = runner->stopping;
    bool ok = true;
    if (!runner->holds_lock && flock(runner->lock_file, LOCK_EX | LOCK_NB) == 0) {
        ok = runner->holds_lock = jobs_recover(runner->store, err);
    }

    bool busy = false;
    for (size_t i = 0; runner->holds_lock && i < runner->devices->count; i++) {
        slot *slot = &runner->slots[i];
        ok &= slot->job_id ? watch(runner, slot, stopping, err) : stopping || start_next(runner, (int)i, err);
        busy |= slot->process.pid != 0;
    }
    if (stopping && !busy) {
        sem_post(&runner->jobs_stopped);
    }
    return ok;
}

/* Beside the file itself, as SQLite's own are, so that servers which reach it by different links meet there. */
static bool open_lock_file(runner *runner, error *err) {
    char *resolved = realpath(store_path(runner->store), NULL);
    text path = {0};
    text_printf(&path, "%s-jobs", resolved ? resolved : store_path(runner->store));
    free(resolved);

    bool ok = text_check(&path, err);
    runner->lock_file = ok ? open(path.data, O_RDONLY | O_CREAT | O_CLOEXEC, 0666) : -1;
    ok = ok && (runner->lock_file >= 0 || error_set_errno(err, "cannot create %s", path.data));
    text_free(&path);
    return ok;
}

runner *runner_start(const char *database_path, const gpu_list *devices, error *err) {
    runner *runner = calloc(1, sizeof *runner + devices->count * sizeof(slot));
    if (!runner) {
        error_out_of_memory(err);
        return NULL;
    }
    runner->devices = devices;
    runner->lock_file = -1;
    runner->ticker = (ticker){.purpose = "run jobs", PERIOD_MS, poll_jobs, runner};
    sem_init(&runner->jobs_stopped, false, 0);

    runner->store = store_open(database_path, STORE_WRITE, err);
    if (runner->store && open_lock_file(runner, err) && ticker_start(&runner->ticker, err)) {
        return runner;
    }
    runner_stop(runner);
    return NULL;
}

void runner_stop(runner *runner) {
    if (!runner) {
        return;
    }
    runner->stopping = true;
    while (runner->ticker.running && sem_wait(&runner->jobs_stopped) != 0) {
    }
    ticker_stop(&runner->ticker);

    for (size_t i = 0; i < runner->devices->count; i++) {
        job_process_free(&runner->slots[i].process);
    }
    if (runner->lock_file >= 0) {
        close(runner->lock_file);
    }
    store_close(runner->store);
    free(runner);
}
