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
    digest noted_log;
} lane;

struct runner {
    store *store;
    const gpu_list *devices;
    int lock_file;
    bool in_charge;
    ticker ticker;

    /* Children die with the thread that started them, so it is that thread which winds them down. */
    atomic_bool stopping;
    sem_t wound_down;
    lane lanes[];
};

static bool start_next(runner *runner, int device, error *err) {
    lane *lane = &runner->lanes[device];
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
                                            &lane->process, &why);
    json_decref(job);
    lane->job_id = id;
    lane->not_started = started ? (error){0} : why;
    lane->noted_log = (digest){0};
    return true;
}

static bool give_up(runner *runner, lane *lane, error *err) {
    const char *why = lane->not_started.message;
    bool ok = jobs_note(runner->store, lane->job_id, why, why, err) &&
              jobs_end(runner->store, lane->job_id, JOB_FAILED, NULL, err);
    lane->job_id = ok ? 0 : lane->job_id;
    return ok;
}

static bool note_progress(runner *runner, lane *lane, error *err) {
    text log = {0};
    const char *progress = job_process_read_log(&lane->process, &log);
    digest content = digest_of(text_string(&log), log.length);
    bool ok = digest_equal(&content, &lane->noted_log) ||
              jobs_note(runner->store, lane->job_id, progress, text_string(&log), err);
    lane->noted_log = ok ? content : lane->noted_log;
    text_free(&log);
    return ok;
}

static bool conclude(runner *runner, lane *lane, error *err) {
    job_process *process = &lane->process;
    job_ending ending = process->status == 0 ? JOB_SUCCEEDED : JOB_FAILED;
    json_t *result = job_process_result(process);
    bool ok =
        jobs_end(runner->store, lane->job_id, process->interrupted_at_s > 0 ? JOB_INTERRUPTED : ending, result, err);
    json_decref(result);
    if (ok) {
        job_process_free(process);
        lane->job_id = 0;
    }
    return ok;
}

static bool watch(runner *runner, lane *lane, bool stopping, error *err) {
    if (lane->not_started.code != ERROR_NONE) {
        return give_up(runner, lane, err);
    }
    if (job_process_has_ended(&lane->process)) {
        return note_progress(runner, lane, err) && conclude(runner, lane, err);
    }
    bool cancelling = false;
    bool ok = jobs_is_cancelling(runner->store, lane->job_id, &cancelling, err);
    if (stopping || cancelling) {
        job_process_interrupt(&lane->process);
    }
    return ok && note_progress(runner, lane, err);
}

static bool tend(void *context, error *err) {
    runner *runner = context;
    bool stopping = runner->stopping;
    bool ok = true;
    if (!runner->in_charge && flock(runner->lock_file, LOCK_EX | LOCK_NB) == 0) {
        ok = runner->in_charge = jobs_recover(runner->store, err);
    }

    bool busy = false;
    for (size_t i = 0; runner->in_charge && i < runner->devices->count; i++) {
        lane *lane = &runner->lanes[i];
        ok &= lane->job_id ? watch(runner, lane, stopping, err) : stopping || start_next(runner, (int)i, err);
        busy |= lane->process.pid != 0;
    }
    if (stopping && !busy) {
        sem_post(&runner->wound_down);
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
    runner *runner = calloc(1, sizeof *runner + devices->count * sizeof(lane));
    if (!runner) {
        error_out_of_memory(err);
        return NULL;
    }
    runner->devices = devices;
    runner->lock_file = -1;
    runner->ticker = (ticker){.purpose = "run jobs", PERIOD_MS, tend, runner};
    sem_init(&runner->wound_down, false, 0);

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
    while (runner->ticker.running && sem_wait(&runner->wound_down) != 0) {
    }
    ticker_stop(&runner->ticker);

    for (size_t i = 0; i < runner->devices->count; i++) {
        job_process_free(&runner->lanes[i].process);
    }
    if (runner->lock_file >= 0) {
        close(runner->lock_file);
    }
    store_close(runner->store);
    free(runner);
}
