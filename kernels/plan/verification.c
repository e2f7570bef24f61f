#include "kernels/plan/verification.h"

static bool add_plan(const problem *problem, const step_list *steps, verification *result, error *err) {
    plan *added = plan_build(problem, &problem->family->default_config, steps, err);
    if (added) {
        result->plans[result->plan_count++] = added;
    }
    return added != NULL;
}

bool verification_build(const problem *problem, verification *result, error *err) {
    const family *family = problem->family;
    *result = (verification){0};
    bindings bindings;
    problem_bind(problem, &family->default_config, &bindings);

    if (family->default_is_reference && !problem_allows(problem, &family->default_config, err)) {
        return error_prefix(err, "the default configuration is the reference, and so must be legal");
    }

    bool ok = add_plan(problem, &family->reference, result, err) && add_plan(problem, &family->checker, result, err);
    for (size_t i = 0; ok && i < family->case_count; i++) {
        const input_case *input = &family->cases[i];
        bool wanted = true;
        ok = !input->condition || expr_truth(input->condition, &bindings, &wanted, err) ||
             error_prefix(err, "the case %s", input->name);
        if (ok && wanted) {
            result->cases[result->case_count++] = input;
            ok = add_plan(problem, &input->steps, result, err);
        }
    }
    return ok && (result->case_count > 0 || error_set(err, ERROR_INVALID, "no case applies to this shape"));
}

void verification_free(verification *verification) {
    for (size_t i = 0; i < verification->plan_count; i++) {
        plan_free(verification->plans[i]);
    }
    verification->plan_count = 0;
}
