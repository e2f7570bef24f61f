#include "tuner/measure/problem_buffers.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/plan/content.h"
#include "kernels/runtime/executable.h"
#include "tuner/measure/guarded.h"

static buffer_role role_of(const problem_buffers *buffers, size_t index) {
    return buffers->problem.family->buffers[index].role;
}

static bool enqueue_plan(const problem_buffers *buffers, size_t plan_index, error *err) {
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        addresses[i] = buffers->arrays[i].address;
    }
    return executable_enqueue(buffers->executables[plan_index], addresses, buffers->session->device.stream, err);
}

static const buffer *buffer_at(const problem_buffers *buffers, size_t index) {
    return &buffers->problem.family->buffers[index];
}

/* Queues a copy of the buffer as it is now. */
static bool snapshot(const problem_buffers *buffers, size_t index, CUdeviceptr *copy, error *err) {
    const device *device = &buffers->session->device;
    size_t bytes = device_array_bytes(buffers->arrays[index]);
    return device_allocate(device, bytes, copy, err) &&
           device_copy(device, *copy, buffers->arrays[index].address, bytes, err);
}

/* Makes a buffer's elements on the host, and copies them to `address`. */
static bool upload(const problem_buffers *buffers, size_t index, const fill *fill, CUdeviceptr address, error *err) {
    const plan_buffer *sized = &buffers->plans.plans[PLAN_REFERENCE]->buffers[index];
    content made;
    bool ok = content_make(&buffers->problem, fill, sized, &made, err) &&
              device_write(&buffers->session->device, address, made.elements, sized->bytes, err) &&
              gpu_session_wait(buffers->session, err);
    text_free(&made.storage);
    return ok || error_prefix(err, "%s", buffer_at(buffers, index)->name);
}

static bool make_inputs(problem_buffers *buffers, size_t case_index, error *err) {
    case_data *data = &buffers->cases[case_index];
    size_t count = buffers->problem.family->buffer_count;
    rng seeds = {case_index + (size_t)buffers->problem.family->ranks.rank * FAMILY_MAX_CASES};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const fill *fill = &data->input->fills[i];
        if (buffer_is_read(buffer_at(buffers, i))) {
            ok = fill->file || fill->formula
                     ? upload(buffers, i, fill, buffers->arrays[i].address, err)
                     : probe_fill(buffers->session->probes, buffers->arrays[i], *fill, rng_next(&seeds), err);
        }
    }

    ok = ok && enqueue_plan(buffers, PLAN_FIRST_CASE + case_index, err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = !buffer_is_read(buffer_at(buffers, i)) || snapshot(buffers, i, &data->originals[i], err);
    }
    return ok && gpu_session_wait(buffers->session, err);
}

static bool scale_tolerance(const problem_buffers *buffers, case_data *data, error *err) {
    const tolerance *given = &data->input->tolerance;
    data->absolute = given->absolute;
    data->relative = given->relative;
    if (given->scale_buffer < 0) {
        return true;
    }

    device_array array = buffers->arrays[given->scale_buffer];
    double scale = NAN;
    if (array.type == ELEMENT_F64 && array.count > 0 &&
        !device_read(&buffers->session->device, &scale, array.address, sizeof scale, err)) {
        return false;
    }
    data->absolute += given->relative * scale;
    data->relative = 0;
    return (isfinite(scale) && scale >= 0) ||
           error_set(err, ERROR_INVALID, "%s must begin with a finite f64, 0 or more, for the tolerance",
                     buffers->problem.family->buffers[given->scale_buffer].name);
}

/* What the manifest expects of a buffer comes before what the reference has just written there. */
static bool keep_expected(const problem_buffers *buffers, case_data *data, error *err) {
    const family *family = buffers->problem.family;
    bool ok = true;
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        const fill *stated = &data->input->expected[i];
        if (stated->kind == FILL_DEFAULT) {
            ok = !buffer_is_written(buffer_at(buffers, i)) || family->reference.count == 0 ||
                 snapshot(buffers, i, &data->expected[i], err);
        } else if (stated->kind != FILL_ANYTHING) {
            ok = device_allocate(&buffers->session->device, device_array_bytes(buffers->arrays[i]), &data->expected[i],
                                 err) &&
                 upload(buffers, i, stated, data->expected[i], err);
        }
    }
    return ok && gpu_session_wait(buffers->session, err);
}

/* A second run, judged as a variant's would be, exposes a reference that skips elements or is not repeatable. */
static bool check_reference(const problem_buffers *buffers, size_t case_index, error *err) {
    check_result own;
    return problem_buffers_stage(buffers, case_index, err) && enqueue_plan(buffers, PLAN_REFERENCE, err) &&
           problem_buffers_judge(buffers, case_index, buffers->arrays, &own, err) &&
           (!own.wrong ||
            error_set(err, ERROR_INVALID, "it fails its own check, and must write every element of each output: %s",
                      own.reason));
}

static bool make_expected(problem_buffers *buffers, size_t case_index, error *err) {
    const family *family = buffers->problem.family;
    case_data *data = &buffers->cases[case_index];
    if (family->reference.count == 0) {
        return (keep_expected(buffers, data, err) && scale_tolerance(buffers, data, err)) ||
               error_prefix(err, "the expected outputs of case %s", data->input->name);
    }
    return (problem_buffers_stage(buffers, case_index, err) && enqueue_plan(buffers, PLAN_REFERENCE, err) &&
            keep_expected(buffers, data, err) && scale_tolerance(buffers, data, err) &&
            check_reference(buffers, case_index, err)) ||
           error_prefix(err, "the reference%s",
                        family->default_is_reference ? ", which is the default configuration" : "");
}

