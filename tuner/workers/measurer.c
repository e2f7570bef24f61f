#include "tuner/workers/measurer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "tuner/workers/measure_worker.h"
#include "tuner/workers/worker.h"

/* A reference is written to be plainly right, not fast. */
static const double setting_up_limit_s = 300;

struct measurer {
    measure_setup setup;
    double limit_s;
    worker process;
    bool busy;
    bool disturbed;
    unsigned progress_seen;
    environment environment;
    error no_trace;
};

measurer *measurer_open(int ordinal, const family *family, const compiler *compiler, double limit_s, error *err) {
    measurer *result = calloc(1, sizeof *result);
    void *status = result
                       ? mmap(NULL, sizeof(measure_status), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)
                       : MAP_FAILED;
    if (status == MAP_FAILED) {
        free(result);
        error_out_of_memory(err);
        return NULL;
    }
    result->setup = (measure_setup){ordinal, family, compiler, status};
    result->limit_s = limit_s;

    measure_result nothing;
    if (!measurer_submit(result, &(measure_request){.kind = MEASURE_NOTHING}, err) ||
        !measurer_wait(result, &nothing, err)) {
        measurer_close(result);
        return NULL;
    }
    return result;
}

void measurer_close(measurer *measurer) {
    if (measurer) {
        measurer_rest(measurer);
        munmap(measurer->setup.status, sizeof(measure_status));
        free(measurer);
    }
}

const environment *measurer_environment(const measurer *measurer) {
    return &measurer->environment;
}

bool measurer_is_disturbed(const measurer *measurer) {
    return measurer->disturbed;
}

const char *measurer_tracing_problem(const measurer *measurer) {
    return measurer->environment.method == TIMING_CUPTI ? NULL : measurer->no_trace.message;
}

const profile *measurer_profile(const measurer *measurer) {
    return &measurer->setup.status->profile;
}

void measurer_rest(measurer *measurer) {
    worker_stop(&measurer->process);
    measurer->busy = false;
}

bool measurer_submit(measurer *measurer, const measure_request *request, error *err) {
    worker *process = &measurer->process;
    measurer->setup.status->current = SETTING_UP;
    if (!process->pid || !channel_send(process->channel, request, sizeof *request)) {
        worker_stop(process);
        if (!worker_start(process, measure_worker_serve, &measurer->setup, err)) {
            return false;
        }
        channel_send(process->channel, request, sizeof *request); /* A death shows as its reply. */
    }
    worker_note_progress(process);
    measurer->busy = true;
    return true;
}

int measurer_channel(const measurer *measurer) {
    return measurer->busy ? measurer->process.channel : -1;
}

/* Ends a worker that died or hangs, and lays that on the variant that was running. */
static bool bury(measurer *measurer, outcome outcome, measure_result *result, error *err) {
    worker_ending ending = worker_stop(&measurer->process);
    int current = measurer->setup.status->current;
    if (current == SETTING_UP) {
        return error_set(
            err, ERROR_DEVICE, "the worker %s%s while it opened the GPU, made the inputs or ran the reference",
            outcome == OUTCOME_TIMEOUT ? "hung" : "died with ", outcome == OUTCOME_TIMEOUT ? "" : ending.text);
    }

    *result = (measure_result){.outcome = outcome, .culprit = (size_t)current};
    if (outcome == OUTCOME_TIMEOUT) {
        snprintf(result->detail, sizeof result->detail,
                 "it was still running after %g s; to allow more, use --timeout with --fresh", measurer->limit_s);
    } else {
        snprintf(result->detail, sizeof result->detail, "the worker died with %s", ending.text);
    }
    return true;
}

/* Times from two environments must not be compared, as they would be if a new worker were refused CUPTI. */
static bool keep_environment(measurer *measurer, const measure_reply *reply, error *err) {
    digest before = environment_fingerprint(&measurer->environment);
    digest now = environment_fingerprint(&reply->environment);
    if (measurer->environment.uuid[0] && !digest_equal(&before, &now)) {
        return error_set(err, ERROR_UNAVAILABLE,
                         "the driver or the timing method changed during the run; run it again");
    }
    measurer->environment = reply->environment;
    measurer->no_trace = reply->no_trace;
    return true;
}

static bool take_reply(measurer *measurer, measure_result *result, error *err) {
    measure_reply reply;
    if (channel_receive(measurer->process.channel, &reply, sizeof reply) != sizeof reply) {
        return bury(measurer, OUTCOME_CRASHED, result, err);
    }

    if (reply.worn_out || reply.failure.code != ERROR_NONE) {
        worker_stop(&measurer->process);
    }
    if (reply.failure.code != ERROR_NONE) {
        *err = reply.failure;
        return false;
    }
    *result = reply.result;
    measurer->disturbed = result->disturbed;
    return keep_environment(measurer, &reply, err);
}

static bool is_overdue(measurer *measurer) {
    const measure_status *status = measurer->setup.status;
    double limit_s = status->current == SETTING_UP ? fmax(measurer->limit_s, setting_up_limit_s) : measurer->limit_s;

    unsigned progress = status->progress;
    if (progress != measurer->progress_seen) {
        measurer->progress_seen = progress;
        worker_note_progress(&measurer->process);
    }
    return worker_silence_s(&measurer->process) > limit_s;
}

bool measurer_poll(measurer *measurer, bool *done, measure_result *result, error *err) {
    bool replied = channel_is_ready(measurer->process.channel, 0);
    *done = replied || is_overdue(measurer);
    measurer->busy = !*done;
    return !*done || (replied ? take_reply(measurer, result, err) : bury(measurer, OUTCOME_TIMEOUT, result, err));
}

bool measurer_wait(measurer *measurer, measure_result *result, error *err) {
    bool ok = true;
    for (bool done = false; ok && !done;) {
        channel_is_ready(measurer->process.channel, WORKER_POLL_MS);
        ok = measurer_poll(measurer, &done, result, err);
    }
    return ok;
}
