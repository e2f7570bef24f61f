#include "api/c/call.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/chars.h"
#include "kernels/runtime/operands.h"

static bool check_version(const tuner_call *call, error *err) {
    if (call->size < sizeof *call || call->size > 16 * sizeof *call) {
        return error_set(err, ERROR_INVALID, "the call's size is %zu; set it to sizeof(tuner_call)", call->size);
    }
    bool known = (call->flags & ~(uint64_t)TUNER_SCRATCH_KEPT) == 0;
    for (size_t i = sizeof *call; i < call->size; i++) {
        known = known && ((const char *)call)[i] == 0;
    }
    return known || error_set(err, ERROR_INVALID, "the call uses a flag or a member that only a newer libtuner knows");
}

static bool check_scratch(const tuner_plan *prepared, const tuner_call *call, error *err) {
    size_t needed = prepared->plan->scratch_bytes;
    if (call->scratch && call->scratch_bytes < needed) {
        return error_set(err, ERROR_INVALID, "it needs %zu bytes of scratch, not %zu", needed, call->scratch_bytes);
    }
    return scratch_check(call->scratch, err);
}

static communicator communicator_of(const tuner_plan *prepared, const tuner_call *call) {
    return (communicator){&prepared->nccl, call->communicator};
}

static bool check_communicator(const tuner_plan *prepared, const tuner_call *call, error *err) {
    const plan *plan = prepared->plan;
    if (plan->communicates && !call->communicator) {
        return error_set(err, ERROR_INVALID, "a plan for %d ranks needs the call's communicator", plan->world);
    }
    return !plan->communicates || communicator_check(communicator_of(prepared, call), plan, err);
}

static bool read_scalar(const family *family, const tuner_scalar *given, value *scalars, error *err) {
    const char *name = given->name ? given->name : "";
    int index = string_index(name, family->scalar_names, family->scalar_count);
    if (index < 0) {
        return error_set(err, ERROR_INVALID, "it has no scalar \"%s\"%s", name,
                         suggestion_among(name, family->scalar_names, family->scalar_count).hint);
    }

    switch (given->kind) {
    case TUNER_SCALAR_INTEGER:
        scalars[index] = value_int(given->value.integer);
        return true;
    case TUNER_SCALAR_REAL:
        scalars[index] = value_float(given->value.real);
        return isfinite(given->value.real) || error_set(err, ERROR_INVALID, "the scalar %s is not finite", name);
    default:
        return error_set(err, ERROR_INVALID, "the scalar %s is of no known kind", name);
    }
}

static bool read_scalars(const family *family, const tuner_call *call, value *scalars, error *err) {
    memcpy(scalars, family->scalars, family->scalar_count * sizeof *scalars);
    bool ok = call->scalars || call->scalar_count == 0 || error_set(err, ERROR_INVALID, "the scalars are NULL");
    for (size_t i = 0; ok && i < call->scalar_count; i++) {
        ok = read_scalar(family, &call->scalars[i], scalars, err);
    }
    return ok;
}

/* Scalars reach nothing but arguments, so the new plan has the steps and the kernels of the old. */
static bool apply_scalars(const tuner_plan *prepared, workspace *workspace, const value *scalars, error *err) {
    const family *original = prepared->problem.family;
    if (values_are_identical(scalars, workspace->plan ? workspace->scalars : original->scalars,
                             original->scalar_count)) {
        return true;
    }

    family varied = *original;
    memcpy(varied.scalars, scalars, varied.scalar_count * sizeof *scalars);
    problem problem = prepared->problem;
    problem.family = &varied;
    plan *rebuilt = plan_build(&problem, &prepared->config, &varied.steps, err);
    if (!rebuilt) {
        return false;
    }

    rebuilt->family = original;
    executable_replace_plan(workspace->executable, rebuilt);
    if (workspace->graph) {
        graph_forget_arguments(workspace->graph);
    }
    plan_free(workspace->plan);
    workspace->plan = rebuilt;
    memcpy(workspace->scalars, scalars, varied.scalar_count * sizeof *scalars);
    return true;
}

