/* Evaluates collective steps. */
#include "kernels/plan/builder.h"

static size_t elements_after(const plan *plan, plan_pointer pointer) {
    const plan_buffer *buffer = &plan->buffers[pointer.buffer];
    return buffer->count - pointer.offset_bytes / element_size(buffer->type);
}

static bool evaluate_counts(builder *builder, const expr *formula, size_t *counts) {
    int world = builder->plan->world;
    arena lists = {0};
    value list;
    if (!expr_evaluate(formula, builder->names, &lists, &list, builder->err)) {
        arena_free(&lists);
        return error_prefix(builder->err, "counts");
    }

    bool ok = list.kind == VALUE_LIST && list.count == (uint32_t)world;
    for (int i = 0; ok && i < world; i++) {
        ok = list.items[i].kind == VALUE_INT && list.items[i].integer >= 0 &&
             list.items[i].integer <= PLAN_MAX_BUFFER_BYTES;
        counts[i] = (size_t)list.items[i].integer;
    }
    arena_free(&lists);
    return ok || error_set(builder->err, ERROR_INVALID, "counts must be a list of %d numbers of elements", world);
}

/* The default is all that the shorter side holds: the target of a reduce-scatter, and else the source. */
static bool evaluate_count(builder *builder, const step *given, const plan_step *result, size_t *counts) {
    bool scatters = given->collective.kind == COLLECTIVE_REDUCE_SCATTER;
    int64_t count = (int64_t)elements_after(builder->plan, scatters ? result->to : result->from);
    bool ok = builder_integer(builder, given->count, "the count", 0, PLAN_MAX_BUFFER_BYTES, &count);
    for (int i = 0; i < builder->plan->world; i++) {
        counts[i] = (size_t)count;
    }
    return ok;
}

static bool check_types(const plan *plan, const plan_step *step, error *err) {
    const plan_collective *collective = &step->collective;
    const char *name = collective_names[collective->kind];
    element_type other = plan->buffers[step->to.buffer].type;
    if (collective->type != other) {
        return error_set(err, ERROR_INVALID, "%s needs buffers of one type, not %s and %s", name,
                         element_name(collective->type), element_name(other));
    }
    return !collective_reduces(collective) || element_traits_of(other)->nccl_type != ELEMENT_NOT_IN_NCCL ||
           error_set(err, ERROR_INVALID, "NCCL has no %s of %s", name, element_name(other));
}

static bool check_room(const plan *plan, plan_pointer pointer, size_t count, error *err) {
    return count <= elements_after(plan, pointer) ||
           error_set(err, ERROR_INVALID, "a collective of %zu elements overruns %s", count,
                     plan->buffers[pointer.buffer].name);
}

/* NCCL lets source and target overlap in one way: the shorter is this rank's part of the longer. */
static bool check_extents(const plan *plan, const plan_step *step, error *err) {
    const plan_collective *collective = &step->collective;
    size_t own = collective->counts[plan->rank];
    size_t before = 0;
    size_t all = 0;
    for (int i = 0; i < plan->world; i++) {
        before += i < plan->rank ? collective->counts[i] : 0;
        all += collective->counts[i];
    }

    bool gathers = collective->kind == COLLECTIVE_ALL_GATHER;
    bool scatters = collective->kind == COLLECTIVE_REDUCE_SCATTER;
    plan_pointer part = scatters ? step->to : step->from;
    plan_pointer whole = scatters ? step->from : step->to;
    size_t whole_count = gathers || scatters ? all : own;
    TRY(check_room(plan, part, own, err));
    TRY(check_room(plan, whole, whole_count, err));

    size_t size = element_size(collective->type);
    bool apart = own == 0 || part.buffer != whole.buffer || part.offset_bytes + own * size <= whole.offset_bytes ||
                 whole.offset_bytes + whole_count * size <= part.offset_bytes;
    return apart || part.offset_bytes == whole.offset_bytes + (gathers || scatters ? before * size : 0) ||
           error_set(err, ERROR_INVALID, "the source and the target of %s overlap, but it is not in place",
                     collective_names[collective->kind]);
}

bool builder_collective(builder *builder, const step *given, plan_step *result, bool *empty) {
    plan *plan = builder->plan;
    const step_collective *asked = &given->collective;
    size_t *counts = arena_new(&plan->memory, size_t, (size_t)plan->world, builder->err);
    int64_t root = 0;
    TRY(counts);
    TRY(builder_pointer(builder, &given->from, &result->from));
    TRY(builder_pointer(builder, &given->to, &result->to));
    TRY(builder_integer(builder, asked->root, "the root", 0, plan->world - 1, &root));
    TRY(asked->counts ? evaluate_counts(builder, asked->counts, counts)
                      : evaluate_count(builder, given, result, counts));

    element_type type = plan->buffers[result->from.buffer].type;
    result->collective = (plan_collective){asked->kind, type, asked->reduction, (int)root, counts};
    *empty = true;
    for (int i = 0; i < plan->world; i++) {
        *empty &= counts[i] == 0;
    }
    TRY(check_types(plan, result, builder->err));
    TRY(check_extents(plan, result, builder->err));

    if (plan->world == 1) { /* Alone, each is a copy, and so needs no NCCL. */
        result->kind = STEP_COPY;
        result->bytes = counts[0] * element_size(type);
        *empty |= result->from.buffer == result->to.buffer && result->from.offset_bytes == result->to.offset_bytes;
    }
    plan->communicates |= plan->world > 1 && !*empty;
    return true;
}
