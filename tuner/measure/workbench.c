#include "tuner/measure/workbench.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/cuda/executable.h"
#include "kernels/plan/content.h"
#include "tuner/measure/guarded.h"

static buffer_role role_of(const workbench *bench, size_t index) {
    return bench->problem.family->buffers[index].role;
}

static bool enqueue_plan(const workbench *bench, size_t plan_index, error *err) {
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    for (size_t i = 0; i < bench->problem.family->buffer_count; i++) {
        addresses[i] = bench->arrays[i].address;
    }
    return executable_enqueue(bench->executables[plan_index], addresses, bench->rig->device.stream, err);
}

static const buffer *buffer_at(const workbench *bench, size_t index) {
    return &bench->problem.family->buffers[index];
}

/* Queues a copy of the buffer as it is now. */
static bool snapshot(const workbench *bench, size_t index, CUdeviceptr *copy, error *err) {
    const device *device = &bench->rig->device;
    size_t bytes = device_array_bytes(bench->arrays[index]);
    return device_allocate(device, bytes, copy, err) &&
           device_copy(device, *copy, bench->arrays[index].address, bytes, err);
}

/* Makes a buffer's elements on the host, and copies them to `address`. */
static bool upload(const workbench *bench, size_t index, const fill *fill, CUdeviceptr address, error *err) {
    const plan_buffer *sized = &bench->plans.plans[PLAN_REFERENCE]->buffers[index];
    content made;
    bool ok = content_make(&bench->problem, fill, sized, &made, err) &&
              device_write(&bench->rig->device, address, made.elements, sized->bytes, err) && rig_wait(bench->rig, err);
    text_free(&made.storage);
    return ok || error_prefix(err, "%s", buffer_at(bench, index)->name);
}

static bool make_inputs(workbench *bench, size_t case_index, error *err) {
    case_data *data = &bench->cases[case_index];
    size_t count = bench->problem.family->buffer_count;
    rng seeds = {case_index + (size_t)bench->problem.family->ranks.rank * FAMILY_MAX_CASES};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const fill *fill = &data->input->fills[i];
        if (buffer_is_read(buffer_at(bench, i))) {
            ok = fill->file || fill->formula
                     ? upload(bench, i, fill, bench->arrays[i].address, err)
                     : probe_fill(bench->rig->probes, bench->arrays[i], *fill, rng_next(&seeds), err);
        }
    }

    ok = ok && enqueue_plan(bench, PLAN_FIRST_CASE + case_index, err);
    for (size_t i = 0; ok && i < count; i++) {
        ok = !buffer_is_read(buffer_at(bench, i)) || snapshot(bench, i, &data->originals[i], err);
    }
    return ok && rig_wait(bench->rig, err);
}

static bool scale_tolerance(const workbench *bench, case_data *data, error *err) {
    const tolerance *given = &data->input->tolerance;
    data->absolute = given->absolute;
    data->relative = given->relative;
    if (given->scale_buffer < 0) {
        return true;
    }

    device_array array = bench->arrays[given->scale_buffer];
    double scale = NAN;
    if (array.type == ELEMENT_F64 && array.count > 0 &&
        !device_read(&bench->rig->device, &scale, array.address, sizeof scale, err)) {
        return false;
    }
    data->absolute += given->relative * scale;
    data->relative = 0;
    return (isfinite(scale) && scale >= 0) ||
           error_set(err, ERROR_INVALID, "%s must begin with a finite f64, 0 or more, for the tolerance",
                     bench->problem.family->buffers[given->scale_buffer].name);
}

/* What the manifest expects of a buffer comes before what the reference has just written there. */
static bool keep_expected(const workbench *bench, case_data *data, error *err) {
    const family *family = bench->problem.family;
    bool ok = true;
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        const fill *stated = &data->input->expected[i];
        if (stated->kind == FILL_DEFAULT) {
            ok = !buffer_is_written(buffer_at(bench, i)) || family->reference.count == 0 ||
                 snapshot(bench, i, &data->expected[i], err);
        } else if (stated->kind != FILL_ANYTHING) {
            ok = device_allocate(&bench->rig->device, device_array_bytes(bench->arrays[i]), &data->expected[i], err) &&
                 upload(bench, i, stated, data->expected[i], err);
        }
    }
    return ok && rig_wait(bench->rig, err);
}

/* A second run, judged as a variant's would be, exposes a reference that skips elements or is not repeatable. */
static bool check_reference(const workbench *bench, size_t case_index, error *err) {
    verdict own;
    return workbench_stage(bench, case_index, err) && enqueue_plan(bench, PLAN_REFERENCE, err) &&
           workbench_judge(bench, case_index, bench->arrays, &own, err) &&
           (!own.wrong ||
            error_set(err, ERROR_INVALID, "it fails its own check, and must write every element of each output: %s",
                      own.reason));
}

static bool make_expected(workbench *bench, size_t case_index, error *err) {
    const family *family = bench->problem.family;
    case_data *data = &bench->cases[case_index];
    if (family->reference.count == 0) {
        return (keep_expected(bench, data, err) && scale_tolerance(bench, data, err)) ||
               error_prefix(err, "the expected outputs of case %s", data->input->name);
    }
    return (workbench_stage(bench, case_index, err) && enqueue_plan(bench, PLAN_REFERENCE, err) &&
            keep_expected(bench, data, err) && scale_tolerance(bench, data, err) &&
            check_reference(bench, case_index, err)) ||
           error_prefix(err, "the reference%s",
                        family->default_is_reference ? ", which is the default configuration" : "");
}

