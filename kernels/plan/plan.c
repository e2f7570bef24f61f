#include <stdlib.h>

#include "kernels/model/ranks.h"
#include "kernels/plan/builder.h"

static bool add_list(builder *builder, const step_list *steps, int64_t lane);

static bool size_buffer(builder *builder, const buffer *given, plan_buffer *result) {
    text type = {0};
    bool ok =
        builder_spell(builder, given->type, &type) && element_parse(text_string(&type), &result->type, builder->err);
    text_free(&type);

    int64_t bytes = (int64_t)element_size(result->type);
    for (size_t i = 0; ok && i < given->extent_count; i++) {
        int64_t extent = 0;
        ok = builder_integer(builder, given->extents[i], "its count", 0, INT64_MAX, &extent);
        if (ok && (__builtin_mul_overflow(bytes, extent, &bytes) || bytes > PLAN_MAX_BUFFER_BYTES)) {
            ok = error_set(builder->err, ERROR_LIMIT, "it would be larger than the limit of 16 TiB");
        }
    }
    result->bytes = (size_t)bytes;
    result->count = result->bytes / element_size(result->type);
    return ok || error_prefix(builder->err, "the buffer %s", given->name);
}

static bool add_options(builder *builder) {
    plan *plan = builder->plan;
    const family *family = plan->family;
    plan->options = arena_new(&plan->arena, const char *, family->option_count + family->macro_count, builder->err);
    bool ok = plan->options != NULL;
    for (size_t i = 0; ok && i < family->option_count; i++) {
        plan->options[plan->option_count++] = family->options[i];
    }

    for (size_t i = 0; ok && i < family->macro_count; i++) {
        text option = {0};
        text_printf(&option, "-D%s=", family->macros[i].name);
        ok = (builder_spell(builder, family->macros[i].value, &option) ||
              error_prefix(builder->err, "the macro %s", family->macros[i].name)) &&
             text_check(&option, builder->err) &&
             (plan->options[plan->option_count++] = arena_string(&plan->arena, option.data, builder->err));
        text_free(&option);
    }
    return ok;
}

static bool add_operation(builder *builder, const step *given, int64_t lane) {
    plan *plan = builder->plan;
    plan_step added = {.place = given->place, .lane = (int)lane};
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

/* Adds a step, or one turn of a loop. */
static bool add_once(builder *builder, const step *given, int64_t lane) {
    bool wanted = true;
    bool nests = given->kind == STEP_GROUP || given->kind == STEP_LOOP;
    bool ok = expr_spend(&builder->bindings, 1, builder->err) &&
              builder_truth(builder, given->condition, "if", &wanted) &&
              (!wanted || (builder_integer(builder, given->lane, "the lane", 0, STEP_MAX_LANES - 1, &lane) &&
                           (nests || add_operation(builder, given, lane))));
    if (!ok) {
        return error_prefix(builder->err, "%s", given->place);
    }
    return !wanted || add_list(builder, &given->steps, lane);
}

static bool evaluate_turns(builder *builder, const step *loop, arena *lists, value *turns) {
    return expr_evaluate(loop->turns, &builder->bindings, lists, turns, builder->err) &&
           (turns->kind == VALUE_LIST ||
            error_set(builder->err, ERROR_INVALID, "a loop runs over a list, not %s", value_kind_name(turns->kind)));
}

static bool add_loop(builder *builder, const step *loop, int64_t lane) {
    arena lists = {0};
    value turns;
    bool ok = evaluate_turns(builder, loop, &lists, &turns) || error_prefix(builder->err, "%s", loop->place);
    for (uint32_t i = 0; ok && i < turns.count; i++) {
        builder->bindings.slots[loop->variable_slot] = turns.items[i];
        ok = add_once(builder, loop, lane);
    }
    arena_free(&lists);
    return ok;
}

static bool add_list(builder *builder, const step_list *steps, int64_t lane) {
    bool ok = true;
    for (size_t i = 0; ok && i < steps->count; i++) {
        ok = (steps->items[i].kind == STEP_LOOP ? add_loop : add_once)(builder, &steps->items[i], lane);
    }
    return ok;
}

plan *plan_build(const problem *problem, const config *config, const step_list *steps, error *err) {
    plan *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->arena = (arena){.limit_mib = PLAN_MAX_MIB, .owner = "the plan"};
    result->family = problem->family;
    result->rank = problem->family->ranks.rank;
    result->world = ranks_world(problem->family, &problem->shape);

    builder builder = {.plan = result, .err = err};
    problem_bind(problem, config, &builder.bindings);

    /* Verification has no scratch, whose size may not even make sense for a default that is illegal at this shape. */
    bool is_variant = steps->items == problem->family->steps.items;
    bool ok = ranks_check_counts(problem, err) && (!is_variant || builder_nccl_settings(&builder));
    for (size_t i = 0; ok && i < problem->family->buffer_count; i++) {
        const buffer *given = &problem->family->buffers[i];
        ok = (given->role == ROLE_SCRATCH && !is_variant) || size_buffer(&builder, given, &result->buffers[i]);
    }

    if (!ok || !add_options(&builder) || !add_list(&builder, steps, 0)) {
        plan_free(result);
        return NULL;
    }
    return result;
}

void plan_free(plan *plan) {
    if (plan) {
        free(plan->steps.items);
        free(plan->kernels.items);
        arena_free(&plan->arena);
        free(plan);
    }
}
