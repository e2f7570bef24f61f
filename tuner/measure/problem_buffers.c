#include "tuner/measure/problem_buffers.h"

#include <stdlib.h>

#include "kernels/runtime/executable.h"
#include "tuner/measure/guarded.h"
#include "tuner/measure/reference.h"

static const buffer *buffer_at(const problem_buffers *buffers, size_t index) {
    return &buffers->problem.family->buffers[index];
}

static bool allocate_arrays(problem_buffers *buffers, error *err) {
    const gpu_session *session = buffers->session;
    TRY(device_allocate(&session->device, FAMILY_MAX_BUFFERS * sizeof(buffer_faults), &buffers->faults, err));

    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        const plan_buffer *sized = &buffers->plans.plans[PLAN_REFERENCE]->buffers[i];
        const buffer *given = buffer_at(buffers, i);
        if (given->role == ROLE_RESIDUAL && (!element_is_float(sized->type) || sized->count == 0)) {
            return error_set(err, ERROR_INVALID, "the residual %s must hold floating-point elements", given->name);
        }
        if (given->role != ROLE_SCRATCH) {
            TRY(guarded_allocate(session, sized, &buffers->arrays[i], err));
            TRY(guarded_fill_bands(session, buffers->arrays[i], garbage_around(&(garbage){0}, i, sized->type), err));
            TRY(device_set(&session->device, buffers->arrays[i].address, GARBAGE_POISON, sized->bytes, err));
        }
    }
    return true;
}

static bool look_for_addresses(problem_buffers *buffers, error *err) {
    size_t count = buffers->problem.family->buffer_count;
    for (size_t holder = 0; holder < count; holder++) {
        for (size_t target = 0; buffer_is_read(buffer_at(buffers, holder)) && target < count; target++) {
            TRY(buffers->holds_addresses || !buffer_is_operand(buffer_at(buffers, target)) ||
                probe_points_into(buffers->session->probes, buffers->arrays[holder], buffers->arrays[target],
                                  &buffers->holds_addresses, err));
        }
    }
    return true;
}

/* NaN matches NaN, so an output that is nothing else would let a variant pass that computes nothing. */
static bool check_numbers_are_expected(const problem_buffers *buffers, error *err) {
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        bool only_nan = true;
        for (size_t j = 0; j < buffers->case_count; j++) {
            only_nan &= buffers->cases[j].expects_only_nan[i];
        }
        if (only_nan) {
            return error_set(err, ERROR_INVALID,
                             "every expected element of %s is NaN, which verifies nothing; give the inputs a \"fill\" "
                             "that suits the kernel",
                             buffer_at(buffers, i)->name);
        }
    }
    return true;
}

static bool set_up(problem_buffers *buffers, error *err) {
    const problem problem = buffers->problem;
    const family *family = problem.family;
    verification *plans = &buffers->plans;
    TRY(verification_build(&problem, plans, err));
    if (family->reference.count + family->checker.count > 0 &&
        plans->plans[PLAN_REFERENCE]->steps.count + plans->plans[PLAN_CHECKER]->steps.count == 0) {
        return error_set(err, ERROR_INVALID, "neither the reference nor the checker has a step at this shape");
    }
    TRY(allocate_arrays(buffers, err));
    TRY(buffers->checker = gpu_session_load(buffers->session, plans->plans[PLAN_CHECKER], err));

    size_t count = buffers->selection == FIRST_CASE_LENIENT ? 1 : plans->case_count;
    for (size_t i = 0; i < count; i++) {
        TRY(case_data_make(buffers, i, NULL, &buffers->cases[buffers->case_count++], err));
        TRY(plans->cases[i]->steps.count == 0 || look_for_addresses(buffers, err));
    }
    return check_numbers_are_expected(buffers, err);
}

problem_buffers *problem_buffers_try_create(const gpu_session *session, const family *family, const shape *shape,
                                            case_selection selection, bool *reference_faulted, error *err) {
    *reference_faulted = false;
    problem_buffers *buffers = calloc(1, sizeof *buffers);
    if (!buffers) {
        error_out_of_memory(err);
        return NULL;
    }
    buffers->session = session;
    buffers->problem = (problem){family, *shape, session->device.environment.gpu};
    buffers->selection = selection;

    if (!set_up(buffers, err)) {
        *reference_faulted = buffers->case_count > 0 && buffers->cases[buffers->case_count - 1].reference_faulted;
        problem_buffers_free(buffers);
        return NULL;
    }
    return buffers;
}

problem_buffers *problem_buffers_create(const gpu_session *session, const family *family, const shape *shape,
                                        case_selection selection, error *err) {
    return problem_buffers_try_create(session, family, shape, selection, &(bool){false}, err);
}

