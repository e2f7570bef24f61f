#include "kernels/plan/plan.h"

#include <string.h>

#include "base/chars.h"
#include "kernels/model/ranks.h"
#include "kernels/plan/builder.h"

enum {
    MAX_CTAS = 64
};

_Static_assert((int)FAMILY_MAX_BUFFERS == (int)PLAN_MAX_BUFFERS, "a plan has the buffers of its family");

static bool are_variants_steps(const family *family, const step_list *steps) {
    return steps->items == family->steps.items;
}

static buffer_use use_of(const buffer *given) {
    if (given->role == ROLE_SCRATCH) {
        return given->zeroed ? BUFFER_ZEROED_SCRATCH : BUFFER_SCRATCH;
    }
    return buffer_is_operand(given) ? BUFFER_OPERAND : BUFFER_FOR_CHECKS;
}

void plan_spec_of(const family *family, const step_list *steps, plan_spec *result) {
    result->options = family->options;
    result->option_count = family->option_count;
    result->macros = family->macros;
    result->macro_count = family->macro_count;
    result->steps = *steps;
    result->rank = 0;
    result->world = 1;

    /* Verification has no scratch, whose size may not even make sense for a default that is illegal at this shape. */
    result->buffer_count = family->buffer_count;
    for (size_t i = 0; i < family->buffer_count; i++) {
        const buffer *given = &family->buffers[i];
        bool is_sized = given->role != ROLE_SCRATCH || are_variants_steps(family, steps);
        result->buffers[i] = (buffer_spec){
            .name = given->name,
            .use = use_of(given),
            .type = is_sized ? given->type : NULL,
            .extents = {given->extents, given->extent_count},
            .alignment = (size_t)given->alignment,
        };
    }
}

/* `names` are NCCL's own, after "auto". */
static bool evaluate_choice(builder *builder, nccl_setting setting, const char *const *names, size_t count,
                            char result[static 16]) {
    const expr *formula = builder->plan->family->ranks.nccl[setting];
    text name = {0};
    bool ok = !formula || builder_spell(builder, formula, &name);
    int found = formula ? string_index(text_string(&name), names, count) : 0;
    if (ok && found < 0) {
        ok = error_set(builder->err, ERROR_INVALID, "NCCL has no %s \"%s\"%s", nccl_setting_names[setting],
                       text_string(&name), suggestion_among(text_string(&name), names, count).hint);
    }
    string_copy(result, 16, found > 0 ? names[found] : "");
    text_free(&name);
    return ok;
}

static bool evaluate_nccl_settings(builder *builder) {
    static const char *const protocols[] = {"auto", "LL", "LL128", "Simple"};
    static const char *const algorithms[] = {"auto",     "Ring", "Tree",          "NVLS",
                                             "NVLSTree", "PAT",  "CollnetDirect", "CollnetChain"};

    const expr *const *given = builder->plan->family->ranks.nccl;
    int64_t least = 0;
    int64_t most = 0;
    TRY(builder_integer(builder, given[NCCL_MIN_CTAS], "min_ctas", 0, MAX_CTAS, &least));
    TRY(builder_integer(builder, given[NCCL_MAX_CTAS], "max_ctas", 0, MAX_CTAS, &most));
    if (most > 0 && least > most) {
        return error_set(builder->err, ERROR_INVALID, "min_ctas exceeds max_ctas");
    }

    nccl_settings *result = &builder->plan->nccl;
    result->min_ctas = (int)least;
    result->max_ctas = (int)most;
    return evaluate_choice(builder, NCCL_PROTOCOL, protocols, COUNT_OF(protocols), result->protocol) &&
           evaluate_choice(builder, NCCL_ALGORITHM, algorithms, COUNT_OF(algorithms), result->algorithm);
}

plan *plan_build(const problem *problem, const config *config, const step_list *steps, error *err) {
    const family *family = problem->family;
    TRY_OR(ranks_check_counts(problem, err), return NULL);

    plan_spec spec;
    plan_spec_of(family, steps, &spec);
    spec.rank = family->ranks.rank;
    spec.world = ranks_world(family, &problem->shape);

    bindings names;
    problem_bind(problem, config, &names);
    plan *result = plan_evaluate(&spec, &names, err);
    TRY_OR(result, return NULL);

    result->family = family;
    if (are_variants_steps(family, steps) &&
        !evaluate_nccl_settings(&(builder){.plan = result, .names = &names, .err = err})) {
        plan_free(result);
        return NULL;
    }
    return result;
}

static bool evaluate_again(builder *builder, const plan_argument *arguments, size_t count) {
    const slot_set scalars = slot_range(SLOT_FIRST_SCALAR, FAMILY_MAX_SCALARS);
    const slot_set locals = slot_range(EXPR_FIRST_LOCAL, EXPR_SLOT_COUNT - EXPR_FIRST_LOCAL);
    for (const plan_argument *argument = arguments; argument < arguments + count; argument++) {
        slot_set uses = argument->formula ? expr_uses(argument->formula) : 0;
        TRY(!(uses & scalars) || (!(uses & locals) && builder_value(builder, (plan_argument *)argument)));
        TRY(argument->member_count == 0 || evaluate_again(builder, argument->members, argument->member_count));
    }
    return true;
}

bool plan_set_scalars(plan *plan, const problem *problem, const config *config, const value *scalars) {
    bindings names;
    problem_bind(problem, config, &names);
    memcpy(&names.slots[SLOT_FIRST_SCALAR], scalars, problem->family->scalar_count * sizeof *scalars);

    error ignored;
    builder state = {.plan = plan, .names = &names, .err = &ignored};
    for (size_t i = 0; i < plan->steps.count; i++) {
        const plan_launch *launch = &plan->steps.items[i].launch;
        TRY(launch->argument_count == 0 || evaluate_again(&state, launch->arguments, launch->argument_count));
    }
    return true;
}
