#include "kernels/plan/verification.h"

#include "kernels/model/fill.h"

static bool add_plan(const problem *problem, const step_list *steps, verification *result, error *err) {
    plan *added = plan_build(problem, problem_default(problem), steps, err);
    if (added) {
        result->plans[result->plan_count++] = added;
    }
    return added != NULL;
}

bool verification_build(const problem *problem, verification *result, error *err) {
    const family *family = problem->family;
    *result = (verification){0};
    bindings bindings;
    problem_bind(problem, problem_default(problem), &bindings);

    if (family->default_is_reference && !problem_allows(problem, problem_default(problem), err)) {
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

void fills_describe_assumed(const problem *problem, text *out) {
    const family *family = problem->family;
    verification checks;
    error ignored; /* Whoever goes on to use the plans reports it. */
    bool is_made_by_fills = verification_build(problem, &checks, &ignored) && checks.cases[0]->steps.count == 0 &&
                            !family->external_reference;

    for (size_t i = 0; is_made_by_fills && i < family->buffer_count; i++) {
        element_type type = checks.plans[PLAN_REFERENCE]->buffers[i].type;
        if (buffer_is_read(&family->buffers[i]) && checks.cases[0]->fills[i].kind == FILL_DEFAULT &&
            !element_is_float(type) && type != ELEMENT_BOOL) {
            fill assumed = fill_assumed(type);
            text_printf(out, "%s%s has no \"fill\", so it gets integers from %g to %g", out->length > 0 ? "; " : "",
                        family->buffers[i].name, assumed.a, assumed.b);
        }
    }
    if (out->length > 0) {
        text_append(out, ". If real values differ, so may the winner: give their range, such as "
                         "\"fill\": {\"integers\": [0, \"n - 1\"]}");
    }
    verification_free(&checks);
}
