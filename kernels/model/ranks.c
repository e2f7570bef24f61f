#include "kernels/model/ranks.h"

#include <inttypes.h>

int ranks_world(const family *family, const shape *shape) {
    return family->ranks.exist ? (int)shape->values[family->ranks.world_dimension] : 1;
}

family family_at_rank(const family *original, int rank) {
    family view = *original;
    view.ranks.rank = rank;
    return view;
}

static bool add_up(value counts, int world, int64_t *sum, error *err) {
    bool ok = counts.kind == VALUE_LIST && counts.count == (uint32_t)world;
    for (int i = 0; ok && i < world; i++) {
        value count = counts.items[i];
        ok = count.kind == VALUE_INT && count.integer >= 0 && !__builtin_add_overflow(*sum, count.integer, sum);
    }
    return ok || error_set(err, ERROR_INVALID, "counts must be a list of %d integers from 0, one for each rank", world);
}

bool ranks_check_counts(const problem *problem, error *err) {
    const rank_layout *ranks = &problem->family->ranks;
    if (!ranks->counts) {
        return true;
    }
    bindings bindings;
    problem_bind(problem, &problem->family->default_config, &bindings);

    arena lists = {0};
    value counts;
    int64_t sum = 0;
    int64_t total = 0;
    bool ok = (expr_evaluate(ranks->counts, &bindings, &lists, &counts, err) || error_prefix(err, "counts")) &&
              add_up(counts, ranks_world(problem->family, &problem->shape), &sum, err) &&
              (expr_integer(ranks->total, &bindings, &total, err) || error_prefix(err, "the total of counts"));
    arena_free(&lists);
    return ok && (sum == total ||
                  error_set(err, ERROR_INVALID, "counts add up to %" PRId64 ", but must to %" PRId64, sum, total));
}

bool ranks_visit(const problem *whole, rank_visitor *visit, void *context, error *err) {
    int world = ranks_world(whole->family, &whole->shape);
    if (world == 1) {
        return visit(whole, context, err);
    }

    for (int rank = 0; rank < world; rank++) {
        family view = family_at_rank(whole->family, rank);
        if (!visit(&(problem){&view, whole->shape, whole->gpu}, context, err)) {
            return error_prefix(err, "on rank %d", rank);
        }
    }
    return true;
}
