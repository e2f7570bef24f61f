#include "api/c/call.h"

#include <math.h>
#include <string.h>

#include "api/c/scratch.h"
#include "base/chars.h"
#include "kernels/runtime/operands.h"

_Static_assert(TUNER_SCRATCH_ALIGNMENT == PLAN_SCRATCH_ALIGNMENT, "tuner.h promises the planner's alignment");

/* A call that has been checked. */
typedef struct {
    tuner_plan *prepared;
    const tuner_call *given;
    CUdeviceptr buffers[PLAN_MAX_BUFFERS];
    value scalars[FAMILY_MAX_SCALARS];
    context_scope scope;
} checked_call;

static bool check_version(const tuner_call *call, error *err) {
    if (call->size < sizeof *call || call->size > 16 * sizeof *call) {
        return error_set(err, ERROR_INVALID, "the call's size is %zu; set it to sizeof(tuner_call)", call->size);
    }
    bool known = (call->flags & ~(uint64_t)(TUNER_SCRATCH_KEPT | TUNER_WAIT)) == 0;
    for (size_t i = sizeof *call; i < call->size; i++) {
        known = known && ((const char *)call)[i] == 0;
    }
    return known || error_set(err, ERROR_INVALID, "the call uses a flag or a member that only a newer libtuner knows");
}

static bool check_scratch(const tuner_plan *prepared, const tuner_call *call, error *err) {
    size_t needed = prepared->best->plan->scratch_bytes;
    if (call->scratch && call->scratch_bytes < needed) {
        return error_set(err, ERROR_INVALID, "it needs %zu bytes of scratch, not %zu", needed, call->scratch_bytes);
    }
    return scratch_check(call->scratch, err);
}

static communicator communicator_of(const tuner_plan *prepared, const tuner_call *call) {
    return (communicator){&prepared->nccl, call->communicator};
}

static bool check_communicator(const tuner_plan *prepared, const tuner_call *call, error *err) {
    const plan *plan = prepared->best->plan;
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
        return !isnan(given->value.real) || error_set(err, ERROR_INVALID, "the scalar %s is NaN", name);
    default:
        return error_set(err, ERROR_INVALID, "the scalar %s is of no known kind", name);
    }
}

static bool read_scalars(const family *family, const tuner_call *call, value *scalars, error *err) {
    memcpy(scalars, family->scalars, family->scalar_count * sizeof *scalars);
    if (!call->scalars && call->scalar_count > 0) {
        return error_set(err, ERROR_INVALID, "the scalars are NULL");
    }
    for (size_t i = 0; i < call->scalar_count; i++) {
        TRY(read_scalar(family, &call->scalars[i], scalars, err));
    }
    return true;
}

static bool check_call(checked_call *call, error *err) {
    const tuner_plan *prepared = call->prepared;
    const tuner_call *given = call->given;
    TRY(check_version(given, err));
    TRY(operands_place(prepared->best->plan, given->buffers, given->buffer_count, call->buffers, err));
    TRY(check_scratch(prepared, given, err));
    TRY(check_communicator(prepared, given, err));
    return read_scalars(prepared->problem.family, given, call->scalars, err);
}

/* The plan was built with the manifest's scalars, so the others are at fault. */
static bool blame_scalars(const family *family, const value *scalars, error *err) {
    for (size_t i = family->scalar_count; i-- > 0;) {
        if (!values_are_identical(&scalars[i], &family->scalars[i], 1)) {
            text spelt = {0};
            value_format(scalars[i], &spelt);
            error_prefix(err, "with %s=%s", family->scalar_names[i], text_string(&spelt));
            text_free(&spelt);
        }
    }
    return false;
}

