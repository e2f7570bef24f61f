#include "kernels/model/fill.h"

#include <math.h>

fill fill_assumed(element_type type) {
    if (element_is_float(type)) {
        return (fill){.kind = FILL_NORMAL, .b = 1};
    }
    return (fill){.kind = FILL_INTEGERS, .b = type == ELEMENT_BOOL ? 1 : 100};
}

bool fill_is_sound(const fill *fill) {
    switch (fill->kind) {
    case FILL_NORMAL:
        return fill->b >= 0;
    case FILL_UNIFORM:
        return fill->a <= fill->b;
    case FILL_INTEGERS:
        return fill->a <= fill->b && fill->a == floor(fill->a) && fill->b == floor(fill->b);
    default:
        return true;
    }
}

bool fill_evaluate(const problem *problem, const fill *given, fill *result, error *err) {
    *result = *given;
    if (!given->expressions[0] && !given->expressions[1]) {
        return true;
    }

    bindings bindings;
    problem_bind(problem, &problem->family->default_config, &bindings);
    double *numbers[] = {&result->a, &result->b};
    for (size_t i = 0; i < 2; i++) {
        TRY(!given->expressions[i] || expr_real(given->expressions[i], &bindings, numbers[i], err) ||
            error_prefix(err, "fill"));
        result->expressions[i] = NULL;
    }
    return fill_is_sound(result) ||
           error_set(err, ERROR_INVALID, "its fill comes to [%g, %g], which is no %s", result->a, result->b,
                     result->kind == FILL_NORMAL    ? "mean and deviation"
                     : result->kind == FILL_UNIFORM ? "range"
                                                    : "range of integers");
}
