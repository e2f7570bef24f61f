#include "tuner/measure/profile.h"

#include <stdlib.h>

#include "base/chars.h"
#include "kernels/runtime/executable.h"
#include "tuner/measure/statistics.h"

enum {
    RUNS = 5
};

typedef struct {
    const loaded_variant *variant;
    l2_state l2;
} profiled_variant;

typedef struct {
    const gpu_session *session;
    CUdeviceptr memory;
    size_t bytes;
    double flops;
} roofline_test;

static bool enqueue_read(void *context, error *err) {
    const roofline_test *test = context;
    return probe_read(test->session->probes, test->memory, test->bytes, err);
}

static bool enqueue_arithmetic(void *context, error *err) {
    roofline_test *test = context;
    return probe_multiply_add(test->session->probes, test->memory, &test->flops, err);
}

static bool time_roofline(roofline_test *test, timed_work works[2], roofline *result, error *err) {
    const device *device = &test->session->device;
    timing times[2];
    TRY(device_allocate(device, test->bytes, &test->memory, err));
    TRY(device_set(device, test->memory, 0, test->bytes, err));
    TRY(works[0].graph = device_capture(device, enqueue_read, test, err));
    TRY(works[1].graph = device_capture(device, enqueue_arithmetic, test, err));
    TRY(timer_compare(test->session, L2_COLD, works, 2, NULL, times, err));
    *result = (roofline){1e-3 * (double)test->bytes / times[0].time_us, 1e-6 * test->flops / times[1].time_us};
    return true;
}

static bool measure_roofline(const gpu_session *session, roofline *result, error *err) {
    const device *device = &session->device;
    roofline_test test = {.session = session, .bytes = 16 * device->l2_bytes};
    timed_work works[2] = {{0}};
    bool ok = time_roofline(&test, works, result, err);

    for (size_t i = 0; i < COUNT_OF(works) && works[i].graph; i++) {
        device->cuda.cuGraphExecDestroy(works[i].graph);
    }
    device_free(device, test.memory);
    return ok;
}

static bool prepare(void *context, error *err) {
    const profiled_variant *subject = context;
    const problem_buffers *buffers = subject->variant->buffers;
    return gpu_session_wait(buffers->session, err) && problem_buffers_restore(buffers, err) &&
           probe_prelude(buffers->session->probes, subject->l2, err);
}

static bool run_step(void *context, size_t step, error *err) {
    return loaded_variant_enqueue_step(((const profiled_variant *)context)->variant, step, err);
}

/* A step is one operation, after a copy for each constant that it sets. */
static size_t count_operations(const plan_step *step) {
    size_t count = 1;
    for (size_t i = 0; i < step->launch.constant_count; i++) {
        count += step->launch.constants[i].bytes > 0;
    }
    return count;
}

/* The operations since the latest prelude. */
static size_t count_traced(const activity_list *trace) {
    size_t count = 0;
    while (count < trace->count && !trace->items[trace->count - count - 1].is_prelude) {
        count++;
    }
    return count;
}

/* The trace ends with the steps' operations, in order. Any beyond their number are a call's, if there is just one. */
static bool time_one_run(const gpu_session *session, profiled_variant *subject, size_t run, double (*samples_us)[RUNS],
                         error *err) {
    const plan *plan = subject->variant->plan;
    size_t count = 0;
    size_t calls = 0;
    bool ok = prepare(subject, err);
    for (size_t i = 0; ok && i < plan->steps.count; i++) {
        count += count_operations(&plan->steps.items[i]);
        calls += plan->steps.items[i].kind == STEP_CALL;
        ok = run_step(subject, i, err);
    }

    activity_list trace = {0};
    ok = ok && gpu_session_wait(session, err) && trace_collect(session->trace, &trace, err);
    size_t more = calls == 1 && count_traced(&trace) > count ? count_traced(&trace) - count : 0;
    count += more;
    ok = ok && ((trace.count > count && trace.items[trace.count - count - 1].is_prelude) ||
                error_set(err, ERROR_UNAVAILABLE, "CUPTI's records do not match the plan's steps one to one"));
    for (size_t i = 0, next = trace.count - count; ok && i < plan->steps.count; i++) {
        uint64_t start_ns = trace.items[next].start_ns;
        next += count_operations(&plan->steps.items[i]) + (plan->steps.items[i].kind == STEP_CALL ? more : 0);
        samples_us[i][run] = 1e-3 * (double)(trace.items[next - 1].end_ns - start_ns);
    }
    free(trace.items);
    return ok;
}

static bool time_steps(const gpu_session *session, profiled_variant *subject, profile *result, error *err) {
    size_t count = subject->variant->plan->steps.count;
    double(*samples_us)[RUNS] = calloc(count + 1, sizeof *samples_us);
    bool ok = samples_us || error_out_of_memory(err);
    for (size_t run = 0; ok && run < RUNS; run++) {
        ok = time_one_run(session, subject, run, samples_us, err);
    }
    for (size_t i = 0; ok && i < count; i++) {
        result->steps[i].time_us = timing_summarize(samples_us[i], RUNS).time_us;
    }
    free(samples_us);
    return ok;
}

static bool count_steps(profiler *profiler, profiled_variant *subject, profile *result, error *err) {
    size_t count = subject->variant->plan->steps.count;
    counter_values *values = calloc(count, sizeof *values);
    bool ok = (values || error_out_of_memory(err)) &&
              (profiler->counters || (profiler->counters = counters_open(&profiler->session->device, err))) &&
              counters_collect(profiler->counters, &(counted_work){prepare, run_step, subject, count}, values, err);
    for (size_t i = 0; ok && i < count; i++) {
        result->steps[i].counters = values[i];
    }
    free(values);
    return ok;
}

/* Fails only when the GPU does, or the trace cannot be resumed. */
static bool examine_steps(profiler *profiler, profiled_variant *subject, profile *result, error *err) {
    gpu_session *session = profiler->session;
    result->has_times = time_steps(session, subject, result, err);
    if (result->has_times) {
        trace_stop(session->trace);
        result->has_counters = count_steps(profiler, subject, result, err);
    }

    bool ok = result->has_counters || err->code != ERROR_DEVICE;
    string_copy(result->lacks, sizeof result->lacks, result->has_counters ? "" : err->message);
    return ok && (!result->has_times || trace_start(err));
}

bool profiler_run(profiler *profiler, const loaded_variant *variant, l2_state l2, profile *result, error *err) {
    const plan *plan = variant->plan;
    if (profiler->roofline.gb_per_s == 0 && !measure_roofline(profiler->session, &profiler->roofline, err)) {
        return false;
    }
    result->roofline = profiler->roofline;
    result->has_times = result->has_counters = false;

    if (plan->steps.count > PROFILE_MAX_STEPS) {
        string_copy(result->lacks, sizeof result->lacks, "the plan has too many steps to examine one by one");
        return true;
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        const plan_step *step = &plan->steps.items[i];
        const function *kernel =
            step->kind == STEP_LAUNCH ? executable_function(variant->executable, step->launch.kernel) : NULL;
        result->steps[i].registers = kernel ? kernel->registers : 0;
        result->steps[i].spill_bytes = kernel ? kernel->local_bytes : 0;
    }

    if (!profiler->session->trace) {
        string_copy(result->lacks, sizeof result->lacks, profiler->session->no_trace.message);
        return true;
    }
    return examine_steps(profiler, &(profiled_variant){variant, l2}, result, err);
}