/* It is cleared on the library's own stream, so that a graph does not clear it again at each launch. */
static bool allocate_scratch(const tuner_plan *prepared, workspace *workspace, visit *visit, error *err) {
    const device *device = &prepared->context->device;
    if (!visit_relax(visit, err) || !device_allocate(device, prepared->plan->scratch_bytes, &workspace->scratch, err)) {
        return false;
    }
    bool ok = device_set(device, workspace->scratch, 0, prepared->plan->zeroed_bytes, err) && device_wait(device, err);
    workspace->spoilt = !ok;
    return ok;
}

static bool enqueue_steps(const tuner_plan *prepared, workspace *workspace, const CUdeviceptr *addresses,
                          CUstream stream, visit *visit, error *err) {
    if (!prepared->runs_as_graph || workspace->is_captured) {
        return executable_enqueue(workspace->executable, addresses, stream, err);
    }
    if (!visit_relax(visit, err)) {
        return false;
    }
    if (!workspace->graph) {
        workspace->graph = graph_build(executable_loaded(workspace->executable), addresses, err);
    }
    return workspace->graph && graph_launch(workspace->graph, addresses, stream, err);
}

static bool enqueue(const tuner_plan *prepared, const tuner_call *call, workspace *workspace, CUdeviceptr *addresses,
                    visit *visit, error *err) {
    const plan *layout = prepared->plan;
    CUdeviceptr scratch = call->scratch ? (CUdeviceptr)call->scratch : workspace->scratch;
    scratch_place(layout, scratch, addresses);

    executable_connect(workspace->executable, communicator_of(prepared, call));
    bool fit = layout->zeroed_bytes == 0 || (call->scratch ? call->flags & TUNER_SCRATCH_KEPT : !workspace->spoilt);
    const cuda_driver *cuda = &prepared->context->device.cuda;
    bool ok = (fit || CUDA(cuda, err, cuMemsetD8Async, scratch, 0, layout->zeroed_bytes, call->stream)) &&
              enqueue_steps(prepared, workspace, addresses, call->stream, visit, err);
    workspace->spoilt = call->scratch ? workspace->spoilt : !ok;
    return ok;
}

static bool run_in_context(const tuner_plan *prepared, const tuner_call *call, CUdeviceptr *addresses,
                           const value *scalars, visit *visit, error *err) {
    const family *family = prepared->problem.family;
    if (prepared->is_stateless && values_are_identical(scalars, family->scalars, family->scalar_count)) {
        return executable_enqueue(prepared->executable, addresses, call->stream, err);
    }

    workspace *workspace = workspaces_take(prepared->workspaces, call->stream, visit, err);
    if (!workspace) {
        return false;
    }
    bool has_scratch = call->scratch || workspace->scratch || prepared->plan->scratch_bytes == 0;
    bool ok = apply_scalars(prepared, workspace, scalars, err) &&
              (has_scratch || allocate_scratch(prepared, workspace, visit, err)) &&
              enqueue(prepared, call, workspace, addresses, visit, err);
    error later;
    return workspace_give_back(prepared->workspaces, workspace, call->stream, ok ? err : &later) && ok;
}

bool call_run(const tuner_plan *prepared, const tuner_call *call, error *err) {
    const family *family = prepared->problem.family;
    CUdeviceptr addresses[FAMILY_MAX_BUFFERS] = {0};
    value scalars[FAMILY_MAX_SCALARS];
    visit visit = {0};

    bool ok = check_version(call, err) &&
              operands_place(prepared->plan, call->buffers, call->buffer_count, addresses, err) &&
              check_scratch(prepared, call, err) && check_communicator(prepared, call, err) &&
              read_scalars(family, call, scalars, err) && visit_begin(prepared->context, &visit, err) &&
              run_in_context(prepared, call, addresses, scalars, &visit, err);
    visit_end(&visit);
    return ok || error_prefix(err, "%s", family->name);
}
