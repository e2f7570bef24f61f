#include "tuner/check/family_check.h"

#include <stdlib.h>

#include "kernels/plan/agreement.h"
#include "kernels/plan/content.h"
#include "kernels/plan/limits.h"
#include "kernels/plan/verification.h"
#include "kernels/space/space.h"

/* Each further variant is the one, of this many drawn, that brings the most new values. */
enum {
    DRAWS = 4096
};

typedef struct {
    checked_plan checked;
    size_t variant; /* Its position in the result, if it has a configuration. */
} entry;

typedef struct {
    compile_pool *pool;
    ARRAY(entry) entries;
    arena arena;
    bool *covered[FAMILY_MAX_PARAMETERS]; /* By value. */
    size_t variants_left;
    family_check *result;
} family_checker;

/* What is wrong with the family is listed. Anything else ends the check. */
static bool note(family_checker *checker, const problem *problem, const config *config, error *err) {
    return err->code != ERROR_SYSTEM &&
           plan_check_note(&checker->result->plan_check, &(checked_plan){.problem = *problem, .config = config}, *err,
                           err);
}

/* Takes the plan. */
static bool submit(family_checker *checker, const problem *problem, const config *config, plan *plan, error *err) {
    entry added = {{*problem, config, plan, {0}}, checker->result->variants.count - 1};
    if (!array_push(&checker->entries, added, err)) {
        plan_free(plan);
        return false;
    }
    compile_batch *kernels = &checker->entries.items[checker->entries.count - 1].checked.kernels;
    return compile_pool_submit(checker->pool, plan, problem->gpu.compute_capability, kernels, err);
}

static bool add_variant(family_checker *checker, const problem *problem, const config *chosen, error *err) {
    for (size_t i = 0; i < problem->family->parameter_count; i++) {
        checker->covered[i][chosen->index[i]] = true;
    }

    const step_list *steps = &problem->family->steps;
    config *kept = arena_new(&checker->arena, config, 1, err);
    plan *built = kept && plans_agree(problem, chosen, steps, err) ? plan_build(problem, chosen, steps, err) : NULL;
    if (!built) {
        return note(checker, problem, chosen, err);
    }
    *kept = *chosen;

    error why;
    checked_variant added = {problem->shape, *chosen, !plan_check_limits(built, &problem->gpu, &why), .resources = {0}};
    bool ok = array_push(&checker->result->variants, added, err);
    if (!ok || added.over_limit) {
        plan_free(built);
        return ok;
    }
    return submit(checker, problem, kept, built, err);
}

static bool draw_novel(const family_checker *checker, const space *space, rng *rng, config *result) {
    size_t most = 0;
    config drawn;
    for (int draw = 0; draw < DRAWS && space_sample(space, rng, &drawn); draw++) {
        size_t novel = 0;
        for (size_t i = 0; i < space_parameter_count(space); i++) {
            novel += !checker->covered[i][drawn.index[i]];
        }
        if (novel > most) {
            most = novel;
            *result = drawn;
        }
    }
    return most > 0;
}

static bool try_fill(family_checker *checker, const problem *problem, const plan *sizes, size_t index, const fill *fill,
                     error *err) {
    content made = {0};
    bool fits = !(fill->file || fill->formula) || content_make(problem, fill, &sizes->buffers[index], &made, err) ||
                error_prefix(err, "the buffer %s", problem->family->buffers[index].name);
    text_free(&made.storage);
    return fits || note(checker, problem, NULL, err);
}

static bool add_verification(family_checker *checker, const problem *problem, error *err) {
    verification checks;
    if (!verification_build(problem, &checks, err)) {
        verification_free(&checks);
        return note(checker, problem, NULL, err);
    }

    bool ok = true;
    for (size_t i = 0; i < checks.case_count; i++) {
        for (size_t j = 0; ok && j < problem->family->buffer_count; j++) {
            ok = try_fill(checker, problem, checks.plans[PLAN_REFERENCE], j, &checks.cases[i]->fills[j], err) &&
                 try_fill(checker, problem, checks.plans[PLAN_REFERENCE], j, &checks.cases[i]->expected[j], err);
        }
    }
    for (size_t i = 0; ok && i < checks.plan_count; i++) {
        ok = submit(checker, problem, NULL, checks.plans[i], err);
        checks.plans[i] = NULL;
    }
    verification_free(&checks);
    return ok;
}

