#include "tuner/measure/timer.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tuner/measure/statistics.h"

enum {
    ROUNDS = 9,
    ATTEMPTS = 3
};

typedef struct {
    double samples_us[MAX_SAMPLES];
    size_t count;
    size_t batch;
} series;

static bool enqueue_prelude(const rig *rig, l2_state l2, const timed_work *work, error *err) {
    return (!work->prepare || work->prepare(work->context, err)) && probe_prelude(rig->probes, l2, err) &&
           team_align(rig->team, err);
}

static bool enqueue_graph(const rig *rig, const timed_work *work, error *err) {
    return CUDA(&rig->device.cuda, err, cuGraphLaunch, work->graph, rig->device.stream);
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

static bool sample_by_trace(const rig *rig, l2_state l2, const timed_work *work, size_t count, double *samples_us,
                            error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = enqueue_prelude(rig, l2, work, err) && enqueue_graph(rig, work, err);
    }

    activity_list trace = {0};
    ok = ok && rig_wait(rig, err) && trace_collect(rig->trace, &trace, err) &&
         read_spans(&trace, count, samples_us, err);
    free(trace.items);
    return ok;
}

static bool sample_by_events(const rig *rig, l2_state l2, const timed_work *work, size_t count, double *samples_us,
                             error *err) {
    const cuda_driver *cuda = &rig->device.cuda;
    CUevent events[2] = {NULL, NULL};
    bool ok = CUDA(cuda, err, cuEventCreate, &events[0], CU_EVENT_DEFAULT) &&
              CUDA(cuda, err, cuEventCreate, &events[1], CU_EVENT_DEFAULT);

    for (size_t i = 0; ok && i < count; i++) {
        float elapsed_ms = 0;
        ok = enqueue_prelude(rig, l2, work, err) && CUDA(cuda, err, cuEventRecord, events[0], rig->device.stream) &&
             enqueue_graph(rig, work, err) && CUDA(cuda, err, cuEventRecord, events[1], rig->device.stream) &&
             rig_wait(rig, err) && CUDA(cuda, err, cuEventElapsedTime, &elapsed_ms, events[0], events[1]);
        samples_us[i] = 1e3 * (double)elapsed_ms;
    }

    for (size_t i = 0; i < 2 && events[i]; i++) {
        cuda->cuEventDestroy(events[i]);
    }
    return ok;
}

/* A sample is its slowest rank's. All ranks then hold the same numbers, and so decide alike when to stop. */
static bool extend(const rig *rig, l2_state l2, const timed_work *work, size_t count, series *series, error *err) {
    double *samples_us = series->samples_us + series->count;
    series->count += count;
    if (!(rig->trace ? sample_by_trace : sample_by_events)(rig, l2, work, count, samples_us, err)) {
        return false;
    }
    team_maximize(rig->team, samples_us, count);
    return true;
}

static bool is_disturbed(const rig *rig) {
    return team_any(rig->team, monitor_is_disturbed(&rig->monitor));
}

static bool sample_until_settled(const rig *rig, l2_state l2, const timed_work *work, double best_us, timing *result,
                                 error *err) {
    series taken = {0};
    *result = (timing){0};
    for (size_t wanted = 0; (wanted = timing_samples_wanted(result, best_us)) > 0;) {
        if (!extend(rig, l2, work, wanted, &taken, err)) {
            return false;
        }
        *result = timing_summarize(taken.samples_us, taken.count);
    }
    result->disturbed = is_disturbed(rig);
    return true;
}

bool timer_trial(const rig *rig, l2_state l2, const timed_work *work, double best_us, timing *result, error *err) {
    bool ok = sample_until_settled(rig, l2, work, best_us, result, err);
    for (int attempt = 1; ok && result->disturbed && attempt < ATTEMPTS; attempt++) {
        ok = sample_until_settled(rig, l2, work, best_us, result, err);
    }
    return ok;
}

/* A first sample of each, which is not kept, warms it up and sizes its batches. */
static bool take_turns(const rig *rig, l2_state l2, const timed_work *works, size_t count, series *all, bool *disturbed,
                       error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        all[i].count = 0;
        ok = extend(rig, l2, &works[i], 1, &all[i], err);
        all[i] = (series){.batch = timing_batch_size(all[i].samples_us[0])};
    }

    *disturbed = false;
    for (size_t round = 0; ok && round < ROUNDS; round++) {
        for (size_t turn = 0; ok && turn < count; turn++) {
            size_t i = (round + turn) % count;
            ok = extend(rig, l2, &works[i], all[i].batch, &all[i], err);
        }
        *disturbed = *disturbed || (ok && is_disturbed(rig));
    }
    return ok;
}

bool timer_compare(const rig *rig, l2_state l2, const timed_work *works, size_t count, timing *results, error *err) {
    series *all = calloc(count, sizeof *all);
    bool ok = all || error_out_of_memory(err);

    bool disturbed = true;
    for (int attempt = 0; ok && disturbed && attempt < ATTEMPTS; attempt++) {
        ok = take_turns(rig, l2, works, count, all, &disturbed, err);
    }
    for (size_t i = 0; ok && i < count; i++) {
        results[i] = timing_summarize(all[i].samples_us, all[i].count);
        results[i].disturbed = disturbed;
    }
    free(all);
    return ok;
}
