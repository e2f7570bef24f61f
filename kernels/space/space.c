#include "kernels/space/space.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/expr/tree.h"
#include "kernels/space/group.h"

enum {
    MAX_CLAUSES = 4096,
    MAX_COMBINATIONS = 1 << 24 /* Listed, in all groups together. */
};

typedef ARRAY(clause) clause_list;

struct space {
    const parameter *parameters;
    size_t parameter_count;
    uint64_t size; /* 0 unless indexed. */

    /* A space is either a sorted list, or the product of a problem's groups. */
    config *listed;
    problem problem;
    parameter_set ignored;
    bool *prunes; /* By rule of `prune`, whether it applies; or NULL for none. */
    group groups[FAMILY_MAX_PARAMETERS + 1];
    size_t group_count;
};

static bool add_clauses(const expr *condition, const constraint *whole, parameter_set varying, clause_list *clauses,
                        error *err) {
    if (clauses->count >= MAX_CLAUSES) {
        return error_set(err, ERROR_LIMIT, "the constraints have more than %d parts", MAX_CLAUSES);
    }
    if (condition->kind == EXPR_AND) {
        return add_clauses(condition->operands[0], whole, varying, clauses, err) &&
               add_clauses(condition->operands[1], whole, varying, clauses, err);
    }
    parameter_set used = (parameter_set)(condition->uses >> SLOT_FIRST_PARAMETER) & varying;
    return array_push(clauses, ((clause){.condition = condition, .constraint = whole, .parameters = used}), err);
}

/* All that clauses tie, directly or not, to the first of `remaining`. */
static parameter_set next_group(parameter_set remaining, const clause_list *clauses) {
    parameter_set members = remaining & -remaining;
    for (parameter_set before = 0; before != members;) {
        before = members;
        for (size_t i = 0; i < clauses->count; i++) {
            members |= clauses->items[i].parameters & members ? clauses->items[i].parameters : 0;
        }
    }
    return members;
}

/* An earlier constraint may empty a later group, and is then the one to blame. So only the earlier ones go on. */
static void drop_clauses_from(const constraint *emptied_by, clause_list *clauses) {
    while (clauses->count > 0 && clauses->items[clauses->count - 1].constraint >= emptied_by) {
        clauses->count--;
    }
}

static bool applies(const space *space, size_t position) {
    size_t first_prune = space->problem.family->constraint_count;
    return position < first_prune || (space->prunes && space->prunes[position - first_prune]);
}

/* If no configuration is left, *emptied is the group that names the constraint at fault. */
static bool build_groups(space *space, const group **emptied, error *err) {
    const family *family = space->problem.family;
    parameter_set remaining = 0;
    for (size_t i = 0; i < family->parameter_count; i++) {
        remaining |= (parameter_set)(family->parameters[i].value_count > 1) << i;
    }

    clause_list clauses = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < family->constraint_count + family->prune_count; i++) {
        ok = !applies(space, i) ||
             add_clauses(family->constraints[i].condition, &family->constraints[i], remaining, &clauses, err);
    }

    /* The first group has no parameters: it asks the clauses that are about the shape and the GPU alone. */
    space->size = 1;
    size_t room = MAX_COMBINATIONS;
    *emptied = NULL;
    parameter_set members = 0;
    do {
        group *group = &space->groups[space->group_count++];
        ok = ok && (group_build(group, &space->problem, members, clauses.items, clauses.count, &room, err) ||
                    group->emptied_by);
        ok = ok &&
             (!(members & space->ignored) || group_thin(group, space->ignored, problem_default(&space->problem), err));
        if (group->emptied_by) {
            *emptied = group;
            drop_clauses_from(group->emptied_by, &clauses);
        }
        if (__builtin_mul_overflow(space->size, group->codes.count, &space->size)) {
            space->size = 0;
        }
        remaining &= ~members;
        members = next_group(remaining, &clauses);
    } while (ok && members);

    free(clauses.items);
    return ok && !*emptied;
}

static space *space_new(const parameter *parameters, size_t parameter_count, error *err) {
    space *result = calloc(1, sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }
    result->parameters = parameters;
    result->parameter_count = parameter_count;
    return result;
}

static void free_groups(space *space) {
    for (; space->group_count > 0; space->group_count--) {
        group_free(&space->groups[space->group_count - 1]);
        space->groups[space->group_count - 1] = (group){0};
    }
}

