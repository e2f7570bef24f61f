#include "kernels/plan/planner.h"

#include <stdlib.h>

#include "kernels/plan/builder.h"

static bool add_list(builder *builder, const step_list *steps, int64_t lane);

static bool size_buffer(builder *builder, const buffer_spec *given, plan_buffer *result) {
    text type = {0};
    bool is_typed =
        builder_spell(builder, given->type, &type) && element_parse(text_string(&type), &result->type, builder->err);
    text_free(&type);
    TRY(is_typed);

    size_t size = element_size(result->type);
    int64_t bytes = (int64_t)size;
    for (size_t i = 0; i < given->extents.count; i++) {
        int64_t extent = 0;
        TRY(builder_integer(builder, given->extents.items[i], "its count", 0, INT64_MAX, &extent));
        if (extent > 0 && bytes > PLAN_MAX_BUFFER_BYTES / extent) {
            return error_set(builder->err, ERROR_LIMIT, "it would be larger than the limit of 16 TiB");
        }
        bytes *= extent;
    }
    result->bytes = (size_t)bytes;
    result->count = result->bytes / size;
    result->alignment = given->alignment > size ? given->alignment : size;
    return true;
}

static void place_scratch(plan *plan, buffer_use use) {
    const size_t unit = PLAN_SCRATCH_ALIGNMENT;
    for (plan_buffer *buffer = plan->buffers; buffer < plan->buffers + plan->buffer_count; buffer++) {
        if (buffer->use == use) {
            buffer->scratch_offset = plan->scratch_bytes;
            plan->scratch_bytes += (buffer->bytes + unit - 1) / unit * unit;
        }
    }
}

static bool add_buffers(builder *builder, const plan_spec *spec) {
    plan *plan = builder->plan;
    plan->buffer_count = spec->buffer_count;
    for (size_t i = 0; i < spec->buffer_count; i++) {
        const buffer_spec *given = &spec->buffers[i];
        plan->buffers[i].name = given->name;
        plan->buffers[i].use = given->use;
        if (given->type && !size_buffer(builder, given, &plan->buffers[i])) {
            return error_prefix(builder->err, "the buffer %s", given->name);
        }
    }

    place_scratch(plan, BUFFER_ZEROED_SCRATCH);
    plan->zeroed_bytes = plan->scratch_bytes;
    place_scratch(plan, BUFFER_SCRATCH);
    return true;
}

const char *builder_macro(builder *builder, const macro *given) {
    text option = {0};
    text_printf(&option, "-D%s=", given->name);
    bool ok = builder_spell(builder, given->value, &option) && text_check(&option, builder->err);
    const char *kept = ok ? arena_string(&builder->plan->memory, option.data, builder->err) : NULL;
    text_free(&option);
    if (!kept) {
        error_prefix(builder->err, "the macro %s", given->name);
    }
    return kept;
}

static bool add_options(builder *builder, const plan_spec *spec) {
    plan *plan = builder->plan;
    TRY(plan->options = arena_new(&plan->memory, const char *, spec->option_count + spec->macro_count, builder->err));
    for (size_t i = 0; i < spec->option_count; i++) {
        plan->options[plan->option_count++] = spec->options[i];
    }
    for (size_t i = 0; i < spec->macro_count; i++) {
        TRY(plan->options[plan->option_count++] = builder_macro(builder, &spec->macros[i]));
    }
    plan->macro_count = spec->macro_count;
    return true;
}

static bool add_operation(builder *builder, const step *given, int64_t lane) {
    plan *plan = builder->plan;
    plan_step added = {.kind = given->kind, .place = given->place, .lane = (int)lane};
    bool empty = false;
    if (!builder_operation(builder, given, &added, &empty) || empty) {
        return empty;
    }
    if (plan->steps.count == PLAN_MAX_STEPS) {
        return error_set(builder->err, ERROR_LIMIT, "the plan has more than %d steps", PLAN_MAX_STEPS);
    }

    for (size_t i = 0; i < given->after_count; i++) {
        size_t latest = builder->latest[given->after[i]];
        if (latest > 0 && plan->steps.items[latest - 1].lane != added.lane) {
            plan->steps.items[latest - 1].awaited = true;
            added.waits[added.wait_count++] = latest - 1;
        }
    }
    builder->latest[given->id] = plan->steps.count + 1;
    return array_push(&plan->steps, added, builder->err);
}

/* Adds all of a step but the steps inside it, unless its condition says that it is not `wanted`. */
static bool add_head(builder *builder, const step *given, bool *wanted, int64_t *lane) {
    TRY(expr_spend(builder->names, 1, builder->err));
    TRY(builder_truth(builder, given->condition, "if", wanted));
    if (!*wanted) {
        return true;
    }
    TRY(builder_integer(builder, given->lane, "the lane", 0, STEP_MAX_LANES - 1, lane));
    return given->kind == STEP_GROUP || given->kind == STEP_LOOP || add_operation(builder, given, *lane);
}

/* Adds a step, or one turn of a loop. */
static bool add_once(builder *builder, const step *given, int64_t lane) {
    bool wanted = true;
    if (!add_head(builder, given, &wanted, &lane)) {
        return error_prefix(builder->err, "%s", given->place);
    }
    return !wanted || add_list(builder, &given->steps, lane);
}

static bool evaluate_turns(builder *builder, const step *loop, arena *lists, value *turns) {
    return expr_evaluate(loop->turns, builder->names, lists, turns, builder->err) &&
           (turns->kind == VALUE_LIST ||
            error_set(builder->err, ERROR_INVALID, "a loop runs over a list, not %s", value_kind_name(turns->kind)));
}

static bool add_loop(builder *builder, const step *loop, int64_t lane) {
    arena lists = {0};
    value turns;
    bool ok = evaluate_turns(builder, loop, &lists, &turns) || error_prefix(builder->err, "%s", loop->place);
    for (uint32_t i = 0; ok && i < turns.count; i++) {
        expr_bind_local(builder->names, loop->variable_slot, turns.items[i]);
        ok = add_once(builder, loop, lane);
    }
    arena_free(&lists);
    return ok;
}

static bool add_list(builder *builder, const step_list *steps, int64_t lane) {
    for (size_t i = 0; i < steps->count; i++) {
        TRY((steps->items[i].kind == STEP_LOOP ? add_loop : add_once)(builder, &steps->items[i], lane));
    }
    return true;
}

plan *plan_evaluate(const plan_spec *spec, bindings *names, error *err) {
    plan *result = (plan *)calloc(1, sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    result->memory.limit_mib = PLAN_MAX_MIB;
    result->memory.owner = "the plan";
    result->rank = spec->rank;
    result->world = spec->world;

    builder state = {.plan = result, .names = names, .err = err};
    expr_memo memo = {.entries = {.items = NULL}};
    names->memo = &memo;
    bool ok = add_buffers(&state, spec) && add_options(&state, spec) && add_list(&state, &spec->steps, 0);
    names->memo = NULL;
    expr_memo_free(&memo);
    if (!ok) {
        plan_free(result);
        return NULL;
    }
    return result;
}

void plan_free(plan *plan) {
    if (plan) {
        free(plan->steps.items);
        free(plan->kernels.items);
        arena_free(&plan->memory);
        free(plan);
    }
}
