#include "kernels/model/shape.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/assignments.h"

#define ARITHMETIC "0123456789abcdefABCDEFxX._ \t+-*/%^()<>"

/* A constant expression, in which ^ is a power. It has no lists, so that a query cannot ask for long work. */
static bool parse_integer(const char *typed, int64_t *result, error *err) {
    size_t digits = strspn(typed, "0123456789");
    if (digits > 0 && digits < 19 && typed[digits] == '\0') { /* Nearly every query. */
        *result = strtoll(typed, NULL, 10);
        return true;
    }
    if (digits > 0 && digits <= 3 && string_equal(typed + digits, ".000")) {
        return false; /* The point could be decimal, or group digits. */
    }
    if (typed[strspn(typed, ARITHMETIC)]) {
        return false;
    }

    text python = {0};
    for (const char *at = typed; *at; at++) {
        text_append_bytes(&python, *at == '^' ? "**" : at, *at == '^' ? 2 : 1);
    }

    arena nodes = {0};
    bindings none = {0};
    const expr *parsed = text_check(&python, err) ? expr_parse(text_string(&python), NULL, &nodes, err) : NULL;
    bool ok = parsed && expr_integer(parsed, &none, result, err);
    arena_free(&nodes);
    text_free(&python);
    return ok;
}

bool shape_parse_extent(const char *name, const char *typed, int64_t *result, error *err) {
    return parse_integer(typed, result, err) ||
           error_set(err, ERROR_INVALID, "%s must be a whole number below 2^63, such as 1024, 2^20 or 1e6, not \"%s\"",
                     name, typed);
}

static bool parse_choice(const dimension *dimension, const char *typed, int64_t *result, error *err) {
    *result = string_index(typed, dimension->choices, dimension->choice_count);
    for (size_t i = 0; i < dimension->choice_count && *result < 0; i++) {
        *result = strcasecmp(typed, dimension->choices[i]) == 0 ? (int64_t)i : -1;
    }
    if (*result >= 0) {
        return true;
    }

    text choices = {0};
    for (size_t i = 0; i < dimension->choice_count; i++) {
        text_printf(&choices, "%s%s", i > 0 ? ", " : "", dimension->choices[i]);
    }
    error_set(err, ERROR_INVALID, "%s cannot be \"%s\"; it is one of %s", dimension->name, typed,
              text_string(&choices));
    text_free(&choices);
    return false;
}

static bool check_extent(const dimension *dimension, int64_t extent, error *err) {
    bool low = extent < dimension->min;
    if (low || extent > dimension->max) {
        return error_set(err, ERROR_INVALID, "%s must be at %s %" PRId64 ", not %" PRId64, dimension->name,
                         low ? "least" : "most", low ? dimension->min : dimension->max, extent);
    }
    return true;
}

static bool parse_value(const dimension *dimension, const char *typed, int64_t *result, error *err) {
    if (dimension->choices) {
        return parse_choice(dimension, typed, result, err);
    }
    return shape_parse_extent(dimension->name, typed, result, err) && check_extent(dimension, *result, err);
}

static int find_dimension(const family *family, const char *name, error *err) {
    int found = family_find_dimension(family, name);
    for (size_t i = 0; i < family->dimension_count && found < 0; i++) {
        found = strcasecmp(name, family->dimensions[i].name) == 0 ? (int)i : -1;
    }
    if (found >= 0) {
        return found;
    }

    text known = {0};
    for (size_t i = 0; i < family->dimension_count; i++) {
        text_printf(&known, "%s%s", i > 0 ? ", " : "", family->dimensions[i].name);
    }
    error_set(err, ERROR_INVALID, "%s has no dimension \"%s\"; it has %s", family->name, name,
              known.length > 0 ? text_string(&known) : "none");
    text_free(&known);
    return -1;
}