void problem_buffers_free(problem_buffers *buffers) {
    if (!buffers) {
        return;
    }
    for (size_t i = 0; i < buffers->case_count; i++) {
        case_data_free(buffers, &buffers->cases[i]);
    }
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        guarded_free(buffers->session, &buffers->arrays[i]);
    }
    executable_free(buffers->checker);
    device_free(&buffers->session->device, buffers->faults);
    verification_free(&buffers->plans);
    free(buffers);
}

bool problem_buffers_may_hold_bad_indices(const problem_buffers *buffers) {
    bool reads_integers = false;
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        reads_integers |= buffer_is_read(buffer_at(buffers, i)) && !element_is_float(buffers->arrays[i].type);
    }
    return reads_integers && buffers->selection != CASES_AS_STATED;
}

bool problem_buffers_is_movable(const problem_buffers *buffers) {
    bool movable = true;
    for (size_t i = 0; i < buffers->case_count; i++) {
        movable &= buffers->cases[i].input->steps.count == 0;
    }
    return movable;
}

bool problem_buffers_move(problem_buffers *buffers, error *err) {
    for (size_t i = 0; problem_buffers_is_movable(buffers) && i < buffers->problem.family->buffer_count; i++) {
        TRY(!buffer_is_operand(buffer_at(buffers, i)) ||
            guarded_move(buffers->session, &buffers->places, &buffers->arrays[i], err));
    }
    return true;
}

bool problem_buffers_restore(const problem_buffers *buffers, error *err) {
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        device_array array = buffers->arrays[i];
        TRY(buffer_at(buffers, i)->role != ROLE_INOUT ||
            device_copy(&buffers->session->device, array.address, buffers->cases[0].originals[i],
                        device_array_bytes(array), err));
    }
    return true;
}

void problem_buffers_describe_tightening(const problem_buffers *buffers, text *out) {
    for (size_t i = 0; i < buffers->problem.family->buffer_count; i++) {
        for (size_t j = 0; j < buffers->case_count; j++) {
            const error_bound *bound = &buffers->cases[j].bounds[i];
            if (error_bound_is_tightened(bound)) {
                text_printf(out, "%s%s %s about %.2g, so its tolerance was tightened to %.2g + %.2g x |expected|",
                            out->length > 0 ? "; " : "", buffer_at(buffers, i)->name,
                            bound->change > 0 ? "changes by" : "is", bound->change > 0 ? bound->change : bound->scale,
                            bound->most.absolute, bound->most.relative);
                break;
            }
        }
    }
}

case_run problem_buffers_case(const problem_buffers *buffers, size_t case_index) {
    return (case_run){.buffers = buffers, .arrays = buffers->arrays, .data = &buffers->cases[case_index]};
}

static bool stage_content(const case_run *run, size_t index, error *err) {
    const gpu_session *session = run->buffers->session;
    const buffer *buffer = buffer_at(run->buffers, index);
    const case_data *data = run->data;
    device_array array = run->arrays[index];

    if (data->originals[index]) {
        return device_copy(&session->device, array.address, data->originals[index], device_array_bytes(array), err);
    }
    if (buffer->zeroed || buffer->role == ROLE_CHECK) {
        return true;
    }

    uint8_t byte = buffer->role == ROLE_RESIDUAL ? GARBAGE_POISON : garbage_within(&run->garbage, index, array.type);
    bool may_be_right = data->expected[index] && (!element_is_float(array.type) || data->expects_nan[index]);
    return byte == GARBAGE_POISON && may_be_right
               ? probe_poison(session->probes, array, data->expected[index], err)
               : device_set(&session->device, array.address, byte, device_array_bytes(array), err);
}

bool case_run_stage(const case_run *run, error *err) {
    for (size_t i = 0; i < run->buffers->problem.family->buffer_count; i++) {
        device_array array = run->arrays[i];
        if (array.address) {
            TRY(stage_content(run, i, err));
            TRY(guarded_fill_bands(run->buffers->session, array, garbage_around(&run->garbage, i, array.type), err));
        }
    }
    return true;
}

bool case_run_judge(const case_run *run, check_result *result, error *err) {
    const problem_buffers *buffers = run->buffers;
    const family *family = buffers->problem.family;
    output_check check = {buffers->session, family, run->data, &run->garbage, run->arrays, buffers->faults};
    TRY(output_check_run(&check, result, err));
    if (result->wrong || family->checker.count == 0 || run->data->is_unjudged) {
        return true;
    }

    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    for (size_t i = 0; i < family->buffer_count; i++) {
        addresses[i] = buffers->arrays[i].address;
    }
    TRY(executable_enqueue(buffers->checker, addresses, buffers->session->device.stream, err));
    return output_check_residuals(&check, result, err);
}
