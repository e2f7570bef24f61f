/* The keys `shape` and `shapes`. */
#include <string.h>

#include "kernels/manifest/reader.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"

static bool read_choices(const reader *reader, const json_t *node, dimension *dimension) {
    const char *chosen = NULL;
    if (!reader_object(reader, node, "a named choice", "choices default exact") ||
        !reader_strings(reader, node, "choices", &dimension->choices, &dimension->choice_count) ||
        !reader_string(reader, node, "default", &chosen)) {
        return false;
    }
    if (dimension->choice_count == 0 || dimension->choice_count > FAMILY_MAX_CHOICES) {
        return reader_fail(reader, node, "%s must have 1 to %d choices", dimension->name, FAMILY_MAX_CHOICES);
    }

    for (size_t i = 0; i < dimension->choice_count; i++) {
        const char *choice = dimension->choices[i];
        size_t length = string_word_length(choice);
        if (length == 0 || length > FAMILY_MAX_NAME || choice[length]) {
            return reader_fail(reader, node, "the choice \"%s\" must be 1 to %d letters, digits and underscores",
                               choice, FAMILY_MAX_NAME);
        }
        if (string_index(choice, dimension->choices, i) >= 0) {
            return reader_fail(reader, node, "%s lists \"%s\" twice", dimension->name, choice);
        }
    }

    dimension->exact = true;
    dimension->max = (int64_t)dimension->choice_count - 1;
    dimension->default_value = chosen ? string_index(chosen, dimension->choices, dimension->choice_count) : 0;
    return dimension->default_value >= 0 ||
           reader_fail(reader, node, "the default \"%s\" is not a choice of %s", chosen, dimension->name);
}

static bool read_range_default(const reader *reader, const json_t *node, dimension *dimension) {
    const expr *formula = NULL;
    TRY(reader_expr(reader, node, "default", reader->names, &formula));
    if (!formula || !expr_uses(formula)) {
        return reader_integer(reader, node, "default", &dimension->default_value);
    }

    slot_set earlier = slot_range(SLOT_FIRST_DIMENSION, reader->family->dimension_count - 1);
    TRY(!(expr_uses(formula) & ~earlier) ||
        reader_fail(reader, node, "the default of %s may depend only on the dimensions before it", dimension->name));
    dimension->default_formula = formula;
    dimension->default_value = dimension->min;
    return reader_string(reader, node, "default", &dimension->default_source);
}

static bool read_range(const reader *reader, const json_t *node, dimension *dimension) {
    dimension->min = 1;
    dimension->max = INT64_MAX;
    TRY(reader_object(reader, node, "a dimension", "min max default exact choices"));
    TRY(reader_integer(reader, node, "min", &dimension->min));
    TRY(reader_integer(reader, node, "max", &dimension->max));
    TRY(read_range_default(reader, node, dimension));
    TRY(reader_flag(reader, node, "exact", &dimension->exact));

    if (dimension->min < 0 || dimension->max < dimension->min) {
        return reader_fail(reader, node, "%s needs 0 <= min <= max", dimension->name);
    }
    bool inside = dimension->default_value >= dimension->min && dimension->default_value <= dimension->max;
    return !dimension->has_default || inside ||
           reader_fail(reader, node, "the default of %s lies outside its min and max", dimension->name);
}

static bool read_dimension(reader *reader, const char *name, const json_t *node) {
    family *family = reader->family;
    if (family->dimension_count == FAMILY_MAX_DIMENSIONS) {
        return reader_fail(reader, node, "a shape has at most %d dimensions", FAMILY_MAX_DIMENSIONS);
    }
    if (string_equal(name, "gpu") || string_equal(name, "cc") || string_equal(name, "l2")) {
        return reader_fail(reader, node, "a dimension cannot be called \"%s\": in a query, that means something else",
                           name);
    }

    size_t slot = SLOT_FIRST_DIMENSION + family->dimension_count;
    dimension *dimension = &family->dimensions[family->dimension_count++];
    dimension->name = reader_new_name(reader, node, name, reader->names);
    dimension->has_default = json_object_get(node, "default") != NULL;
    return dimension->name && scope_add_slot(&reader->names, dimension->name, slot, reader->arena, reader->err) &&
           (json_object_get(node, "choices") ? read_choices : read_range)(reader, node, dimension);
}

static bool read_shapes(const reader *reader) {
    family *family = reader->family;
    json_t *list = NULL;
    if (!reader_member(reader, reader->root, "shapes", JSON_ARRAY, &list)) {
        return false;
    }

    family->shape_count = json_array_size(list);
    family->shapes = arena_new(reader->arena, shape, family->shape_count, reader->err);
    bool ok = family->shapes != NULL;
    for (size_t i = 0; ok && i < family->shape_count; i++) {
        const json_t *node = json_array_get(list, i);
        ok = reader_recover(reader, shape_from_json(family, node, &family->shapes[i], reader->err) ||
                                        reader_locate(reader, node));
    }
    return ok;
}

static bool read_ranges(const reader *reader) {
    family *family = reader->family;
    json_t *list = NULL;
    TRY(reader_member(reader, reader->root, "ranges", JSON_ARRAY, &list));

    family->range_count = json_array_size(list);
    TRY(family->ranges = arena_new(reader->arena, shape_range, family->range_count, reader->err));
    for (size_t i = 0; i < family->range_count; i++) {
        const json_t *node = json_array_get(list, i);
        TRY(reader_recover(reader, shape_range_from_json(family, node, &family->ranges[i], reader->err) ||
                                       reader_locate(reader, node)));
    }
    return true;
}

bool read_dimensions(reader *reader) {
    json_t *dimensions = NULL;
    if (!reader_member(reader, reader->root, "shape", JSON_OBJECT, &dimensions)) {
        return false;
    }

    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach(dimensions, name, node) {
        if (!json_is_object(node)) {
            return reader_fail(reader, dimensions, "the dimension %s must be an object, such as {\"min\": 1}", name);
        }
        if (!read_dimension(reader, name, node)) {
            return false;
        }
    }
    reader->shape_names = reader->names;
    return read_shapes(reader) && read_ranges(reader);
}
