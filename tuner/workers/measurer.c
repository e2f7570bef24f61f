#include "tuner/workers/measurer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/chars.h"
#include "tuner/workers/measure_worker.h"
#include "tuner/workers/time_limits.h"
#include "tuner/workers/worker.h"

/* A reference is written to be plainly right, not fast. */
static const double setting_up_limit_s = 300;

typedef struct {
    measure_setup setup;
    worker process;
    bool awaited; /* Its reply to the latest request has not come. */
    bool died;
    measure_reply reply;
    environment card;
    environment environment; /* Empty until it has had a context. */
} rank_worker;

typedef struct {
    rank_exchange exchange;
    measure_status statuses[];
} shared_memory;

struct measurer {
    double limit_s;
    shared_memory *shared;
    bool disturbed;
    unsigned progress_seen;
    error no_trace;

    /* Ending a context and starting one each take most of a second. Between checks, which time nothing, they overlap.
     */
    bool may_overlap;
    worker retired;

    int ranks;
    rank_worker workers[];
};

static size_t shared_bytes(int ranks) {
    return sizeof(shared_memory) + (size_t)ranks * sizeof(measure_status);
}

static bool ask(measurer *measurer, measure_kind kind, error *err) {
    measure_result nothing;
    return measurer_submit(measurer, &(measure_request){.kind = kind}, err) && measurer_wait(measurer, &nothing, err);
}

measurer *measurer_open(placement placement, const family *family, const compiler *compiler, double limit_s,
                        error *err) {
    measurer *result = calloc(1, sizeof *result + (size_t)placement.ranks * sizeof(rank_worker));
    shared_memory *shared =
        result ? mmap(NULL, shared_bytes(placement.ranks), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)
               : MAP_FAILED;
    if (shared == MAP_FAILED) {
        free(result);
        error_out_of_memory(err);
        return NULL;
    }
    for (int rank = 0; rank < placement.ranks; rank++) {
        result->workers[rank].setup =
            (measure_setup){placement, rank, family, compiler, &shared->statuses[rank], &shared->exchange};
    }
    result->shared = shared;
    result->ranks = placement.ranks;
    result->limit_s = limit_s;

    if (!ask(result, MEASURE_IDENTITY, err)) {
        measurer_close(result);
        return NULL;
    }
    for (int rank = 0; rank < placement.ranks; rank++) {
        result->workers[rank].card = result->workers[rank].environment;
        result->workers[rank].environment = (environment){0};
    }
    return result;
}

bool measurer_occupy(measurer *measurer, error *err) {
    return ask(measurer, MEASURE_NOTHING, err);
}

void measurer_close(measurer *measurer) {
    if (measurer) {
        measurer_rest(measurer);
        munmap(measurer->shared, shared_bytes(measurer->ranks));
        free(measurer);
    }
}

const environment *measurer_environment(const measurer *measurer) {
    return &measurer->workers[0].environment;
}

const environment *measurer_card(const measurer *measurer, int rank) {
    return &measurer->workers[rank].card;
}

bool measurer_is_disturbed(const measurer *measurer) {
    return measurer->disturbed;
}

const char *measurer_tracing_problem(const measurer *measurer) {
    return measurer_environment(measurer)->method == TIMING_CUPTI ? NULL : measurer->no_trace.message;
}

const profile *measurer_profile(const measurer *measurer) {
    return &measurer->shared->statuses[0].profile;
}

static void stop_workers(measurer *measurer) {
    for (int rank = 0; rank < measurer->ranks; rank++) {
        worker_kill(&measurer->workers[rank].process); /* All first: a GPU lets go slowly while others spin on it. */
    }
    for (int rank = 0; rank < measurer->ranks; rank++) {
        worker_stop(&measurer->workers[rank].process);
        measurer->workers[rank].awaited = false;
    }
}

void measurer_rest(measurer *measurer) {
    worker_kill(&measurer->retired);
    stop_workers(measurer);
    worker_stop(&measurer->retired);
}

/* False if any worker is not there to take it. */
static bool send_to_all(measurer *measurer, const measure_request *request) {
    bool sent = true;
    for (int rank = 0; rank < measurer->ranks; rank++) {
        rank_worker *one = &measurer->workers[rank];
        one->setup.status->current = SETTING_UP;
        one->awaited = true;
        one->died = false;
        sent &= one->process.pid && channel_send(one->process.channel, request, sizeof *request);
    }
    return sent;
}

