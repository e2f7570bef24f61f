#include "kernels/space/group.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/map.h"

enum {
    MAX_LISTED = 1 << 23,
    MAX_CACHED_RESULTS = 1 << 16,

    /* A unit of effort is a few nanoseconds, so listing gives up after a few seconds. */
    CLAUSE_EFFORT = 1,
    OPERATION_EFFORT = 2,
    VALUE_EFFORT = 8,
    LEAST_EVALUATION_EFFORT = 64,
    LISTING_EFFORT = 16 * EXPR_MAX_COST,
    SAMPLING_EFFORT = 1 << 17,
    SAMPLING_RESTARTS = 256,
};

enum {
    RESULT_UNKNOWN,
    RESULT_HOLDS,
    RESULT_FAILS
};

typedef struct walk {
    const group *group;
    const constraint *last_constraint; /* Later ones are ignored. NULL for none. */
    rng *rng;                          /* Picks where each parameter's values start, if not NULL. */
    bool (*found)(struct walk *);      /* Says whether to go on. NULL stops at the first. */
    void *context;
    size_t room; /* For combinations, when listing. */
    int64_t effort;
    config config;
    bindings bindings;
    error failure; /* Of the latest clause that could not be evaluated. */
    const constraint *failed_constraint;
} walk;

typedef enum {
    WALK_FINISHED,
    WALK_STOPPED,
    WALK_OUT_OF_EFFORT,
    WALK_TOO_COSTLY /* A clause costs more than an expression may. */
} walk_end;

static size_t value_count(const group *group, size_t parameter) {
    return group->problem->family->parameters[parameter].value_count;
}

static size_t first_member(parameter_set set) {
    return (size_t)__builtin_ctzll(set);
}

static bool clause_holds(walk *walk, const clause *clause) {
    size_t key = 0;
    for (parameter_set rest = clause->results ? clause->parameters : 0; rest; rest &= rest - 1) {
        key = key * value_count(walk->group, first_member(rest)) + walk->config.index[first_member(rest)];
    }
    if (clause->results && clause->results[key] == RESULT_HOLDS) {
        return true;
    }
    if (clause->results && clause->results[key] == RESULT_FAILS && !walk->last_constraint) {
        return false;
    }

    bool holds = false;
    walk->bindings.cost = 0;
    if (!expr_truth(clause->condition, &walk->bindings, &holds, &walk->failure)) {
        walk->failed_constraint = clause->constraint;
    }
    walk->effort -= MAX(LEAST_EVALUATION_EFFORT, OPERATION_EFFORT * walk->bindings.cost);
    if (clause->results) {
        clause->results[key] = holds ? RESULT_HOLDS : RESULT_FAILS;
    }
    return holds;
}

/* Goes on from `depth` chosen parameters; the clauses before `next_clause` are known to hold. */
static walk_end descend(walk *walk, size_t depth, size_t next_clause) {
    const group *group = walk->group;
    for (; next_clause < group->clauses.count && group->clauses.items[next_clause].depth == depth; next_clause++) {
        const clause *clause = &group->clauses.items[next_clause];
        bool ignored = walk->last_constraint && clause->constraint > walk->last_constraint;
        walk->effort -= CLAUSE_EFFORT;
        if (!ignored && !clause_holds(walk, clause)) {
            return walk->bindings.cost > EXPR_MAX_COST ? WALK_TOO_COSTLY : WALK_FINISHED;
        }
        if (walk->effort < 0) {
            return WALK_OUT_OF_EFFORT;
        }
    }
    if (depth == group->width) {
        return walk->found && walk->found(walk) ? WALK_FINISHED : WALK_STOPPED;
    }

    size_t chosen = group->order[depth];
    const parameter *parameter = &group->problem->family->parameters[chosen];
    size_t index = walk->rng ? rng_below(walk->rng, parameter->value_count) : 0;
    walk_end end = WALK_FINISHED;
    for (size_t tried = 0; end == WALK_FINISHED && tried < parameter->value_count; tried++) {
        walk->config.index[chosen] = (uint16_t)index;
        walk->bindings.slots[SLOT_FIRST_PARAMETER + chosen] = parameter->values[index];
        walk->effort -= VALUE_EFFORT;
        end = walk->effort < 0 ? WALK_OUT_OF_EFFORT : descend(walk, depth + 1, next_clause);
        index = index + 1 < parameter->value_count ? index + 1 : 0;
    }
    return end;
}

