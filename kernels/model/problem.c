#include "kernels/model/problem.h"

#include "kernels/model/config.h"
#include "kernels/model/shape.h"

void problem_bind(const problem *problem, const config *config, bindings *bindings) {
    const family *family = problem->family;
    value *slots = bindings->slots;
    bindings->cost = 0;
    bindings->memo = NULL;

    slots[SLOT_COMPUTE_CAPABILITY] = value_int(problem->gpu.compute_capability);
    slots[SLOT_SM_COUNT] = value_int(problem->gpu.sm_count);
    slots[SLOT_SHARED_MEMORY_LIMIT] = value_int(problem->gpu.shared_memory_limit);
    slots[SLOT_RANK] = value_int(family->ranks.rank);
    slots[SLOT_GIVEN_COUNTS] = family->ranks.given_counts;

    for (size_t i = 0; i < family->dimension_count; i++) {
        slots[SLOT_FIRST_DIMENSION + i] = shape_value(family, &problem->shape, i);
    }
    for (size_t i = 0; i < family->parameter_count; i++) {
        slots[SLOT_FIRST_PARAMETER + i] = config_value(family, config, i);
    }
    for (size_t i = 0; i < family->scalar_count; i++) {
        slots[SLOT_FIRST_SCALAR + i] = family->scalars[i];
    }
}

static bool constraints_hold(const family *family, bindings *bindings, error *why) {
    error ignored;
    for (size_t i = 0; i < family->constraint_count; i++) {
        const constraint *constraint = &family->constraints[i];
        bool holds = false;
        if (!expr_truth(constraint->condition, bindings, &holds, why ? why : &ignored)) {
            return why && error_prefix(why, "the constraint \"%.400s\" cannot be evaluated", constraint->source);
        }
        if (!holds) {
            return why && error_set(why, ERROR_INVALID, "the constraint \"%.400s\" does not hold", constraint->source);
        }
    }
    return true;
}

bool problem_allows(const problem *problem, const config *config, error *why) {
    bindings bindings;
    problem_bind(problem, config, &bindings);
    expr_memo memo = {0};
    bindings.memo = &memo;
    bool allowed = constraints_hold(problem->family, &bindings, why);
    expr_memo_free(&memo);
    return allowed;
}

static bool is_default_for(const problem *problem, const default_case *given, bindings *bindings) {
    bool is_meant = true;
    error ignored;
    return (!given->condition || expr_truth(given->condition, bindings, &is_meant, &ignored)) && is_meant &&
           problem_allows(problem, &given->config, NULL);
}

size_t problem_next_default(const problem *problem, size_t first) {
    const family *family = problem->family;
    bindings bindings;
    problem_bind(problem, &family->default_config, &bindings);

    size_t position = first;
    while (position + 1 < family->default_count && !is_default_for(problem, &family->defaults[position], &bindings)) {
        position++;
    }
    return position;
}

const config *problem_default(const problem *problem) {
    return &problem->family->defaults[problem_next_default(problem, 0)].config;
}

bool problem_check_default(const problem *problem, error *err) {
    const family *family = problem->family;
    bindings bindings;
    problem_bind(problem, &family->default_config, &bindings);

    for (size_t i = 0, chosen = problem_next_default(problem, 0); i < chosen; i++) {
        const expr *condition = family->defaults[i].condition;
        TRY(!condition || expr_truth(condition, &bindings, &(bool){false}, err) ||
            error_prefix(err, "the default cannot be evaluated"));
    }
    return true;
}

static double amount(const expr *formula, bindings *bindings) {
    double result = 0;
    error ignored; /* A rate is a courtesy: without it, the time still stands. */
    return formula && expr_real(formula, bindings, &result, &ignored) ? result : 0;
}

work problem_work(const problem *problem) {
    bindings bindings;
    problem_bind(problem, &problem->family->default_config, &bindings);
    return (work){amount(problem->family->work_bytes, &bindings), amount(problem->family->work_flops, &bindings)};
}
