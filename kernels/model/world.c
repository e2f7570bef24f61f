#include "kernels/model/world.h"

#include <inttypes.h>

#include "kernels/model/assignments.h"
#include "kernels/model/shape.h"

static bool finish(shape_builder *builder, int ranks, shape *result, error *err) {
    const family *family = builder->family;
    size_t world = family->ranks.world_dimension;
    if (builder->given[world] && builder->shape.values[world] != ranks) {
        error_set(err, ERROR_INVALID, "a shape with world=%" PRId64 " needs \"ranks\": %" PRId64,
                  builder->shape.values[world], builder->shape.values[world]);
        return error_blame(err, "ranks");
    }

    char typed[16];
    snprintf(typed, sizeof typed, "%d", ranks);
    builder->given[world] = false;
    return shape_builder_set(builder, family->dimensions[world].name, typed, err) &&
           shape_builder_finish(builder, result, err);
}

static bool check_one_rank(const family *family, int ranks, error *err) {
    return ranks == 1 ||
           error_set(err, ERROR_INVALID, "%s runs on one GPU: its manifest has no \"ranks\"", family->name) ||
           error_blame(err, "ranks");
}

bool world_set(const family *family, int ranks, shape *shape, error *err) {
    if (!family->ranks.exist) {
        return check_one_rank(family, ranks, err);
    }
    shape_builder builder = {.family = family, .shape = *shape};
    for (size_t i = 0; i < family->dimension_count; i++) {
        builder.given[i] = i != family->ranks.world_dimension;
    }
    return finish(&builder, ranks, shape, err);
}

bool world_read_shape(const family *family, const json_t *given, int ranks, shape *result, error *err) {
    if (!family->ranks.exist) {
        TRY(check_one_rank(family, ranks, err));
        return json_is_string(given) ? shape_parse(family, json_string_value(given), result, err)
                                     : shape_from_json(family, given, result, err);
    }
    if (!json_is_string(given) && !json_is_object(given)) {
        return shape_from_json(family, given, result, err);
    }

    text typed = {0};
    if (json_is_string(given)) {
        text_append(&typed, json_string_value(given));
    } else {
        assignments_format(given, &typed);
    }
    shape_builder builder = {.family = family};
    bool ok = text_check(&typed, err) && shape_builder_parse(&builder, text_string(&typed), err) &&
              finish(&builder, ranks, result, err);
    text_free(&typed);
    return ok;
}