static walk_end walk_run(walk *walk) {
    problem_bind(walk->group->problem, &walk->config, &walk->bindings);
    return descend(walk, 0, 0);
}

/* The parameter that brings clauses closest to being asked. */
static size_t choose_next(parameter_set remaining, const clause *clauses, size_t clause_count) {
    double scores[FAMILY_MAX_PARAMETERS] = {0};
    for (size_t i = 0; i < clause_count; i++) {
        parameter_set open = clauses[i].parameters & remaining;
        double weight = (open == clauses[i].parameters ? 1.0 : 2.0) / (1 + __builtin_popcountll(open));
        for (; open; open &= open - 1) {
            scores[first_member(open)] += weight * weight * weight;
        }
    }

    size_t best = first_member(remaining);
    for (; remaining; remaining &= remaining - 1) {
        best = scores[first_member(remaining)] > scores[best] ? first_member(remaining) : best;
    }
    return best;
}

static bool add_clause(group *group, clause added, error *err) {
    size_t combinations = 1;
    for (parameter_set rest = added.parameters; rest && combinations <= MAX_CACHED_RESULTS; rest &= rest - 1) {
        combinations *= value_count(group, first_member(rest));
    }
    added.depth = group->width;
    if (!array_push(&group->clauses, added, err)) {
        return false;
    }
    group->clauses.items[group->clauses.count - 1].results =
        combinations <= MAX_CACHED_RESULTS ? calloc(combinations, 1) : NULL;
    return true;
}

static bool arrange(group *group, parameter_set members, const clause *clauses, size_t clause_count, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && members == 0 && i < clause_count; i++) {
        ok = clauses[i].parameters != 0 || add_clause(group, clauses[i], err);
    }

    for (parameter_set remaining = members; ok && remaining;) {
        size_t next = choose_next(remaining, clauses, clause_count);
        group->order[group->width++] = next;
        for (size_t i = 0; ok && i < clause_count; i++) {
            ok = (clauses[i].parameters & remaining) != (parameter_set)1 << next || add_clause(group, clauses[i], err);
        }
        remaining &= ~((parameter_set)1 << next);
    }
    return ok;
}

/* False when it overflows. */
static bool encode(const group *group, const config *config, uint64_t *code) {
    *code = 0;
    for (size_t i = 0; i < group->width; i++) {
        if (__builtin_mul_overflow(*code, value_count(group, group->order[i]), code) ||
            __builtin_add_overflow(*code, config->index[group->order[i]], code)) {
            return false;
        }
    }
    return true;
}

static bool keep_code(walk *walk) {
    group *group = walk->context;
    uint64_t code = 0;
    return encode(group, &walk->config, &code) && group->codes.count < walk->room &&
           array_push(&group->codes, code, &walk->failure);
}

static bool leaves_none(const group *group, const constraint *last, walk *attempt) {
    *attempt = (walk){.group = group, .last_constraint = last, .effort = LISTING_EFFORT};
    return walk_run(attempt) == WALK_FINISHED;
}

/* Blames the first constraint that leaves nothing of what those before it allow, which bisection finds. */
static bool explain_emptiness(group *group, error *err) {
    const family *family = group->problem->family;
    const constraint *emptied_by = family->constraints + family->constraint_count + family->prune_count - 1;
    walk attempt;
    for (const constraint *first = family->constraints; first < emptied_by;) {
        const constraint *middle = first + (emptied_by - first) / 2;
        if (leaves_none(group, middle, &attempt)) {
            emptied_by = middle;
        } else {
            first = middle + 1;
        }
    }

    group->emptied_by = emptied_by;
    bool broken = leaves_none(group, emptied_by, &attempt) && attempt.failed_constraint == emptied_by;
    group->is_broken = broken;
    return error_set(err, ERROR_INVALID, "no configuration is legal: the constraint \"%.400s\" %s%s",
                     emptied_by->source, broken ? "cannot be evaluated: " : "leaves none",
                     broken ? attempt.failure.message : "");
}