static bool add_baselines(family_checker *checker, const problem *given, error *err) {
    const family *family = given->family;
    for (size_t i = 0; i < family->baseline_count; i++) {
        struct family view = *family; /* Only a family's own steps get scratch. */
        view.steps = family->baselines[i].steps;
        problem viewed = {&view, given->shape, given->gpu};
        plan *built = plan_build(&viewed, problem_default(given), &view.steps, err);
        if (built) {
            built->family = family;
        }
        TRY(built ? submit(checker, given, NULL, built, err) : note(checker, given, NULL, err));
    }
    return true;
}

static bool check_shape(family_checker *checker, const problem *problem, error *err) {
    TRY(problem_check_default(problem, err) || note(checker, problem, NULL, err));
    TRY(add_verification(checker, problem, err) && add_baselines(checker, problem, err));
    space *legal = space_build_for_search(problem, err);
    if (!legal) {
        return note(checker, problem, NULL, err);
    }

    bool has_default = problem_allows(problem, problem_default(problem), NULL);
    checker->result->shapes_without_default += !has_default;
    bool ok = !has_default || add_variant(checker, problem, problem_default(problem), err);

    rng rng = {0};
    config further;
    for (; ok && checker->variants_left > 0 && draw_novel(checker, legal, &rng, &further); checker->variants_left--) {
        ok = add_variant(checker, problem, &further, err);
    }
    space_free(legal);
    return ok;
}

static bool await_all(const family_checker *checker, error *err) {
    bool ok = true;
    for (size_t i = 0; i < checker->entries.count; i++) {
        const compile_batch *kernels = &checker->entries.items[i].checked.kernels;
        for (size_t j = 0; j < kernels->count; j++) {
            while (ok && !kernels->items[j]->done) {
                ok = compile_pool_advance(checker->pool, -1, err);
            }
        }
    }
    return ok;
}

static bool check_entry(family_check *result, const entry *entry, error *err) {
    kernel_resources most;
    if (!plan_check_run(&result->plan_check, &entry->checked, &most, err)) {
        return false;
    }
    if (!entry->checked.config) {
        return true;
    }

    checked_variant *variant = &result->variants.items[entry->variant];
    variant->resources = most;
    variant->over_limit = most.shared_bytes > entry->checked.problem.gpu.shared_memory_limit;
    for (size_t i = 0; i < entry->checked.kernels.count; i++) {
        variant->was_built_by[entry->checked.kernels.items[i]->built_by] = true;
    }
    return true;
}

bool family_check_run(compile_pool *pool, const family *family, const gpu_model *gpu, const shape *shapes,
                      size_t shape_count, size_t max_variants, family_check *result, error *err) {
    family_checker checker = {.pool = pool, .variants_left = max_variants, .result = result};
    bool ok = true;
    for (size_t i = 0; ok && i < FAMILY_MAX_PARAMETERS; i++) {
        ok = (checker.covered[i] = arena_new(&checker.arena, bool, family->parameters[i].value_count, err)) != NULL;
    }
    for (size_t i = 0; ok && i < shape_count; i++) {
        ok = check_shape(&checker, &(problem){family, shapes[i], *gpu}, err);
    }

    ok = ok && await_all(&checker, err);
    for (size_t i = 0; i < checker.entries.count; i++) {
        ok = ok && check_entry(result, &checker.entries.items[i], err);
        free(checker.entries.items[i].checked.kernels.items);
        plan_free(checker.entries.items[i].checked.plan);
    }
    free(checker.entries.items);
    arena_free(&checker.arena);
    return ok;
}

void family_check_free(family_check *family_check) {
    plan_check_free(&family_check->plan_check);
    free(family_check->variants.items);
}
