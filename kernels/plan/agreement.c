#include "kernels/plan/agreement.h"

#include <string.h>

#include "base/chars.h"
#include "kernels/model/ranks.h"
#include "kernels/plan/describe.h"

typedef struct {
    const config *config;
    const step_list *steps;
    text first; /* Rank 0's collectives, a line each. */
} comparison;

static bool compare_lines(const char *first, const char *own, error *err) {
    size_t start = 0;
    for (size_t i = 0; first[i] == own[i]; i++) {
        if (first[i] == '\0') {
            return true;
        }
        start = first[i] == '\n' ? i + 1 : start;
    }
    first = first[start] ? first + start : "nothing more";
    own = own[start] ? own + start : "nothing more";
    return error_set(err, ERROR_INVALID, "it queues %.*s, where rank 0 queues %.*s", (int)strcspn(own, "\n"), own,
                     (int)strcspn(first, "\n"), first);
}

static bool compare_rank(const problem *at_rank, void *context, error *err) {
    comparison *all = context;
    plan *built = plan_build(at_rank, all->config, all->steps, err);
    text own = {0};
    text *out = at_rank->family->ranks.rank == 0 ? &all->first : &own;
    for (size_t i = 0; built && i < built->steps.count; i++) {
        const plan_step *step = &built->steps.items[i];
        if (step->kind == STEP_COLLECTIVE) {
            text_append(out, collective_names[step->collective.kind]);
            plan_describe_terms(built, &step->collective, out);
            text_append(out, "\n");
        }
    }

    bool ok = built && text_check(out, err) && compare_lines(text_string(&all->first), text_string(out), err);
    text_free(&own);
    plan_free(built);
    return ok;
}

bool plans_agree(const problem *problem, const config *config, const step_list *steps, error *err) {
    comparison all = {config, steps, {0}};
    bool ok = ranks_world(problem->family, &problem->shape) == 1 || ranks_visit(problem, compare_rank, &all, err);
    text_free(&all.first);
    return ok;
}