/* Scalars reach nothing but arguments, so the new plan has the steps and the kernels of the old. */
static bool rebuild_plan(const checked_call *call, const variant *variant, workspace *workspace, error *err) {
    const family *original = call->prepared->problem.family;
    family varied = *original;
    memcpy(varied.scalars, call->scalars, original->scalar_count * sizeof(value));
    problem problem = call->prepared->problem;
    problem.family = &varied;
    plan *rebuilt = plan_build(&problem, &variant->config, &varied.steps, err);
    TRY(rebuilt || blame_scalars(original, call->scalars, err));

    rebuilt->family = original;
    executable_replace_plan(workspace->executable, rebuilt);
    plan_free(workspace->plan);
    workspace->plan = rebuilt;
    return true;
}

static bool apply_scalars(const checked_call *call, const variant *variant, workspace *workspace, error *err) {
    const problem *problem = &call->prepared->problem;
    size_t count = problem->family->scalar_count;
    if (values_are_identical(call->scalars, workspace->plan ? workspace->scalars : problem->family->scalars, count)) {
        return true;
    }

    workspace->scalars[0] = value_float(NAN); /* No call has that, so after a failure none uses the plan as it is. */
    if (workspace->graph) {
        graph_forget_arguments(workspace->graph);
    }
    TRY((workspace->plan && plan_set_scalars(workspace->plan, problem, &variant->config, call->scalars)) ||
        rebuild_plan(call, variant, workspace, err));
    memcpy(workspace->scalars, call->scalars, count * sizeof(value));
    return true;
}

/* It is cleared on the library's own stream, so that a graph does not clear it again at each launch. */
static bool keep_scratch(context *context, const plan *plan, workspace *workspace, error *err) {
    TRY(scratch_keep(context, plan->scratch_bytes, &workspace->scratch, err));
    workspace->needs_clearing = true;
    TRY(device_set(&context->device, workspace->scratch, 0, plan->zeroed_bytes, err));
    TRY(device_wait(&context->device, err));
    workspace->needs_clearing = false;
    return true;
}

/* A graph needs a block that stays where it is, whatever the budget says. */
static bool provide_scratch(checked_call *call, const plan *plan, workspace *workspace, CUdeviceptr *borrowed,
                            error *err) {
    context *context = call->prepared->context;
    TRY(context_allow_allocation(&call->scope, err));
    if (workspace->owner.graph) {
        variants_make_room(context, plan->scratch_bytes);
    } else if (!scratch_fits_budget(context, plan->scratch_bytes)) {
        return scratch_borrow(context, plan->scratch_bytes, call->given->stream, borrowed, err);
    }
    return keep_scratch(context, plan, workspace, err);
}

static bool enqueue_steps(checked_call *call, const variant *variant, workspace *workspace, error *err) {
    CUstream stream = call->given->stream;
    if (!variant->runs_as_graph || workspace->owner.graph) {
        executable_connect(workspace->executable, communicator_of(call->prepared, call->given));
        return executable_enqueue(workspace->executable, call->buffers, stream, err);
    }

    TRY(context_allow_allocation(&call->scope, err));
    if (!workspace->graph) {
        TRY(workspace->graph = graph_build(executable_loaded(workspace->executable), call->buffers, err));
    }
    return graph_launch(workspace->graph, call->buffers, stream, err);
}

static bool enqueue_on_scratch(checked_call *call, const variant *variant, workspace *workspace, CUdeviceptr scratch,
                               bool needs_clearing, error *err) {
    const plan *plan = variant->plan;
    scratch_place(plan, scratch, call->buffers);
    if (needs_clearing && plan->zeroed_bytes > 0) {
        TRY(CUDA(call->scope.cuda, err, cuMemsetD8Async, scratch, 0, plan->zeroed_bytes, call->given->stream));
    }
    return enqueue_steps(call, variant, workspace, err);
}

