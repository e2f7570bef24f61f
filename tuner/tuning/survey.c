#include "tuner/tuning/survey.h"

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
    specimen specimen;
    size_t variant; /* Its position in the result, if it has a configuration. */
} entry;

typedef struct {
    compile_pool *pool;
    ARRAY(entry) entries;
    arena arena;
    bool *covered[FAMILY_MAX_PARAMETERS]; /* By value. */
    size_t variants_left;
    survey *result;
} surveyor;

/* What is wrong with the family is listed. Anything else ends the survey. */
static bool note(surveyor *surveyor, const problem *problem, const config *config, error *err) {
    return err->code != ERROR_SYSTEM &&
           audit_note(&surveyor->result->audit, &(specimen){.problem = *problem, .config = config}, *err, err);
}

/* Takes the plan. */
static bool submit(surveyor *surveyor, const problem *problem, const config *config, plan *plan, error *err) {
    entry added = {{*problem, config, plan, {0}}, surveyor->result->variants.count - 1};
    if (!array_push(&surveyor->entries, added, err)) {
        plan_free(plan);
        return false;
    }
    compile_batch *kernels = &surveyor->entries.items[surveyor->entries.count - 1].specimen.kernels;
    return compile_pool_submit(surveyor->pool, plan, problem->gpu.compute_capability, kernels, err);
}

static bool add_variant(surveyor *surveyor, const problem *problem, const config *chosen, error *err) {
    for (size_t i = 0; i < problem->family->parameter_count; i++) {
        surveyor->covered[i][chosen->index[i]] = true;
    }

    const step_list *steps = &problem->family->steps;
    config *kept = arena_new(&surveyor->arena, config, 1, err);
    plan *built = kept && plans_agree(problem, chosen, steps, err) ? plan_build(problem, chosen, steps, err) : NULL;
    if (!built) {
        return note(surveyor, problem, chosen, err);
    }
    *kept = *chosen;

    error why;
    surveyed_variant added = {problem->shape, *chosen, !plan_check_limits(built, &problem->gpu, &why), {0}};
    bool ok = array_push(&surveyor->result->variants, added, err);
    if (!ok || added.over_limit) {
        plan_free(built);
        return ok;
    }
    return submit(surveyor, problem, kept, built, err);
}

static bool draw_novel(const surveyor *surveyor, const space *space, rng *rng, config *result) {
    size_t most = 0;
    config drawn;
    for (int draw = 0; draw < DRAWS && space_sample(space, rng, &drawn); draw++) {
        size_t novel = 0;
        for (size_t i = 0; i < space_parameter_count(space); i++) {
            novel += !surveyor->covered[i][drawn.index[i]];
        }
        if (novel > most) {
            most = novel;
            *result = drawn;
        }
    }
    return most > 0;
}

static bool try_fill(surveyor *surveyor, const problem *problem, const plan *sizes, size_t index, const fill *fill,
                     error *err) {
    content made = {0};
    bool fits = !(fill->file || fill->formula) || content_make(problem, fill, &sizes->buffers[index], &made, err) ||
                error_prefix(err, "the buffer %s", problem->family->buffers[index].name);
    text_free(&made.storage);
    return fits || note(surveyor, problem, NULL, err);
}

static bool add_verification(surveyor *surveyor, const problem *problem, error *err) {
    verification checks;
    if (!verification_build(problem, &checks, err)) {
        verification_free(&checks);
        return note(surveyor, problem, NULL, err);
    }

    bool ok = true;
    for (size_t i = 0; i < checks.case_count; i++) {
        for (size_t j = 0; ok && j < problem->family->buffer_count; j++) {
            ok = try_fill(surveyor, problem, checks.plans[PLAN_REFERENCE], j, &checks.cases[i]->fills[j], err) &&
                 try_fill(surveyor, problem, checks.plans[PLAN_REFERENCE], j, &checks.cases[i]->expected[j], err);
        }
    }
    for (size_t i = 0; ok && i < checks.plan_count; i++) {
        ok = submit(surveyor, problem, NULL, checks.plans[i], err);
        checks.plans[i] = NULL;
    }
    verification_free(&checks);
    return ok;
}

static bool survey_shape(surveyor *surveyor, const problem *problem, error *err) {
    if (!add_verification(surveyor, problem, err)) {
        return false;
    }
    space *legal = space_build(problem, err);
    if (!legal) {
        return note(surveyor, problem, NULL, err);
    }

    bool has_default = space_contains(legal, &problem->family->default_config);
    surveyor->result->shapes_without_default += !has_default;
    bool ok = !has_default || add_variant(surveyor, problem, &problem->family->default_config, err);

    rng rng = {0};
    config further;
    for (; ok && surveyor->variants_left > 0 && draw_novel(surveyor, legal, &rng, &further);
         surveyor->variants_left--) {
        ok = add_variant(surveyor, problem, &further, err);
    }
    space_free(legal);
    return ok;
}

static bool await_all(const surveyor *surveyor, error *err) {
    bool ok = true;
    for (size_t i = 0; i < surveyor->entries.count; i++) {
        const compile_batch *kernels = &surveyor->entries.items[i].specimen.kernels;
        for (size_t j = 0; j < kernels->count; j++) {
            while (ok && !kernels->items[j]->done) {
                ok = compile_pool_advance(surveyor->pool, -1, err);
            }
        }
    }
    return ok;
}

static bool audit_entry(survey *result, const entry *entry, error *err) {
    kernel_resources most;
    if (!audit_specimen(&result->audit, &entry->specimen, &most, err)) {
        return false;
    }
    if (entry->specimen.config) {
        result->variants.items[entry->variant].resources = most;
        result->variants.items[entry->variant].over_limit =
            most.shared_bytes > entry->specimen.problem.gpu.shared_memory_limit;
    }
    return true;
}

bool survey_family(compile_pool *pool, const family *family, const gpu_model *gpu, const shape *shapes,
                   size_t shape_count, size_t max_variants, survey *result, error *err) {
    surveyor surveyor = {.pool = pool, .variants_left = max_variants, .result = result};
    bool ok = true;
    for (size_t i = 0; ok && i < FAMILY_MAX_PARAMETERS; i++) {
        ok = (surveyor.covered[i] = arena_new(&surveyor.arena, bool, family->parameters[i].value_count, err)) != NULL;
    }
    for (size_t i = 0; ok && i < shape_count; i++) {
        ok = survey_shape(&surveyor, &(problem){family, shapes[i], *gpu}, err);
    }

    ok = ok && await_all(&surveyor, err);
    for (size_t i = 0; i < surveyor.entries.count; i++) {
        ok = ok && audit_entry(result, &surveyor.entries.items[i], err);
        free(surveyor.entries.items[i].specimen.kernels.items);
        plan_free(surveyor.entries.items[i].specimen.plan);
    }
    free(surveyor.entries.items);
    arena_free(&surveyor.arena);
    return ok;
}

void survey_free(survey *survey) {
    audit_free(&survey->audit);
    free(survey->variants.items);
}
