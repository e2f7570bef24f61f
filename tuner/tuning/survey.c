#include "tuner/tuning/survey.h"

#include <stdlib.h>

#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/plan/limits.h"
#include "kernels/plan/verification.h"
#include "kernels/space/space.h"

/* Each further variant is the one, of this many drawn, that brings the most new values. */
enum {
    DRAWS = 4096
};

typedef struct {
    problem problem;
    bool is_variant;
    config config;
    compile_batch kernels;
} specimen;

typedef struct {
    compile_pool *pool;
    ARRAY(specimen) specimens;
    arena arena;
    bool *covered[FAMILY_MAX_PARAMETERS]; /* By value. */
    size_t variants_left;
    survey *result;
} surveyor;

static bool submit(surveyor *surveyor, const problem *problem, const config *config, plan *const *plans, size_t count,
                   error *err) {
    specimen added = {*problem, config != NULL, config ? *config : problem->family->default_config, {0}};
    if (!array_push(&surveyor->specimens, added, err)) {
        return false;
    }

    compile_batch *kernels = &surveyor->specimens.items[surveyor->specimens.count - 1].kernels;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        ok = compile_pool_submit(surveyor->pool, plans[i], problem->gpu.compute_capability, kernels, err);
    }
    return ok;
}

static bool add_variant(surveyor *surveyor, const problem *problem, const config *config, error *err) {
    for (size_t i = 0; i < problem->family->parameter_count; i++) {
        surveyor->covered[i][config->index[i]] = true;
    }

    plan *built = plan_build(problem, config, &problem->family->steps, err);
    if (!built) {
        return config_blame(problem->family, config, err);
    }
    error why;
    bool fits = plan_check_limits(built, &problem->gpu, &why);
    surveyor->result->variants++;
    surveyor->result->over_limit += !fits;

    bool ok = !fits || submit(surveyor, problem, config, &built, 1, err);
    plan_free(built);
    return ok;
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

static bool survey_shape(surveyor *surveyor, const problem *problem, error *err) {
    verification checks;
    bool ok = verification_build(problem, &checks, err) &&
              submit(surveyor, problem, NULL, checks.plans, checks.plan_count, err);
    verification_free(&checks);

    space *legal = ok ? space_build(problem, err) : NULL;
    if (!legal) {
        return false;
    }
    bool has_default = space_contains(legal, &problem->family->default_config);
    surveyor->result->shapes_without_default += !has_default;
    ok = !has_default || add_variant(surveyor, problem, &problem->family->default_config, err);

    rng rng = {0};
    config further;
    for (; ok && surveyor->variants_left > 0 && draw_novel(surveyor, legal, &rng, &further);
         surveyor->variants_left--) {
        ok = add_variant(surveyor, problem, &further, err);
    }
    space_free(legal);
    return ok;
}

static bool await_specimen(compile_pool *pool, const specimen *specimen, error *err) {
    while (!compile_batch_is_settled(&specimen->kernels)) {
        if (!compile_pool_advance(pool, -1, err)) {
            return false;
        }
    }

    const compile_job *failure = compile_batch_failure(&specimen->kernels);
    if (!failure) {
        return true;
    }
    error_set(err, ERROR_INVALID, "%s does not compile:\n%s",
              specimen->is_variant ? "the variant" : "the reference, the checker or a case", failure->detail);
    return specimen->is_variant && config_blame(specimen->problem.family, &specimen->config, err);
}

bool survey_family(compile_pool *pool, const family *family, const gpu_model *gpu, const shape *shapes,
                   size_t shape_count, size_t max_variants, survey *result, error *err) {
    *result = (survey){0};
    surveyor surveyor = {.pool = pool, .variants_left = max_variants, .result = result};
    bool ok = true;
    for (size_t i = 0; ok && i < family->parameter_count; i++) {
        ok = (surveyor.covered[i] = arena_new(&surveyor.arena, bool, family->parameters[i].value_count, err)) != NULL;
    }
    for (size_t i = 0; ok && i < shape_count; i++) {
        ok = survey_shape(&surveyor, &(problem){family, shapes[i], *gpu}, err) || shape_blame(family, &shapes[i], err);
    }

    for (size_t i = 0; i < surveyor.specimens.count; i++) {
        const specimen *specimen = &surveyor.specimens.items[i];
        ok = ok && (await_specimen(pool, specimen, err) || shape_blame(family, &specimen->problem.shape, err));
        free(specimen->kernels.items);
    }
    free(surveyor.specimens.items);
    arena_free(&surveyor.arena);
    return ok;
}