static bool run_in_workspace(checked_call *call, const variant *variant, workspace *workspace, error *err) {
    const tuner_call *given = call->given;
    TRY(apply_scalars(call, variant, workspace, err));

    /* The caller's scratch is sized for the best answer, and kept as that one leaves it. */
    if (given->scratch && variant == call->prepared->best) {
        return enqueue_on_scratch(call, variant, workspace, (CUdeviceptr)given->scratch,
                                  !(given->flags & TUNER_SCRATCH_KEPT), err);
    }

    CUdeviceptr borrowed = 0;
    TRY(workspace->scratch || variant->plan->scratch_bytes == 0 ||
        provide_scratch(call, variant->plan, workspace, &borrowed, err));
    bool ok = enqueue_on_scratch(call, variant, workspace, borrowed ? borrowed : workspace->scratch,
                                 borrowed || workspace->needs_clearing, err);
    workspace->needs_clearing = !ok;
    scratch_give_back(variant->context, borrowed, given->stream);
    return ok;
}

static bool run_loaded(checked_call *call, variant *variant, error *err) {
    const family *family = call->prepared->problem.family;
    CUstream stream = call->given->stream;
    workspace_owner owner;
    TRY(workspace_find_owner(call->scope.cuda, stream, &owner, err));
    if (variant->is_stateless && (!owner.graph || plan_is_one_launch(variant->plan)) &&
        values_are_identical(call->scalars, family->scalars, family->scalar_count)) {
        if (owner.graph) {
            variant->stays_loaded = true;
        }
        return executable_enqueue(variant->executable, call->buffers, stream, err);
    }

    workspace *workspace = workspaces_take(variant->workspaces, owner, stream, &call->scope, err);
    TRY(workspace);
    bool ok = run_in_workspace(call, variant, workspace, err);
    error later;
    return workspace_give_back(variant->workspaces, workspace, stream, ok ? err : &later) && ok;
}

typedef enum {
    ATTEMPT_QUEUED,
    ATTEMPT_DECLINED, /* It has touched no buffer, so the next answer may try. */
    ATTEMPT_FAILED
} attempt;

static attempt try_variant(checked_call *call, variant *variant, error *err) {
    if (!operands_check_alignments(variant->plan, variant->alignments, call->buffers, err)) {
        return ATTEMPT_DECLINED;
    }
    if (!variant_hold(variant, &call->scope, err)) {
        variant->is_unusable = variant != call->prepared->best && failure_is_variants(err);
        return failure_is_variants(err) ? ATTEMPT_DECLINED : ATTEMPT_FAILED;
    }

    bool ok = run_loaded(call, variant, err);
    variant_release(variant);
    if (ok) {
        return ATTEMPT_QUEUED;
    }
    return err->code == ERROR_LIMIT && plan_is_one_launch(variant->plan) ? ATTEMPT_DECLINED : ATTEMPT_FAILED;
}

/* When every answer declines, the error is that of the best. */
static bool run_first_that_can(checked_call *call, error *err) {
    variant *candidate = call->prepared->best;
    attempt outcome = try_variant(call, candidate, err);
    while (outcome == ATTEMPT_DECLINED && (candidate = prepared_next_answer(call->prepared, candidate))) {
        error why;
        outcome = candidate->is_unusable ? ATTEMPT_DECLINED : try_variant(call, candidate, &why);
        if (outcome == ATTEMPT_FAILED) {
            *err = why;
        }
    }
    return outcome == ATTEMPT_QUEUED;
}

bool call_run(tuner_plan *prepared, const tuner_call *given, error *err) {
    checked_call call; /* Not cleared, for speed. */
    call.prepared = prepared;
    call.given = given;

    bool ok = check_call(&call, err);
    if (ok) {
        ok = context_enter(prepared->context, &call.scope, err) && run_first_that_can(&call, err);
        ok = ok && (!(given->flags & TUNER_WAIT) || CUDA(call.scope.cuda, err, cuStreamSynchronize, given->stream));
        context_leave(&call.scope);
    }
    return ok || error_prefix(err, "%s", prepared->problem.family->name);
}