bool measurer_submit(measurer *measurer, const measure_request *request, error *err) {
    measurer->may_overlap = request->is_small && measurer->ranks == 1;
    if (!measurer->may_overlap) {
        worker_stop(&measurer->retired);
    }
    if (!send_to_all(measurer, request)) {
        stop_workers(measurer);
        measurer->shared->exchange.arrivals = 0;
        for (int rank = 0; rank < measurer->ranks; rank++) {
            rank_worker *one = &measurer->workers[rank];
            if (!worker_start(&one->process, measure_worker_serve, &one->setup, err)) {
                measurer_rest(measurer);
                return false;
            }
        }
        send_to_all(measurer, request); /* A death shows as its reply. */
    }
    worker_note_progress(&measurer->workers[0].process);
    return true;
}

int measurer_channel(const measurer *measurer) {
    for (int rank = 0; rank < measurer->ranks; rank++) {
        if (measurer->workers[rank].awaited) {
            return measurer->workers[rank].process.channel;
        }
    }
    return -1;
}

/* Says, where there are several, which rank a failure comes from. What the machine lacks is no rank's fault. */
static bool name_the_rank(const measurer *measurer, const rank_worker *culprit, bool ok, measure_result *result,
                          error *err) {
    if (measurer->ranks > 1 && ok) {
        error told;
        error_set(&told, ERROR_DEVICE, "on rank %d: %s", culprit->setup.rank, result->detail);
        string_copy(result->detail, sizeof result->detail, told.message);
    } else if (measurer->ranks > 1 && err->code != ERROR_UNAVAILABLE) {
        error_prefix(err, "on rank %d", culprit->setup.rank);
    }
    return ok;
}

/* Ends the workers when one died or hangs, and blames the variant that was running. */
static bool reap_worker(measurer *measurer, rank_worker *culprit, outcome outcome, measure_result *result, error *err) {
    worker_ending ending = culprit->died ? worker_stop(&culprit->process) : (worker_ending){0};
    measurer_rest(measurer);
    int current = culprit->setup.status->current;
    if (current == SETTING_UP) {
        return error_set(
            err, ERROR_DEVICE, "the worker %s%s while it opened the GPU, made the inputs or ran the reference",
            outcome == OUTCOME_TIMEOUT ? "hung" : "died with ", outcome == OUTCOME_TIMEOUT ? "" : ending.text);
    }

    *result = (measure_result){
        .outcome = outcome,
        .culprit = (size_t)MAX(current, 0),
        .is_blameless = ending.was_killed,
        .cost_worker = true,
        .is_inconclusive = current == EXCUSED,
    };
    if (outcome == OUTCOME_TIMEOUT) {
        time_limit_describe(TIME_LIMIT_RUN, measurer->limit_s, result->detail, sizeof result->detail);
    } else {
        snprintf(result->detail, sizeof result->detail, "the worker died with %s", ending.text);
    }
    return true;
}

/* Times from two environments must not be compared, as they would be if a new worker were refused CUPTI. */
static bool keep_environment(rank_worker *one, error *err) {
    digest before = environment_fingerprint(&one->environment);
    digest now = environment_fingerprint(&one->reply.environment);
    if (one->environment.uuid[0] && !digest_equal(&before, &now)) {
        return error_set(err, ERROR_UNAVAILABLE,
                         "the driver or the timing method changed during the run; run it again");
    }
    one->environment = one->reply.environment;
    return true;
}

static bool check_alike(const environment *first, const rank_worker *one, error *err) {
    const environment *own = &one->environment;
    if (!string_equal(own->gpu.name, first->gpu.name) || own->gpu.sm_count != first->gpu.sm_count) {
        return error_set(err, ERROR_UNAVAILABLE,
                         "all ranks need one model of GPU, but rank 0 has %s and rank %d has %s; choose them with "
                         "CUDA_VISIBLE_DEVICES",
                         first->gpu.name, one->setup.rank, own->gpu.name);
    }
    return own->method == first->method ||
           error_set(err, ERROR_UNAVAILABLE, "CUPTI works for only one of the ranks 0 and %d", one->setup.rank);
}

