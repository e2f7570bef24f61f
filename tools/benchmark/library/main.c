/* What going through libtuner costs: on the host beside a bare launch, and on the GPU beside the stored time. */
#include <stdio.h>

#include "base/chars.h"
#include "base/table.h"
#include "kernels/manifest/catalog.h"
#include "tools/benchmark/library/device_time.h"
#include "tools/benchmark/library/host_time.h"

typedef struct {
    tuner_results *results;
    compiler compiler;
    const device *device;
    const gpu_session *gpu;
    table table;
} session;

static void begin_row(session *session, const subject *subject) {
    text_append(table_cell(&session->table), subject->plan->family->name);
    text_append(table_cell(&session->table), text_string(&subject->shape));
}

static bool add_host_row(session *session, subject *subject, error *err) {
    const plan *plan = subject->plan;
    host_times times;
    if (plan->steps.count != 1 || plan->kernels.count != 1) {
        return true;
    }
    if (!host_time(subject, &session->compiler, &times, err)) {
        return false;
    }

    begin_row(session, subject);
    text_printf(table_cell(&session->table), "%.2f", times.bare_us);
    text_printf(table_cell(&session->table), "%.2f", times.library_us);
    text_printf(table_cell(&session->table), "%.2f", times.library_us - times.bare_us);
    return true;
}

static bool add_device_row(session *session, subject *subject, error *err) {
    device_times times;
    if (subject->stored_us == 0 || subject->plan->steps.count == 1) {
        return true;
    }
    if (!device_time(subject, session->gpu, &times, err)) {
        return false;
    }

    begin_row(session, subject);
    text_printf(table_cell(&session->table), "%zu", subject->plan->steps.count);
    text_printf(table_cell(&session->table), "%.1f", subject->stored_us);
    const double measured_us[] = {times.stream_us, times.moving_us, times.graph_us};
    for (size_t i = 0; i < COUNT_OF(measured_us); i++) {
        text_printf(table_cell(&session->table), "%.1f (%+.1f%%)", measured_us[i],
                    100 * (measured_us[i] / subject->stored_us - 1));
    }
    return true;
}

/* A row for each of the first `most_shapes` shapes of every family of one GPU, where `add_row` has one. */
static bool print_table(session *state, const char *headings, size_t most_shapes,
                        bool (*add_row)(session *, subject *, error *), error *err) {
    catalog known;
    state->table = table_begin(headings);
    bool ok = catalog_list(&known, err);
    for (size_t i = 0; ok && i < known.count; i++) {
        family *family = catalog_load(known.names[i], err);
        ok = family != NULL;
        for (size_t j = 0; ok && !family->ranks.exist && j < family->shape_count && j < most_shapes; j++) {
            subject subject;
            ok = subject_open(state->results, state->device, family, &family->shapes[j], &subject, err) &&
                 add_row(state, &subject, err);
            subject_close(&subject);
        }
        family_free(family);
    }
    catalog_free(&known);

    text out = {0};
    table_finish(&state->table, &out);
    printf("\n%s", text_string(&out));
    text_free(&out);
    return ok;
}

static bool run(const char *path, error *err) {
    session session = {0};
    tuner_error failure;
    if (tuner_open(path, &session.results, &failure)) {
        return error_set(err, ERROR_INVALID, "%s", failure.message);
    }

    device untraced = {0};
    session.device = &untraced;
    bool ok = compiler_open(&session.compiler, err) && device_open(0, &untraced, err) &&
              printf("%s. Medians, in microseconds.\n", untraced.environment.gpu.name) > 0 &&
              print_table(&session, "<family|<shape|>bare launch|>tuner_run|>added", 1, add_host_row, err);

    gpu_session *gpu = ok ? gpu_session_open(0, &session.compiler, err) : NULL;
    session.gpu = gpu;
    session.device = gpu ? &gpu->device : NULL;
    ok = gpu && print_table(&session, "<family|<shape|>steps|>stored|>on a stream|>moving buffers|>in a graph",
                            SIZE_MAX, add_device_row, err);

    tuner_close(session.results);
    gpu_session_close(gpu);
    device_close(&untraced);
    compiler_close(&session.compiler);
    return ok;
}

int main(int argc, char **argv) {
    if (argc > 2 || (argc == 2 && argv[1][0] == '-')) {
        fputs("usage: tools/bench-library [DATABASE or EXPORT]\n", stderr);
        return 2;
    }
    error err = {0};
    if (!run(argv[1], &err)) {
        fprintf(stderr, "tools/bench-library: %s\n", err.message);
        return 1;
    }
    return 0;
}
