/* Evaluates collective steps, and the settings of the communicator that they run on. */
#include <string.h>

#include "base/chars.h"
#include "kernels/plan/builder.h"

enum {
    MAX_CTAS = 64
};

static size_t elements_after(const plan *plan, plan_pointer pointer) {
    const plan_buffer *buffer = &plan->buffers[pointer.buffer];
    return buffer->count - pointer.offset_bytes / element_size(buffer->type);
}

static bool evaluate_counts(builder *builder, const expr *formula, size_t *counts) {
    int world = builder->plan->world;
    arena lists = {0};
    value list;
    if (!expr_evaluate(formula, &builder->bindings, &lists, &list, builder->err)) {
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
                     plan->family->buffers[pointer.buffer].name);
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
    if (!check_room(plan, part, own, err) || !check_room(plan, whole, whole_count, err)) {
        return false;
    }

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
    size_t *counts = arena_new(&plan->arena, size_t, (size_t)plan->world, builder->err);
    int64_t root = 0;
    if (!counts || !builder_pointer(builder, &given->from, &result->from) ||
        !builder_pointer(builder, &given->to, &result->to) ||
        !builder_integer(builder, asked->root, "the root", 0, plan->world - 1, &root) ||
        !(asked->counts ? evaluate_counts(builder, asked->counts, counts)
                        : evaluate_count(builder, given, result, counts))) {
        return false;
    }

    element_type type = plan->buffers[result->from.buffer].type;
    result->collective = (plan_collective){asked->kind, type, asked->reduction, (int)root, counts};
    *empty = true;
    for (int i = 0; i < plan->world; i++) {
        *empty &= counts[i] == 0;
    }
    if (!check_types(plan, result, builder->err) || !check_extents(plan, result, builder->err)) {
        return false;
    }

    if (plan->world == 1) { /* Alone, each is a copy, and so needs no NCCL. */
        result->kind = STEP_COPY;
        result->bytes = counts[0] * element_size(type);
        *empty |= result->from.buffer == result->to.buffer && result->from.offset_bytes == result->to.offset_bytes;
    }
    plan->communicates |= plan->world > 1 && !*empty;
    return true;
}

/* `names` are NCCL's own, after "auto". */
static bool evaluate_choice(builder *builder, nccl_setting setting, const char *const *names, size_t count,
                            char result[static 16]) {
    const expr *formula = builder->plan->family->ranks.nccl[setting];
    text name = {0};
    bool ok = !formula || builder_spell(builder, formula, &name);
    int found = formula ? string_index(text_string(&name), names, count) : 0;
    ok = ok &&
         (found >= 0 || error_set(builder->err, ERROR_INVALID, "NCCL has no %s \"%s\"%s", nccl_setting_names[setting],
                                  text_string(&name), suggestion_among(text_string(&name), names, count).hint));
    string_copy(result, 16, found > 0 ? names[found] : "");
    text_free(&name);
    return ok;
}

bool builder_nccl_settings(builder *builder) {
    static const char *const protocols[] = {"auto", "LL", "LL128", "Simple"};
    static const char *const algorithms[] = {"auto",     "Ring", "Tree",          "NVLS",
                                             "NVLSTree", "PAT",  "CollnetDirect", "CollnetChain"};

    const expr *const *given = builder->plan->family->ranks.nccl;
    nccl_settings *result = &builder->plan->nccl;
    int64_t least = 0;
    int64_t most = 0;
    bool ok = builder_integer(builder, given[NCCL_MIN_CTAS], "min_ctas", 0, MAX_CTAS, &least) &&
              builder_integer(builder, given[NCCL_MAX_CTAS], "max_ctas", 0, MAX_CTAS, &most) &&
              (most == 0 || least <= most || error_set(builder->err, ERROR_INVALID, "min_ctas exceeds max_ctas")) &&
              evaluate_choice(builder, NCCL_PROTOCOL, protocols, COUNT_OF(protocols), result->protocol) &&
              evaluate_choice(builder, NCCL_ALGORITHM, algorithms, COUNT_OF(algorithms), result->algorithm);
    result->min_ctas = (int)least;
    result->max_ctas = (int)most;
    return ok;
}
