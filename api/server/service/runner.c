#include "api/server/service/runner.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "api/server/service/database_file.h"
#include "api/server/service/job_process.h"
#include "api/server/service/ticker.h"
#include "base/chars.h"
#include "base/digest.h"
#include "db/store/jobs.h"
#include "db/store/location.h"

enum {
    PERIOD_MS = 200
};

typedef struct {
    int64_t job_id; /* Of the job whose first rank is on this device, or 0. */
    int ranks;
    job_process process;
    error not_started; /* Kept until the database has taken it. */
    digest stored_log;
} device_slot;

struct runner {
    const char *database_path;
    database_watch watch;
    store *store; /* Open during a poll. */
    const gpu_list *devices;
    int lock_file;
    bool holds_lock;
    ticker ticker;

    /* Children die with the thread that started them, so it is that thread which stops them. */
    atomic_bool stopping;
    sem_t jobs_stopped;
    device_slot slots[];
};

int runner_most_ranks(const gpu_list *devices, const char *gpu_name) {
    int most = 0;
    int row = 0;
    for (size_t i = 0; i < devices->count; i++) {
        row = i > 0 && gpu_is_same_model(&devices->items[i], &devices->items[i - 1]) ? row + 1 : 1;
        most = !gpu_name || string_equal(devices->items[i].name, gpu_name) ? MAX(most, row) : most;
    }
    return most;
}

static job_devices free_devices_from(const runner *runner, int device) {
    const gpu_model *model = &runner->devices->items[device];
    job_devices found = {device, model->name, 0, runner_most_ranks(runner->devices, model->name)};
    for (size_t i = (size_t)device; i < runner->devices->count && runner->slots[i].job_id == 0 &&
                                    gpu_is_same_model(&runner->devices->items[i], model);
         i++) {
        found.free_count++;
    }
    return found;
}

static bool start_next(runner *runner, int device, error *err) {
    device_slot *slot = &runner->slots[device];
    int64_t id = 0;
    TRY(jobs_claim(runner->store, free_devices_from(runner, device), &id, err));
    if (id == 0) {
        return true;
    }

    error why;
    json_t *job = jobs_get(runner->store, id, &why);
    const json_t *request = json_object_get(job, "request");
    bool started = job && job_process_start(request, runner->database_path, device, &slot->process, &why);
    slot->ranks = (int)MAX(1, json_integer_value(json_object_get(request, "ranks")));
    json_decref(job);
    slot->job_id = id;
    slot->not_started = started ? (error){0} : why;
    slot->stored_log = (digest){0};
    return true;
}

static bool record_failed_start(runner *runner, device_slot *slot, error *err) {
    const char *why = slot->not_started.message;
    bool ok = jobs_note(runner->store, slot->job_id, why, why, err) &&
              jobs_end(runner->store, slot->job_id, JOB_FAILED, NULL, err);
    slot->job_id = ok ? 0 : slot->job_id;
    return ok;
}

static bool store_progress(runner *runner, device_slot *slot, error *err) {
    text log = {0};
    const char *progress = job_process_read_log(&slot->process, &log);
    digest content = digest_of(text_string(&log), log.length);
    bool ok = digest_equal(&content, &slot->stored_log) ||
              jobs_note(runner->store, slot->job_id, progress, text_string(&log), err);
    slot->stored_log = ok ? content : slot->stored_log;
    text_free(&log);
    return ok;
}

static bool record_end(runner *runner, device_slot *slot, error *err) {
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

static bool poll_job(runner *runner, device_slot *slot, error *err) {
    if (slot->not_started.code != ERROR_NONE) {
        return record_failed_start(runner, slot, err);
    }
    if (job_process_has_ended(&slot->process)) {
        return store_progress(runner, slot, err) && record_end(runner, slot, err);
    }
    bool wanted = true;
    TRY(jobs_is_running(runner->store, slot->job_id, &wanted, err));
    if (!wanted) {
        job_process_interrupt(&slot->process);
    }
    return store_progress(runner, slot, err);
}

static bool has_jobs(const runner *runner) {
    bool found = false;
    for (size_t i = 0; i < runner->devices->count; i++) {
        found |= runner->slots[i].job_id != 0;
    }
    return found;
}

static bool poll_devices(runner *runner, bool stopping, error *err) {
    bool ok = has_jobs(runner) || jobs_recover(runner->store, err);
    for (int device = 0; device < (int)runner->devices->count;) {
        device_slot *slot = &runner->slots[device];
        ok &= slot->job_id ? poll_job(runner, slot, err) : stopping || start_next(runner, device, err);
        device += slot->job_id ? slot->ranks : 1;
    }
    return ok;
}

/* Says whether any has yet to end. */
static bool interrupt_jobs(runner *runner) {
    bool any = false;
    for (size_t i = 0; i < runner->devices->count; i++) {
        job_process_interrupt(&runner->slots[i].process);
        any |= !job_process_has_ended(&runner->slots[i].process);
    }
    return any;
}

static bool poll_jobs(void *context, error *err) {
    runner *runner = context;
    bool stopping = runner->stopping;
    bool all_stopped = stopping && !interrupt_jobs(runner);
    runner->holds_lock = runner->holds_lock || flock(runner->lock_file, LOCK_EX | LOCK_NB) == 0;

    bool ok = true;
    if (runner->holds_lock &&
        (has_jobs(runner) || database_file_may_have_changed(runner->database_path, &runner->watch))) {
        runner->store = database_file_open(runner->database_path, STORE_WRITE, err);
        ok = runner->store && poll_devices(runner, stopping, err);
        store_close(runner->store);
    }
    if (!ok) {
        runner->watch = (database_watch){0};
    }
    if (all_stopped) {
        sem_post(&runner->jobs_stopped);
    }
    return ok;
}

/* Beside the file itself, as SQLite's own are, so that servers which reach it by different links meet there. */
static bool open_lock_file(runner *runner, error *err) {
    char resolved[PATH_MAX];
    file_name path =
        location_beside(realpath(runner->database_path, resolved) ? resolved : runner->database_path, "-jobs");
    runner->lock_file = open(path.text, O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    return runner->lock_file >= 0 || error_set_errno(err, "cannot create %s", path.text);
}

runner *runner_start(const char *database_path, const gpu_list *devices, error *err) {
    runner *runner = calloc(1, sizeof *runner + devices->count * sizeof(device_slot));
    TRY_OR(runner || error_out_of_memory(err), return NULL);
    runner->devices = devices;
    runner->lock_file = -1;
    runner->ticker = (ticker){.purpose = "run jobs", PERIOD_MS, poll_jobs, runner};
    sem_init(&runner->jobs_stopped, false, 0);

    runner->database_path = database_path;
    if (open_lock_file(runner, err) && ticker_start(&runner->ticker, err)) {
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
    free(runner);
}
