#include "tuner/measure/workbench.h"

#include <math.h>
#include <stdlib.h>

#include "base/rng.h"
#include "kernels/cuda/executable.h"
#include "tuner/measure/guarded.h"

static buffer_role role_of(const workbench *bench, size_t index) {
    return bench->problem.family->buffers[index].role;
}

static bool is_read(buffer_role role) {
    return role == ROLE_INPUT || role == ROLE_INOUT;
}

static bool is_written(buffer_role role) {
    return role == ROLE_OUTPUT || role == ROLE_INOUT;
}

static bool enqueue_plan(const workbench *bench, size_t plan_index, error *err) {
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS];
    for (size_t i = 0; i < bench->problem.family->buffer_count; i++) {
        addresses[i] = bench->arrays[i].address;
    }
    return executable_enqueue(bench->executables[plan_index], addresses, bench->rig->device.stream, err);
}

/* Queues a copy of each buffer whose role is wanted. */
static bool snapshot(const workbench *bench, bool (*wanted)(buffer_role), CUdeviceptr *copies, error *err) {
    const device *device = &bench->rig->device;
    bool ok = true;
    for (size_t i = 0; ok && i < bench->problem.family->buffer_count; i++) {
        size_t bytes = device_array_bytes(bench->arrays[i]);
        ok = !wanted(role_of(bench, i)) || (device_allocate(device, bytes, &copies[i], err) &&
                                            device_copy(device, copies[i], bench->arrays[i].address, bytes, err));
    }
    return ok;
}

static bool make_inputs(workbench *bench, size_t case_index, error *err) {
    case_data *data = &bench->cases[case_index];
    rng seeds = {case_index};
    bool ok = true;
    for (size_t i = 0; ok && i < bench->problem.family->buffer_count; i++) {
        ok = !is_read(role_of(bench, i)) ||
             probe_fill(bench->rig->probes, bench->arrays[i], data->input->fills[i], rng_next(&seeds), err);
    }
    return ok && enqueue_plan(bench, PLAN_FIRST_CASE + case_index, err) &&
           snapshot(bench, is_read, data->originals, err) && rig_wait(bench->rig, err);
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

/* The second run, judged as a variant's would be, exposes a reference that skips elements or is not repeatable. */
static bool make_expected(workbench *bench, size_t case_index, error *err) {
    case_data *data = &bench->cases[case_index];
    verdict own;
    return workbench_stage(bench, case_index, err) && enqueue_plan(bench, PLAN_REFERENCE, err) &&
           snapshot(bench, is_written, data->expected, err) && rig_wait(bench->rig, err) &&
           scale_tolerance(bench, data, err) && workbench_stage(bench, case_index, err) &&
           enqueue_plan(bench, PLAN_REFERENCE, err) && workbench_judge(bench, case_index, bench->arrays, &own, err) &&
           (!own.wrong ||
            error_set(err, ERROR_INVALID, "it fails its own check, and must write every element of each output: %s",
                      own.reason));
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
        ok = role == ROLE_SCRATCH || (guarded_allocate(bench->rig, sized, &bench->arrays[i], err) &&
                                      probe_poison(bench->rig->probes, bench->arrays[i], 0, err));
    }
    return ok;
}

static bool set_up(workbench *bench, error *err) {
    const family *family = bench->problem.family;
    bool ok = verification_build(&bench->problem, &bench->plans, err) && allocate_arrays(bench, err);
    for (size_t i = 0; ok && i < bench->plans.plan_count; i++) {
        ok = (bench->executables[i] =
                  executable_load(&bench->rig->device, bench->rig->compiler, bench->plans.plans[i], err));
    }
    if (ok && bench->plans.plans[PLAN_REFERENCE]->steps.count + bench->plans.plans[PLAN_CHECKER]->steps.count == 0) {
        return error_set(err, ERROR_INVALID, "neither the reference nor the checker has a step at this shape");
    }

    for (size_t i = 0; ok && i < bench->plans.case_count; i++) {
        bench->cases[bench->case_count++].input = bench->plans.cases[i];
        ok = (make_inputs(bench, i, err) || error_prefix(err, "the inputs of case %s", bench->cases[i].input->name)) &&
             (family->reference.count == 0 || make_expected(bench, i, err) || error_prefix(err, "the reference"));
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

static bool copy_original(const workbench *bench, size_t case_index, size_t buffer_index, error *err) {
    device_array array = bench->arrays[buffer_index];
    return device_copy(&bench->rig->device, array.address, bench->cases[case_index].originals[buffer_index],
                       device_array_bytes(array), err);
}

bool workbench_stage(const workbench *bench, size_t case_index, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < bench->problem.family->buffer_count; i++) {
        buffer_role role = role_of(bench, i);
        if (is_read(role)) {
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
