#include "api/export/cuda/instances.h"

#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape.h"
#include "kernels/plan/plan.h"

enum {
    ASSUMED_CAPABILITY = 90, /* For a database that knows no GPU. */
    THE_DEFAULT = -1         /* In place of a choice: whichever is the default at each shape. */
};

typedef struct {
    const ranking *ranking;
    const tuner_model *model;
    problem problem;
    instances *found;
    error *err;
} collector;

static bool is_unit_of(const unit *known, const plan_kernel *kernel) {
    bool same = known->source == kernel->source && known->option_count == kernel->option_count;
    for (size_t i = 0; same && i < kernel->option_count; i++) {
        same = string_equal(known->options[i], kernel->options[i]);
    }
    return same;
}

static bool find_or_add_unit(instances *found, const plan_kernel *kernel, unit **result, error *err) {
    for (size_t i = 0; i < found->units.count; i++) {
        *result = &found->units.items[i];
        if (is_unit_of(*result, kernel)) {
            return true;
        }
    }

    unit added = {.source = kernel->source, .option_count = kernel->option_count, .macro_count = kernel->macro_count};
    TRY(added.options = arena_new(&found->arena, const char *, kernel->option_count, err));
    for (size_t i = 0; i < kernel->option_count; i++) {
        TRY(added.options[i] = arena_string(&found->arena, kernel->options[i], err));
    }
    TRY(array_push(&found->units, added, err));
    *result = &found->units.items[found->units.count - 1];
    return true;
}

static bool add_launch(instances *found, const plan_kernel *kernel, const plan_launch *launch, error *err) {
    unit *unit = NULL;
    TRY(find_or_add_unit(found, kernel, &unit, err));
    name_list *functions = kernel->is_launcher ? &unit->launchers : &unit->kernels;
    if (string_index(kernel->name, functions->items, functions->count) < 0) {
        const char *name = arena_string(&found->arena, kernel->name, err);
        TRY(name && array_push(functions, name, err));
    }
    for (size_t i = 0; i < launch->constant_count; i++) {
        const char *name = launch->constants[i].variable;
        TRY(string_index(name, unit->variables.items, unit->variables.count) >= 0 ||
            array_push(&unit->variables, name, err));
    }
    return true;
}

static bool add_plan(const collector *collector, const plan *plan) {
    for (size_t i = 0; i < plan->steps.count; i++) {
        const plan_step *step = &plan->steps.items[i];
        TRY((step->kind != STEP_LAUNCH && step->kind != STEP_CALL) ||
            add_launch(collector->found, &plan->kernels.items[step->launch.kernel], &step->launch, collector->err));
    }
    return true;
}

/* With no legal configuration there is nothing to add, which is an error if the shape was `asked` for. */
static bool add_answer(collector *collector, const shape *shape, bool asked) {
    const family *family = collector->problem.family;
    collector->problem.shape = *shape;
    if (ranks_world(family, shape) > 1) {
        error_set(collector->err, ERROR_INVALID, "an exported file runs on one rank; libtuner runs on several");
        return !asked || shape_blame(family, shape, collector->err);
    }

    tuner_search search;
    if (tuner_find(&collector->ranking->rule, &collector->model->gpu, shape->values, NULL, &search) ==
        TUNER_MATCH_NONE) {
        error_set(collector->err, ERROR_NOT_FOUND, "no winner is legal, nor is the default; tune this shape");
        return !asked || shape_blame(family, shape, collector->err);
    }

    const config *config = &collector->ranking->choices[search.choice];
    plan *plan = plan_build(&collector->problem, config, &family->steps, collector->err);
    bool ok = plan && add_plan(collector, plan);
    plan_free(plan);
    return ok || shape_blame(family, shape, collector->err);
}

/* One kernel that does not compile would spoil the whole file. */
static bool has_failed(const collector *collector, int64_t choice) {
    size_t width = collector->problem.family->dimension_count + 1;
    tuner_rows failures = collector->model->failures;
    bool failed = false;
    for (size_t i = 0; i < failures.count; i++) {
        failed |= failures.cells[i * width + width - 1] == choice;
    }
    return failed;
}

/* The last is always kept. */
static int64_t kept_default(const collector *collector) {
    size_t position = problem_next_default(&collector->problem, 0);
    while (!ranking_keeps(collector->ranking, ranking_default_choice(collector->ranking, position))) {
        position = problem_next_default(&collector->problem, position + 1);
    }
    return ranking_default_choice(collector->ranking, position);
}