bool shape_builder_set(shape_builder *builder, const char *name, const char *typed, error *err) {
    int index = find_dimension(builder->family, name, err);
    if (index < 0) {
        return error_blame(err, name);
    }

    const dimension *dimension = &builder->family->dimensions[index];
    bool ok = builder->given[index] ? error_set(err, ERROR_INVALID, "%s is given twice", dimension->name)
                                    : parse_value(dimension, typed, &builder->shape.values[index], err);
    builder->given[index] = true;
    return ok || error_blame(err, dimension->name);
}

bool shape_default_extent(const family *family, const shape *shape, size_t dimension_index, int64_t *result,
                          error *err) {
    const dimension *dimension = &family->dimensions[dimension_index];
    if (!dimension->default_formula) {
        *result = dimension->default_value;
        return true;
    }

    bindings earlier = {0};
    for (size_t i = 0; i < dimension_index; i++) {
        earlier.slots[SLOT_FIRST_DIMENSION + i] = shape_value(family, shape, i);
    }
    if (expr_integer(dimension->default_formula, &earlier, result, err) && check_extent(dimension, *result, err)) {
        return true;
    }
    error_prefix(err, "%s was left out, and is then \"%.120s\"", dimension->name, dimension->default_source);
    return error_blame(err, dimension->name);
}

bool shape_builder_finish(const shape_builder *builder, shape *result, error *err) {
    *result = builder->shape;
    for (size_t i = 0; i < builder->family->dimension_count; i++) {
        const dimension *dimension = &builder->family->dimensions[i];
        if (!builder->given[i] && !dimension->has_default) {
            error_set(err, ERROR_INVALID, "the shape lacks %s, which %s needs", dimension->name, builder->family->name);
            return error_blame(err, dimension->name);
        }
        TRY(builder->given[i] || shape_default_extent(builder->family, result, i, &result->values[i], err));
    }
    return true;
}

static bool assign(void *builder, const char *name, const char *typed, error *err) {
    return shape_builder_set(builder, name, typed, err);
}

bool shape_builder_parse(shape_builder *builder, const char *typed, error *err) {
    return assignments_parse(typed, assign, builder, err);
}

bool shape_parse(const family *family, const char *typed, shape *result, error *err) {
    shape_builder builder = {.family = family};
    return shape_builder_parse(&builder, typed, err) && shape_builder_finish(&builder, result, err);
}

bool shape_from_json(const family *family, const json_t *object, shape *result, error *err) {
    if (!json_is_object(object)) {
        error_set(err, ERROR_INVALID, "a shape must be an object, such as {\"n\": 1024}");
        return error_blame(err, "shape");
    }

    shape_builder builder = {.family = family};
    text typed = {0};
    bool ok = true;
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach((json_t *)object, name, node) {
        value given = value_string(json_is_null(node) ? "null" : "[...]");
        value_from_json(node, &given);
        text_truncate(&typed, 0);
        value_format(given, &typed);
        ok = ok && text_check(&typed, err) && shape_builder_set(&builder, name, text_string(&typed), err);
    }
    text_free(&typed);
    return ok && shape_builder_finish(&builder, result, err);
}

value shape_value(const family *family, const shape *shape, size_t dimension_index) {
    const char **choices = family->dimensions[dimension_index].choices;
    int64_t number = shape->values[dimension_index];
    return choices ? value_string(choices[number]) : value_int(number);
}

void shape_format(const family *family, const shape *shape, text *out) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        text_printf(out, "%s%s=", i > 0 ? "," : "", family->dimensions[i].name);
        value_format(shape_value(family, shape, i), out);
    }
}

json_t *shape_to_json(const family *family, const shape *shape) {
    json_t *object = json_object();
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (json_object_set_new(object, family->dimensions[i].name, value_to_json(shape_value(family, shape, i)))) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

bool shape_blame(const family *family, const shape *shape, error *err) {
    text spelt = {0};
    shape_format(family, shape, &spelt);
    if (spelt.length > 0) {
        error_prefix(err, "at %s", spelt.data);
    }
    text_free(&spelt);
    return false;
}

bool shape_equal(const shape *a, const shape *b) {
    return memcmp(a, b, sizeof *a) == 0;
}
