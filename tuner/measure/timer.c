#include "tuner/measure/timer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tuner/measure/rounds.h"

enum {
    ATTEMPTS = 3
};

typedef struct {
    double samples_us[MAX_SAMPLES];
    size_t count;
} series;

static bool enqueue_prelude(const gpu_session *session, l2_state l2, const timed_work *work, error *err) {
    return (!work->prepare || work->prepare(work->context, err)) && probe_prelude(session->probes, l2, err) &&
           rank_group_enqueue_barrier(session->group, err);
}

static bool enqueue_graph(const gpu_session *session, const timed_work *work, error *err) {
    return CUDA(&session->device.cuda, err, cuGraphLaunch, work->graph, session->device.stream);
}

/* A sample spans the graph's operations that follow a prelude. The trace may begin with older work, so it is read
 * backwards. */
static bool read_spans(const activity_list *trace, size_t count, double *samples_us, error *err) {
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    for (size_t i = trace->count; count > 0 && i-- > 0;) {
        const activity *operation = &trace->items[i];
        if (operation->in_graph) {
            start_ns = operation->start_ns;
            end_ns = MAX(end_ns, operation->end_ns);
        } else if (operation->is_prelude && end_ns > 0) {
            samples_us[--count] = 1e-3 * (double)(end_ns - start_ns);
            end_ns = 0;
        } else if (operation->is_prelude) {
            break;
        }
    }
    return count == 0 || error_set(err, ERROR_SYSTEM, "CUPTI's records lack %zu of the samples", count);
}

static bool sample_by_trace(const gpu_session *session, l2_state l2, const timed_work *work, size_t count,
                            double *samples_us, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = enqueue_prelude(session, l2, work, err) && enqueue_graph(session, work, err);
    }

    activity_list trace = {0};
    ok = ok && gpu_session_wait(session, err) && trace_collect(session->trace, &trace, err) &&
         read_spans(&trace, count, samples_us, err);
    free(trace.items);
    return ok;
}

static bool sample_between(const CUevent events[2], const gpu_session *session, l2_state l2, const timed_work *work,
                           double *sample_us, error *err) {
    const cuda_driver *cuda = &session->device.cuda;
    TRY(enqueue_prelude(session, l2, work, err));
    TRY(CUDA(cuda, err, cuEventRecord, events[0], session->device.stream));
    TRY(enqueue_graph(session, work, err));
    TRY(CUDA(cuda, err, cuEventRecord, events[1], session->device.stream));
    TRY(gpu_session_wait(session, err));

    float elapsed_ms = 0;
    TRY(CUDA(cuda, err, cuEventElapsedTime, &elapsed_ms, events[0], events[1]));
    *sample_us = 1e3 * (double)elapsed_ms;
    return true;
}

static bool sample_by_events(const gpu_session *session, l2_state l2, const timed_work *work, size_t count,
                             double *samples_us, error *err) {
    const cuda_driver *cuda = &session->device.cuda;
    CUevent events[2] = {NULL, NULL};
    bool ok = CUDA(cuda, err, cuEventCreate, &events[0], CU_EVENT_DEFAULT) &&
              CUDA(cuda, err, cuEventCreate, &events[1], CU_EVENT_DEFAULT);

    for (size_t i = 0; ok && i < count; i++) {
        ok = sample_between(events, session, l2, work, &samples_us[i], err);
    }

    for (size_t i = 0; i < 2 && events[i]; i++) {
        cuda->cuEventDestroy(events[i]);
    }
    return ok;
}

/* A sample is its slowest rank's. All ranks then hold the same numbers, and so decide alike when to stop. */
static bool extend(const gpu_session *session, l2_state l2, const timed_work *work, size_t count, series *series,
                   error *err) {
    double *samples_us = series->samples_us + series->count;
    series->count += count;
    if (!(session->trace ? sample_by_trace : sample_by_events)(session, l2, work, count, samples_us, err)) {
        return false;
    }
    rank_group_max(session->group, samples_us, count);
    return true;
}

static bool is_disturbed(const gpu_session *session) {
    return rank_group_any(session->group, gpu_session_is_disturbed(session));
}

static bool sample_until_settled(const gpu_session *session, l2_state l2, const timed_work *work, double best_us,
                                 timing *result, error *err) {
    series taken = {0};
    *result = (timing){0};
    for (size_t wanted = 0; (wanted = timing_samples_wanted(result, best_us)) > 0;) {
        if (!extend(session, l2, work, wanted, &taken, err)) {
            return false;
        }
        *result = timing_summarize(taken.samples_us, taken.count);
    }
    result->disturbed = is_disturbed(session);
    return true;
}

bool timer_trial(const gpu_session *session, l2_state l2, const timed_work *work, double best_us, timing *result,
                 error *err) {
    bool ok = sample_until_settled(session, l2, work, best_us, result, err);
    for (int attempt = 1; ok && result->disturbed && attempt < ATTEMPTS; attempt++) {
        ok = sample_until_settled(session, l2, work, best_us, result, err);
    }
    return ok;
}

static bool take_turn(const gpu_session *session, l2_state l2, const timed_work *work, rounds *so_far, error *err) {
    series taken = {0};
    size_t unkept = rounds_warm_ups(so_far);
    if (!extend(session, l2, work, unkept + rounds_samples_wanted(so_far), &taken, err)) {
        return false;
    }
    rounds_add(so_far, taken.samples_us + unkept, taken.count - unkept);
    return true;
}

static bool are_settled(const rounds *all, size_t count) {
    bool settled = true;
    for (size_t i = 0; i < count; i++) {
        settled &= rounds_are_settled(&all[i]);
    }
    return settled;
}

static bool take_turns(const gpu_session *session, l2_state l2, const timed_work *works, size_t count,
                       const mover *mover, rounds *all, bool *disturbed, error *err) {
    memset(all, 0, count * sizeof *all);
    *disturbed = false;

    bool ok = true;
    for (size_t round = 0; ok && !are_settled(all, count); round++) {
        ok = round == 0 || !mover || mover->move(mover->context, err);
        for (size_t turn = 0; ok && turn < count; turn++) {
            size_t i = (round + turn) % count;
            ok = rounds_are_spent(&all[i]) || take_turn(session, l2, &works[i], &all[i], err);
        }
        *disturbed = *disturbed || (ok && is_disturbed(session));
    }
    return ok;
}

bool timer_compare(const gpu_session *session, l2_state l2, const timed_work *works, size_t count, const mover *mover,
                   timing *results, error *err) {
    rounds *all = calloc(count, sizeof *all);
    bool ok = all || error_out_of_memory(err);

    bool disturbed = true;
    for (int attempt = 0; ok && disturbed && attempt < ATTEMPTS; attempt++) {
        ok = take_turns(session, l2, works, count, mover, all, &disturbed, err);
    }
    for (size_t i = 0; ok && i < count; i++) {
        results[i] = rounds_summarize(&all[i]);
        results[i].disturbed = disturbed;
    }
    free(all);
    return ok;
}
