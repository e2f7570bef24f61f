/* Parameters that constraints tie together, and the backtracking search for their legal combinations. */
#ifndef KERNELS_SPACE_GROUP_H
#define KERNELS_SPACE_GROUP_H

#include "base/array.h"
#include "base/rng.h"
#include "kernels/model/problem.h"

typedef uint64_t parameter_set;

/* One side of a constraint's `and`. Apart, the sides prune sooner. */
typedef struct {
    const expr *condition;
    const constraint *constraint;
    parameter_set parameters; /* Those with more than one value. */
    size_t depth;             /* How many of its group's parameters are chosen when it can be asked. */
    uint8_t *results;         /* Cached, for each combination of its parameters, if those are few. */
} clause;

typedef struct {
    const problem *problem;
    size_t order[FAMILY_MAX_PARAMETERS]; /* The parameters, as the search chooses them. */
    size_t width;
    ARRAY(clause) clauses; /* By depth. */

    /* The legal combinations, as numbers whose digits are value positions. There are none if there are too many. */
    ARRAY(uint64_t) codes;
    const constraint *emptied_by; /* If no combination is legal, the first constraint with which none is. */
    bool is_broken;               /* That one cannot be evaluated. */
} group;

/*
 * Takes the clauses about `members`, and lists the combinations if *room has that many left. Fails, naming a
 * constraint, when there is none.
 */
bool group_build(group *group, const problem *problem, parameter_set members, const clause *clauses,
                 size_t clause_count, size_t *room, error *err);
void group_free(group *group);

/*
 * Of listed combinations that differ only in `ignored` parameters, keeps one: that with their values in `preferred`,
 * or else the first.
 */
bool group_thin(group *group, parameter_set ignored, const config *preferred, error *err);

/* True too when the combinations are not listed. */
bool group_lists(const group *group, const config *config);

/* Each sets only the group's own parameters. */
void group_at(const group *group, uint64_t position, config *result);
bool group_sample(const group *group, rng *rng, config *result);

#endif