bool group_build(group *group, const problem *problem, parameter_set members, const clause *clauses,
                 size_t clause_count, size_t *room, error *err) {
    group->problem = problem;
    if (!arrange(group, members, clauses, clause_count, err)) {
        return false;
    }

    walk listing = {
        .group = group, .found = keep_code, .context = group, .room = MIN(*room, MAX_LISTED), .effort = LISTING_EFFORT};
    walk_end end = walk_run(&listing);
    if (end == WALK_TOO_COSTLY) {
        *err = listing.failure;
        return error_prefix(err, "the constraint \"%.400s\"", listing.failed_constraint->source);
    }
    if (end == WALK_FINISHED) {
        *room -= group->codes.count;
        return group->codes.count > 0 || explain_emptiness(group, err);
    }

    free(group->codes.items);
    group->codes.items = NULL;
    group->codes.count = 0;
    return true;
}

void group_free(group *group) {
    for (size_t i = 0; i < group->clauses.count; i++) {
        free(group->clauses.items[i].results);
    }
    free(group->clauses.items);
    free(group->codes.items);
}

void group_at(const group *group, uint64_t position, config *result) {
    uint64_t code = group->codes.items[position];
    for (size_t i = group->width; i-- > 0;) {
        size_t base = value_count(group, group->order[i]);
        result->index[group->order[i]] = (uint16_t)(code % base);
        code /= base;
    }
}

static int compare_codes(const void *a, const void *b) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static bool has_code(const group *group, uint64_t code) {
    return bsearch(&code, group->codes.items, group->codes.count, sizeof code, compare_codes) != NULL;
}

bool group_lists(const group *group, const config *config) {
    uint64_t code = 0;
    return group->codes.count == 0 || (encode(group, config, &code) && has_code(group, code));
}

/* The code of a listed combination, with the preferred values in place of its ignored ones. */
static uint64_t preferred_code(const group *group, size_t position, parameter_set ignored, const config *preferred) {
    config combination = {0};
    group_at(group, position, &combination);
    for (; ignored; ignored &= ignored - 1) {
        combination.index[first_member(ignored)] = preferred->index[first_member(ignored)];
    }
    uint64_t code = 0;
    return encode(group, &combination, &code) ? code : group->codes.items[position];
}

bool group_thin(group *group, parameter_set ignored, const config *preferred, error *err) {
    __typeof__(group->codes) kept = {0};
    map stood_for = {0}; /* The preferred codes that are illegal, and for which another has been kept. */
    bool ok = true;
    for (size_t i = 0; ok && i < group->codes.count; i++) {
        uint64_t code = group->codes.items[i];
        uint64_t wanted = preferred_code(group, i, ignored, preferred);
        if (code == wanted) {
            ok = array_push(&kept, code, err);
        } else if (!has_code(group, wanted) && !map_has(&stood_for, &wanted, sizeof wanted)) {
            ok = array_push(&kept, code, err) && map_put(&stood_for, &wanted, sizeof wanted, NULL, err);
        }
    }
    map_free(&stood_for);
    free(group->codes.items);
    group->codes = kept;
    return ok;
}

bool group_sample(const group *group, rng *rng, config *result) {
    if (group->codes.count > 0) {
        group_at(group, rng_below(rng, group->codes.count), result);
        return true;
    }

    for (int restart = 0; restart < SAMPLING_RESTARTS; restart++) {
        walk attempt = {.group = group, .rng = rng, .effort = SAMPLING_EFFORT, .config = *result};
        if (walk_run(&attempt) == WALK_STOPPED) {
            *result = attempt.config;
            return true;
        }
    }
    return false;
}