/* Of a worker that cannot go on. */
static bool take_final_reply(measurer *measurer, rank_worker *culprit, measure_result *result, error *err) {
    if (culprit->died) {
        return reap_worker(measurer, culprit, OUTCOME_CRASHED, result, err);
    }
    if (measurer->may_overlap) {
        worker_stop(&measurer->retired);
        measurer->retired = culprit->process;
        culprit->process = (worker){0};
    } else {
        measurer_rest(measurer);
    }
    if (culprit->reply.failure.code != ERROR_NONE) {
        *err = culprit->reply.failure;
        return false;
    }
    *result = culprit->reply.result;
    measurer->disturbed = result->disturbed;
    return keep_environment(culprit, err);
}

/* The ranks have agreed on the times among themselves. */
static bool merge_replies(measurer *measurer, measure_result *result, error *err) {
    worker_kill(&measurer->retired);
    *result = measurer->workers[0].reply.result;
    measurer->no_trace = measurer->workers[0].reply.no_trace;
    bool ok = true;
    for (int rank = 0; ok && rank < measurer->ranks; rank++) {
        rank_worker *one = &measurer->workers[rank];
        const measure_result *own = &one->reply.result;
        for (size_t i = 0; i < MEASURE_MAX_CONFIGS; i++) {
            result->each[i].registers = MAX(result->each[i].registers, own->each[i].registers);
            result->each[i].spill_bytes = MAX(result->each[i].spill_bytes, own->each[i].spill_bytes);
        }
        result->disturbed |= own->disturbed;
        result->is_crowded |= own->is_crowded;
        result->free_bytes = MIN(result->free_bytes, own->free_bytes);
        ok = keep_environment(one, err) && check_alike(measurer_environment(measurer), one, err);
    }
    measurer->disturbed = result->disturbed;
    return ok;
}

/* Gives a worker that cannot go on, or NULL. A dead one comes first, since the others may only have missed it. */
static rank_worker *take_replies(measurer *measurer) {
    rank_worker *culprit = NULL;
    for (int rank = 0; rank < measurer->ranks; rank++) {
        rank_worker *one = &measurer->workers[rank];
        if (!one->awaited || !channel_is_ready(one->process.channel, 0)) {
            continue;
        }
        measure_reply *reply = &one->reply;
        one->awaited = false;
        one->died = channel_receive(one->process.channel, reply, sizeof *reply) != sizeof *reply;
        if (one->died || (!culprit && (reply->result.cost_worker || reply->failure.code != ERROR_NONE))) {
            culprit = one;
        }
    }
    return culprit;
}

/* When no rank makes progress. Rank 0's worker keeps the time for all. */
static bool is_overdue(measurer *measurer) {
    worker *timekeeper = &measurer->workers[0].process;
    const measure_status *statuses = measurer->shared->statuses;
    double limit_s =
        statuses[0].current == SETTING_UP ? fmax(measurer->limit_s, setting_up_limit_s) : measurer->limit_s;

    unsigned progress = 0;
    for (int rank = 0; rank < measurer->ranks; rank++) {
        progress += statuses[rank].progress;
    }
    if (progress != measurer->progress_seen) {
        measurer->progress_seen = progress;
        worker_note_progress(timekeeper);
    }
    return worker_silence_s(timekeeper) > limit_s;
}

bool measurer_poll(measurer *measurer, bool *done, measure_result *result, error *err) {
    rank_worker *culprit = take_replies(measurer);
    *done = true;
    if (culprit) {
        return name_the_rank(measurer, culprit, take_final_reply(measurer, culprit, result, err), result, err);
    }
    if (measurer_channel(measurer) < 0) {
        return merge_replies(measurer, result, err);
    }
    *done = is_overdue(measurer);
    return !*done || reap_worker(measurer, &measurer->workers[0], OUTCOME_TIMEOUT, result, err);
}

bool measurer_wait(measurer *measurer, measure_result *result, error *err) {
    bool ok = true;
    for (bool done = false; ok && !done;) {
        channel_is_ready(measurer_channel(measurer), WORKER_POLL_MS);
        ok = measurer_poll(measurer, &done, result, err);
    }
    return ok;
}
