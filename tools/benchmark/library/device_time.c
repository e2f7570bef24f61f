#include "tools/benchmark/library/device_time.h"

#include <stdlib.h>
#include <sys/param.h>

#include "tuner/measure/statistics.h"
#include "tuner/measure/timer.h"

enum {
    SAMPLES = 25
};

static bool fill_inputs(const subject *subject, const gpu_session *session, error *err) {
    const family *family = subject->plan->family;
    bool ok = true;
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        const plan_buffer *sized = &subject->plan->buffers[i];
        device_array array = {.address = subject->buffers[i], .type = sized->type, .count = sized->count};
        ok = family->buffers[i].role != ROLE_INPUT ||
             probe_fill(session->probes, array, family->cases[0].fills[i], i, err);
    }
    return ok;
}

/* A sample is all that follows a prelude. The trace begins with older work, so it is read backwards. */
static bool read_spans(const activity_list *trace, double *samples_us, error *err) {
    size_t count = 0;
    uint64_t end_ns = 0;
    for (size_t i = trace->count; count < SAMPLES && i-- > 0;) {
        if (!trace->items[i].is_prelude) {
            end_ns = MAX(end_ns, trace->items[i].end_ns);
        } else if (end_ns > 0) {
            samples_us[count++] = 1e-3 * (double)(end_ns - trace->items[i + 1].start_ns);
            end_ns = 0;
        }
    }
    return count == SAMPLES || error_set(err, ERROR_SYSTEM, "CUPTI's records lack some of the samples");
}

/* The last buffer takes turns with `spare`, which may be that very buffer. */
static bool time_on_stream(subject *subject, const gpu_session *session, void *spare, double *time_us, error *err) {
    void **last = &subject->operands[subject->call.buffer_count - 1];
    void *own = *last;
    bool ok = subject_call(subject, err) && gpu_session_wait(session, err);
    for (int i = 0; ok && i < SAMPLES; i++) {
        *last = i % 2 ? spare : own;
        ok = probe_prelude(session->probes, L2_COLD, err) && subject_call(subject, err);
    }

    *last = own;

    activity_list trace = {0};
    double samples_us[SAMPLES];
    ok = ok && gpu_session_wait(session, err) && trace_collect(session->trace, &trace, err) &&
         read_spans(&trace, samples_us, err);
    *time_us = ok ? timing_summarize(samples_us, SAMPLES).time_us : 0;
    free(trace.items);
    return ok;
}

static bool time_in_graph(subject *subject, const gpu_session *session, double *time_us, error *err) {
    timed_work work = {.graph = device_capture(&session->device, subject_call, subject, err)};
    timing measured = {0};
    bool ok = work.graph && timer_compare(session, L2_COLD, &work, 1, NULL, &measured, err);
    *time_us = measured.time_us;
    if (work.graph) {
        session->device.cuda.cuGraphExecDestroy(work.graph);
    }
    return ok;
}

static bool time_all_ways(subject *subject, const gpu_session *session, void *last, void *spare, device_times *result,
                          error *err) {
    TRY(time_on_stream(subject, session, last, &result->stream_us, err));
    TRY(time_on_stream(subject, session, spare, &result->moving_us, err));
    return time_in_graph(subject, session, &result->graph_us, err);
}

bool device_time(subject *subject, const gpu_session *session, device_times *result, error *err) {
    if (!session->trace) {
        *err = session->no_trace;
        return false;
    }
    void *last = subject->operands[subject->call.buffer_count - 1];
    size_t index = 0;
    while (subject->buffers[index] != (CUdeviceptr)last) {
        index++;
    }

    CUdeviceptr spare = 0;
    size_t bytes = subject->plan->buffers[index].bytes;
    TRY(fill_inputs(subject, session, err));
    TRY(device_allocate(&session->device, bytes, &spare, err));
    bool ok = device_copy(&session->device, spare, (CUdeviceptr)last, bytes, err) &&
              time_all_ways(subject, session, last, (void *)spare, result, err);
    device_free(&session->device, spare);
    return ok;
}