static bool add_if_single(collector *collector, const shape *shape, int64_t choice) {
    collector->problem.shape = *shape;
    if (choice == THE_DEFAULT) {
        choice = kept_default(collector);
    }
    const config *config = &collector->ranking->choices[choice];
    error ignored;
    if (!ranking_keeps(collector->ranking, choice) || has_failed(collector, choice) ||
        !problem_allows(&collector->problem, config, &ignored)) {
        return true;
    }
    plan *plan = plan_build(&collector->problem, config, &collector->problem.family->steps, &ignored);
    bool ok = !plan || plan->kernels.count != 1 || add_plan(collector, plan);
    plan_free(plan);
    return ok;
}

/* A neighbour is of no use when the dimension is compiled in: it would serve that one shape. */
static bool has_neighbours(const family *family, size_t index) {
    bool useful = !family->dimensions[index].exact;
    for (size_t i = 0; i < family->macro_count; i++) {
        useful = useful && !(expr_uses(family->macros[i].value) & slot_range(SLOT_FIRST_DIMENSION + index, 1));
    }
    return useful;
}

static bool add_surroundings(collector *collector, const shape *centre, int64_t choice) {
    const family *family = collector->problem.family;
    bool ok = add_if_single(collector, centre, choice);
    for (size_t i = 0; ok && i < family->dimension_count; i++) {
        __int128 own = centre->values[i];
        const __int128 others[] = {own - 1, own + 1, own / 2, own * 2};
        for (size_t j = 0; ok && has_neighbours(family, i) && j < COUNT_OF(others); j++) {
            shape beside = *centre;
            beside.values[i] = (int64_t)others[j];
            ok = others[j] < family->dimensions[i].min || others[j] > family->dimensions[i].max ||
                 add_if_single(collector, &beside, choice);
        }
    }
    return ok;
}

static bool add_capability(instances *found, int capability, error *err) {
    for (size_t i = 0; i < found->capabilities.count; i++) {
        if (found->capabilities.items[i] == capability) {
            return true;
        }
    }
    return array_push(&found->capabilities, capability, err);
}

static bool add_model(collector *collector, const tuner_model *model, const shape *asked, size_t asked_count) {
    const family *family = collector->problem.family;
    const tuner_gpu *gpu = &model->gpu;
    collector->model = model;
    collector->problem.gpu = (gpu_model){"", gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit};

    bool ok = add_capability(collector->found, gpu->compute_capability, collector->err);
    for (size_t i = 0; ok && i < asked_count; i++) {
        ok = add_answer(collector, &asked[i], true);
    }
    if (asked_count > 0) {
        return ok;
    }

    for (size_t i = 0; ok && i < model->winners.count; i++) {
        const int64_t *row = model->winners.cells + i * (family->dimension_count + 1);
        shape tuned = {0};
        memcpy(tuned.values, row, family->dimension_count * sizeof *row);
        ok = add_answer(collector, &tuned, false) &&
             add_surroundings(collector, &tuned, row[family->dimension_count]) &&
             add_surroundings(collector, &tuned, THE_DEFAULT);
    }
    for (size_t i = 0; ok && i < family->shape_count; i++) {
        ok = (model->winners.count > 0 || add_answer(collector, &family->shapes[i], false)) &&
             add_surroundings(collector, &family->shapes[i], THE_DEFAULT);
    }
    return ok;
}

bool instances_collect(const ranking *ranking, const shape *asked, size_t asked_count, instances *result, error *err) {
    *result = (instances){0};
    collector collector = {.ranking = ranking, .problem.family = ranking->family, .found = result, .err = err};
    const tuner_table *rule = &ranking->rule;

    bool ok = true;
    for (size_t i = 0; ok && i < rule->model_count; i++) {
        bool passed_over = ranking->winner_count > 0 && rule->models[i].winners.count == 0;
        ok = passed_over || add_model(&collector, &rule->models[i], asked, asked_count);
    }
    if (rule->model_count == 0) {
        gpu_model card = gpu_typical(ASSUMED_CAPABILITY);
        tuner_model assumed = {.gpu = {NULL, card.compute_capability, card.sm_count, card.shared_memory_limit}};
        ok = add_model(&collector, &assumed, asked, asked_count);
    }
    return ok || error_prefix(err, "%s", ranking->family->name);
}

void instances_free(instances *instances) {
    for (size_t i = 0; i < instances->units.count; i++) {
        free(instances->units.items[i].kernels.items);
        free(instances->units.items[i].launchers.items);
        free(instances->units.items[i].variables.items);
    }
    free(instances->units.items);
    free(instances->capabilities.items);
    arena_free(&instances->arena);
}