static bool allocate_arrays(problem_buffers *buffers, error *err) {
    const family *family = buffers->problem.family;
    bool ok = device_allocate(&buffers->session->device, OUTPUT_CHECK_BYTES, &buffers->findings, err);
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        const plan_buffer *sized = &buffers->plans.plans[PLAN_REFERENCE]->buffers[i];
        buffer_role role = role_of(buffers, i);
        if (role == ROLE_RESIDUAL && (!element_is_float(sized->type) || sized->count == 0)) {
            return error_set(err, ERROR_INVALID, "the residual %s must hold floating-point elements",
                             family->buffers[i].name);
        }
        if (role != ROLE_SCRATCH || family->default_is_reference) {
            ok = guarded_allocate(buffers->session, sized, &buffers->arrays[i], err) &&
                 (family->buffers[i].zeroed
                      ? device_set(&buffers->session->device, buffers->arrays[i].address, 0, sized->bytes, err)
                      : probe_poison(buffers->session->probes, buffers->arrays[i], 0, err));
        }
    }
    return ok;
}

static bool set_up(problem_buffers *buffers, error *err) {
    const family *family = buffers->problem.family;
    bool ok = verification_build(&buffers->problem, &buffers->plans, err) && allocate_arrays(buffers, err);
    for (size_t i = 0; ok && i < buffers->plans.plan_count; i++) {
        ok = (buffers->executables[i] = gpu_session_load(buffers->session, buffers->plans.plans[i], err));
    }
    if (ok && family->reference.count + family->checker.count > 0 &&
        buffers->plans.plans[PLAN_REFERENCE]->steps.count + buffers->plans.plans[PLAN_CHECKER]->steps.count == 0) {
        return error_set(err, ERROR_INVALID, "neither the reference nor the checker has a step at this shape");
    }

    for (size_t i = 0; ok && i < buffers->plans.case_count; i++) {
        buffers->cases[buffers->case_count++].input = buffers->plans.cases[i];
        ok = (make_inputs(buffers, i, err) ||
              error_prefix(err, "the inputs of case %s", buffers->cases[i].input->name)) &&
             make_expected(buffers, i, err);
    }

    for (size_t i = 0; i < family->buffer_count; i++) {
        if (role_of(buffers, i) == ROLE_SCRATCH) {
            guarded_free(buffers->session, &buffers->arrays[i]); /* It was the default configuration's. */
        }
    }
    return ok;
}

problem_buffers *problem_buffers_create(const gpu_session *session, const family *family, const shape *shape,
                                        error *err) {
    problem_buffers *buffers = calloc(1, sizeof *buffers);
    if (!buffers) {
        error_out_of_memory(err);
        return NULL;
    }
    buffers->session = session;
    buffers->problem = (problem){family, *shape, session->device.environment.gpu};

    if (!set_up(buffers, err)) {
        problem_buffers_free(buffers);
        return NULL;
    }
    return buffers;
}

void problem_buffers_free(problem_buffers *buffers) {
    if (!buffers) {
        return;
    }
    const device *device = &buffers->session->device;

    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        guarded_free(buffers->session, &buffers->arrays[i]);
        for (size_t j = 0; j < buffers->case_count; j++) {
            device_free(device, buffers->cases[j].originals[i]);
            device_free(device, buffers->cases[j].expected[i]);
        }
    }
    for (size_t i = 0; i < buffers->plans.plan_count; i++) {
        executable_free(buffers->executables[i]);
    }
    device_free(device, buffers->findings);
    verification_free(&buffers->plans);
    free(buffers);
}

bool problem_buffers_is_movable(const problem_buffers *buffers) {
    bool movable = true;
    for (size_t i = 0; i < buffers->case_count; i++) {
        movable &= buffers->cases[i].input->steps.count == 0;
    }
    return movable;
}

bool problem_buffers_move(problem_buffers *buffers, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && problem_buffers_is_movable(buffers) && i < buffers->problem.family->buffer_count; i++) {
        const buffer *given = buffer_at(buffers, i);
        ok = !(buffer_is_read(given) || buffer_is_written(given)) ||
             guarded_move(buffers->session, &buffers->places, &buffers->arrays[i], err);
    }
    return ok;
}

static bool copy_original(const problem_buffers *buffers, size_t case_index, size_t buffer_index, error *err) {
    device_array array = buffers->arrays[buffer_index];
    return device_copy(&buffers->session->device, array.address, buffers->cases[case_index].originals[buffer_index],
                       device_array_bytes(array), err);
}

bool problem_buffers_stage(const problem_buffers *buffers, size_t case_index, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < buffers->problem.family->buffer_count; i++) {
        buffer_role role = role_of(buffers, i);
        if (buffer_is_read(buffer_at(buffers, i))) {
            ok = copy_original(buffers, case_index, i, err);
        } else if (role == ROLE_OUTPUT || role == ROLE_RESIDUAL) {
            ok =
                probe_poison(buffers->session->probes, buffers->arrays[i], buffers->cases[case_index].expected[i], err);
        }
    }
    return ok;
}

bool problem_buffers_restore(const problem_buffers *buffers, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < buffers->problem.family->buffer_count; i++) {
        ok = role_of(buffers, i) != ROLE_INOUT || copy_original(buffers, 0, i, err);
    }
    return ok;
}

bool problem_buffers_judge(const problem_buffers *buffers, size_t case_index, const device_array *arrays,
                           check_result *result, error *err) {
    const family *family = buffers->problem.family;
    output_check subject = {buffers->session, family, &buffers->cases[case_index], arrays, buffers->findings};
    if (!output_check_run(&subject, result, err)) {
        return false;
    }
    return result->wrong || family->checker.count == 0 ||
           (enqueue_plan(buffers, PLAN_CHECKER, err) && output_check_residuals(&subject, result, err));
}