/* Passes over one rule of `prune` after another, until some configuration is left. A broken one is an error. */
static bool build_pruned_groups(space *space, error *err) {
    const family *family = space->problem.family;
    const constraint *first_prune = family->constraints + family->constraint_count;
    const group *emptied = NULL;
    while (!build_groups(space, &emptied, err)) {
        TRY(emptied && !emptied->is_broken && emptied->emptied_by >= first_prune);
        bool *is_applied = space->prunes ? &space->prunes[emptied->emptied_by - first_prune] : NULL;
        TRY(is_applied && *is_applied);
        *is_applied = false;
        free_groups(space);
    }
    return true;
}

static bool prepare_for_search(space *space, error *err) {
    const family *family = space->problem.family;
    space->ignored = family->unused_parameters;
    TRY((space->prunes = calloc(family->prune_count + 1, sizeof *space->prunes)) || error_out_of_memory(err));
    for (size_t i = 0; i < family->prune_count; i++) {
        space->prunes[i] = true;
    }
    return true;
}

static space *build(const problem *problem, bool for_search, error *err) {
    space *result = space_new(problem->family->parameters, problem->family->parameter_count, err);
    if (!result) {
        return NULL;
    }
    result->problem = *problem;
    if ((for_search && !prepare_for_search(result, err)) || !build_pruned_groups(result, err)) {
        space_free(result);
        return NULL;
    }
    return result;
}

space *space_build(const problem *problem, error *err) {
    return build(problem, false, err);
}

space *space_build_for_search(const problem *problem, error *err) {
    return build(problem, true, err);
}

static int compare_configs(const void *a, const void *b) {
    return memcmp(a, b, sizeof(config));
}

space *space_from_list(const parameter *parameters, size_t parameter_count, const config *configs, size_t count,
                       error *err) {
    if (count == 0) {
        error_set(err, ERROR_INVALID, "the space has no configuration");
        return NULL;
    }
    space *result = space_new(parameters, parameter_count, err);
    if (!result || !(result->listed = calloc(count, sizeof(config)))) {
        space_free(result);
        error_out_of_memory(err);
        return NULL;
    }

    memcpy(result->listed, configs, count * sizeof(config));
    qsort(result->listed, count, sizeof(config), compare_configs);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || compare_configs(&result->listed[result->size - 1], &result->listed[i]) != 0) {
            result->listed[result->size++] = result->listed[i];
        }
    }
    return result;
}

void space_free(space *space) {
    if (space) {
        free_groups(space);
        free(space->prunes);
        free(space->listed);
        free(space);
    }
}

size_t space_parameter_count(const space *space) {
    return space->parameter_count;
}

const parameter *space_parameter(const space *space, size_t index) {
    return &space->parameters[index];
}

bool space_is_indexed(const space *space) {
    return space->size > 0;
}

uint64_t space_size(const space *space) {
    return space->size;
}

config space_at(const space *space, uint64_t position) {
    if (space->listed) {
        return space->listed[position];
    }

    config result = {0};
    for (size_t i = space->group_count; i-- > 0;) {
        const group *group = &space->groups[i];
        group_at(group, position % group->codes.count, &result);
        position /= group->codes.count;
    }
    return result;
}

static bool is_pruned(const space *space, const config *config) {
    const family *family = space->problem.family;
    bindings bindings;
    problem_bind(&space->problem, config, &bindings);

    bool kept = true;
    error ignored;
    for (size_t i = family->constraint_count; kept && i < family->constraint_count + family->prune_count; i++) {
        kept = !applies(space, i) || (expr_truth(family->constraints[i].condition, &bindings, &kept, &ignored) && kept);
    }
    return !kept;
}

bool space_contains(const space *space, const config *config) {
    if (space->listed) {
        return bsearch(config, space->listed, space->size, sizeof *config, compare_configs) != NULL;
    }

    for (size_t i = 0; i < space->parameter_count; i++) {
        if (config->index[i] >= space->parameters[i].value_count) {
            return false;
        }
    }
    for (size_t i = 0; space->ignored && i < space->group_count; i++) {
        TRY(group_lists(&space->groups[i], config));
    }
    return problem_allows(&space->problem, config, NULL) && !is_pruned(space, config);
}

bool space_sample(const space *space, rng *rng, config *result) {
    *result = space->listed ? space->listed[rng_below(rng, space->size)] : (config){0};

    bool ok = true;
    for (size_t i = 0; ok && i < space->group_count; i++) {
        ok = group_sample(&space->groups[i], rng, result);
    }
    return ok;
}