static bool allocate_arrays(workbench *bench, error *err) {
    const family *family = bench->problem.family;
    bool ok = device_allocate(&bench->rig->device, INSPECTION_BYTES, &bench->findings, err);
    for (size_t i = 0; ok && i < family->buffer_count; i++) {
        const plan_buffer *sized = &bench->plans.plans[PLAN_REFERENCE]->buffers[i];
        buffer_role role = role_of(bench, i);
        if (role == ROLE_RESIDUAL && (!element_is_float(sized->type) || sized->count == 0)) {
            return error_set(err, ERROR_INVALID, "the residual %s must hold floating-point elements",
                             family->buffers[i].name);
        }
        if (role != ROLE_SCRATCH || family->default_is_reference) {
            ok = guarded_allocate(bench->rig, sized, &bench->arrays[i], err) &&
                 (family->buffers[i].zeroed
                      ? device_set(&bench->rig->device, bench->arrays[i].address, 0, sized->bytes, err)
                      : probe_poison(bench->rig->probes, bench->arrays[i], 0, err));
        }
    }
    return ok;
}

static bool set_up(workbench *bench, error *err) {
    const family *family = bench->problem.family;
    bool ok = verification_build(&bench->problem, &bench->plans, err) && allocate_arrays(bench, err);
    for (size_t i = 0; ok && i < bench->plans.plan_count; i++) {
        ok = (bench->executables[i] = rig_load(bench->rig, bench->plans.plans[i], err));
    }
    if (ok && family->reference.count + family->checker.count > 0 &&
        bench->plans.plans[PLAN_REFERENCE]->steps.count + bench->plans.plans[PLAN_CHECKER]->steps.count == 0) {
        return error_set(err, ERROR_INVALID, "neither the reference nor the checker has a step at this shape");
    }

    for (size_t i = 0; ok && i < bench->plans.case_count; i++) {
        bench->cases[bench->case_count++].input = bench->plans.cases[i];
        ok = (make_inputs(bench, i, err) || error_prefix(err, "the inputs of case %s", bench->cases[i].input->name)) &&
             make_expected(bench, i, err);
    }

    for (size_t i = 0; i < family->buffer_count; i++) {
        if (role_of(bench, i) == ROLE_SCRATCH) {
            guarded_free(bench->rig, &bench->arrays[i]); /* It was the default configuration's. */
        }
    }
    return ok;
}

workbench *workbench_create(const rig *rig, const family *family, const shape *shape, error *err) {
    workbench *bench = calloc(1, sizeof *bench);
    if (!bench) {
        error_out_of_memory(err);
        return NULL;
    }
    bench->rig = rig;
    bench->problem = (problem){family, *shape, rig->device.environment.gpu};

    if (!set_up(bench, err)) {
        workbench_free(bench);
        return NULL;
    }
    return bench;
}

void workbench_free(workbench *bench) {
    if (!bench) {
        return;
    }
    const device *device = &bench->rig->device;

    for (size_t i = 0; i < bench->problem.family->buffer_count; i++) {
        guarded_free(bench->rig, &bench->arrays[i]);
        for (size_t j = 0; j < bench->case_count; j++) {
            device_free(device, bench->cases[j].originals[i]);
            device_free(device, bench->cases[j].expected[i]);
        }
    }
    for (size_t i = 0; i < bench->plans.plan_count; i++) {
        executable_free(bench->executables[i]);
    }
    device_free(device, bench->findings);
    verification_free(&bench->plans);
    free(bench);
}

bool workbench_is_movable(const workbench *bench) {
    bool movable = true;
    for (size_t i = 0; i < bench->case_count; i++) {
        movable &= bench->cases[i].input->steps.count == 0;
    }
    return movable;
}

bool workbench_move(workbench *bench, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && workbench_is_movable(bench) && i < bench->problem.family->buffer_count; i++) {
        const buffer *given = buffer_at(bench, i);
        ok = !(buffer_is_read(given) || buffer_is_written(given)) ||
             guarded_move(bench->rig, &bench->places, &bench->arrays[i], err);
    }
    return ok;
}

static bool copy_original(const workbench *bench, size_t case_index, size_t buffer_index, error *err) {
    device_array array = bench->arrays[buffer_index];
    return device_copy(&bench->rig->device, array.address, bench->cases[case_index].originals[buffer_index],
                       device_array_bytes(array), err);
}

bool workbench_stage(const workbench *bench, size_t case_index, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < bench->problem.family->buffer_count; i++) {
        buffer_role role = role_of(bench, i);
        if (buffer_is_read(buffer_at(bench, i))) {
            ok = copy_original(bench, case_index, i, err);
        } else if (role == ROLE_OUTPUT || role == ROLE_RESIDUAL) {
            ok = probe_poison(bench->rig->probes, bench->arrays[i], bench->cases[case_index].expected[i], err);
        }
    }
    return ok;
}

bool workbench_restore(const workbench *bench, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < bench->problem.family->buffer_count; i++) {
        ok = role_of(bench, i) != ROLE_INOUT || copy_original(bench, 0, i, err);
    }
    return ok;
}

bool workbench_judge(const workbench *bench, size_t case_index, const device_array *arrays, verdict *result,
                     error *err) {
    const family *family = bench->problem.family;
    inspection subject = {bench->rig, family, &bench->cases[case_index], arrays, bench->findings};
    if (!inspect_run(&subject, result, err)) {
        return false;
    }
    return result->wrong || family->checker.count == 0 ||
           (enqueue_plan(bench, PLAN_CHECKER, err) && inspect_residuals(&subject, result, err));
}
