#include "db/lookup/launch_check.h"

#include "db/lookup/launch_limits.h"

typedef struct {
    const gpu_model *gpu;
    bindings bindings;
    error ignored;
} checker;

static int64_t evaluate_count(checker *checker, const expr *formula, int64_t otherwise) {
    int64_t result = otherwise;
    return !formula || expr_integer(formula, &checker->bindings, &result, &checker->ignored) ? result : -1;
}

static int64_t evaluate_flag(checker *checker, const expr *formula, bool otherwise) {
    bool result = otherwise;
    return !formula || expr_truth(formula, &checker->bindings, &result, &checker->ignored) ? result : -1;
}

static void evaluate_extents(checker *checker, const expr_list *extents, int64_t result[3]) {
    for (size_t i = 0; i < 3; i++) {
        result[i] = evaluate_count(checker, i < extents->count ? extents->items[i] : NULL, 1);
    }
}

bool launch_has_tensor_map(const step_launch *launch) {
    bool found = false;
    for (size_t i = 0; i < launch->argument_count; i++) {
        found |= launch->arguments[i].kind == ARGUMENT_TENSOR_MAP;
    }
    return found;
}

static bool launch_fits(checker *checker, const step_launch *given) {
    tuner_launch_geometry launch = {
        .shared_bytes = evaluate_count(checker, given->options[LAUNCH_SHARED], 0),
        .cooperative = evaluate_flag(checker, given->options[LAUNCH_COOPERATIVE], false),
        .persistent = evaluate_flag(checker, given->options[LAUNCH_PERSISTENT], false),
        .has_tensor_map = launch_has_tensor_map(given),
    };
    evaluate_extents(checker, &given->grid, launch.grid);
    evaluate_extents(checker, &given->block, launch.block);
    evaluate_extents(checker, &given->cluster, launch.cluster);

    const gpu_model *gpu = checker->gpu;
    return tuner_launch_fits(&launch, gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit);
}

static bool steps_fit(checker *checker, const step_list *steps);

/* A step, or one turn of a loop. */
static bool turn_fits(checker *checker, const step *step) {
    int64_t wanted = evaluate_flag(checker, step->condition, true);
    if (wanted <= 0) {
        return wanted == 0;
    }
    return step->kind == STEP_LAUNCH ? launch_fits(checker, &step->launch) : steps_fit(checker, &step->steps);
}

static bool loop_fits(checker *checker, const step *loop) {
    arena lists = {0};
    value turns;
    bool fits =
        expr_evaluate(loop->turns, &checker->bindings, &lists, &turns, &checker->ignored) && turns.kind == VALUE_LIST;
    for (uint32_t i = 0; fits && i < turns.count; i++) {
        expr_bind_local(&checker->bindings, loop->variable_slot, turns.items[i]);
        fits = turn_fits(checker, loop);
    }
    arena_free(&lists);
    return fits;
}

static bool steps_fit(checker *checker, const step_list *steps) {
    for (const step *step = steps->items; step && step < steps->items + steps->count; step++) {
        TRY(step->kind == STEP_LOOP ? loop_fits(checker, step) : turn_fits(checker, step));
    }
    return true;
}

bool launches_fit(const problem *problem, const config *config) {
    checker checker;
    checker.gpu = &problem->gpu;
    problem_bind(problem, config, &checker.bindings);
    expr_memo memo = {0};
    checker.bindings.memo = &memo;
    bool fits = steps_fit(&checker, &problem->family->steps);
    expr_memo_free(&memo);
    return fits;
}
