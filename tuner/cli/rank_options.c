#include "tuner/cli/rank_options.h"

#include <stdio.h>

#include "kernels/model/shape.h"

/* Of a shape that may have `world` already. */
static bool add_at_world(shape_builder builder, int ranks, shape_list *result, error *err) {
    size_t world = builder.family->ranks.world_dimension;
    if (builder.given[world] && builder.shape.values[world] != ranks) {
        return error_set(err, ERROR_USAGE, "a shape with world=%d needs --ranks %d", (int)builder.shape.values[world],
                         (int)builder.shape.values[world]);
    }

    char typed[16];
    snprintf(typed, sizeof typed, "%d", ranks);
    builder.given[world] = false;
    shape whole;
    return shape_builder_set(&builder, "world", typed, err) && shape_builder_finish(&builder, &whole, err) &&
           shape_list_add(result, &whole, err);
}

bool rank_shapes(const arguments *arguments, const family *family, int ranks, shape_list *result, error *err) {
    if (ranks == 1 && argument_given(arguments, "share-gpu")) {
        return error_set(err, ERROR_USAGE, "--share-gpu needs --ranks 2 or more");
    }
    if (!family->ranks.exist) {
        return (ranks == 1 ||
                error_set(err, ERROR_USAGE, "%s runs on one GPU: its manifest has no \"ranks\"", family->name)) &&
               target_shapes(arguments, family, result, err);
    }

    size_t given = argument_count(arguments, "shape");
    bool ok = true;
    for (size_t i = 0; ok && i < given; i++) {
        shape_builder typed = {.family = family};
        ok = shape_builder_parse(&typed, argument_at(arguments, "shape", i), err) &&
             add_at_world(typed, ranks, result, err);
    }
    for (size_t i = 0; ok && given == 0 && i < family->shape_count; i++) {
        shape_builder listed = {.family = family, .shape = family->shapes[i]};
        for (size_t j = 0; j < family->dimension_count; j++) {
            listed.given[j] = j != family->ranks.world_dimension;
        }
        ok = add_at_world(listed, ranks, result, err);
    }
    return ok;
}
