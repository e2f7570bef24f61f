/* What a buffer starts out with, and what it is expected to end with. */
#include <math.h>

#include "kernels/manifest/data_files.h"
#include "kernels/manifest/reader.h"

#define GIVEN_ELEMENTS "{\"constant\": value}, {\"formula\": \"2 * i\"} or {\"file\": \"x.npy\"}"

static const struct {
    const char *name;
    fill plain;
} fills[] = {
    {"zeros", {.kind = FILL_CONSTANT}},
    {"constant", {.kind = FILL_CONSTANT}},
    {"uniform", {.kind = FILL_UNIFORM, .b = 1}},
    {"normal", {.kind = FILL_NORMAL, .b = 1}},
    {"integers", {.kind = FILL_INTEGERS, .b = 100}},
};

static bool read_fill_numbers(const json_t *numbers, fill *fill) {
    if (fill->kind == FILL_CONSTANT) {
        fill->a = json_number_value(numbers);
        return json_is_number(numbers);
    }

    const json_t *first = json_array_get(numbers, 0);
    const json_t *second = json_array_get(numbers, 1);
    fill->a = json_number_value(first);
    fill->b = json_number_value(second);
    bool whole = fill->a == floor(fill->a) && fill->b == floor(fill->b);
    return json_array_size(numbers) == 2 && json_is_number(first) && json_is_number(second) &&
           (fill->kind == FILL_NORMAL ? fill->b >= 0 : fill->a <= fill->b) && (fill->kind != FILL_INTEGERS || whole);
}

static bool read_file_fill(const reader *reader, const json_t *node, fill *result) {
    const char *path = "";
    *result = (fill){.kind = FILL_FILE};
    return reader_string(reader, node, "file", &path) &&
           ((result->file = data_files_find(&reader->finder, path, reader->err)) || reader_locate(reader, node));
}

/* It sees nothing but the shape, so its text is all that a fingerprint needs. */
static bool read_formula(const reader *reader, const json_t *node, fill *result) {
    const scope *names = reader->shape_names;
    *result = (fill){.kind = FILL_FORMULA};
    return reader_string(reader, node, "formula", &result->formula_source) &&
           scope_add_slot(&names, "i", SLOT_ELEMENT_INDEX, reader->arena, reader->err) &&
           reader_expr(reader, node, "formula", names, &result->formula);
}

/* The string itself, or the only key of an object. Else "". */
static const char *name_of(json_t *node) {
    const char *name =
        json_object_size(node) == 1 ? json_object_iter_key(json_object_iter(node)) : json_string_value(node);
    return name ? name : "";
}

bool read_fill(const reader *reader, const json_t *object, const char *key, fill *result) {
    json_t *node = json_object_get(object, key);
    if (!node) {
        return true;
    }

    const char *name = name_of(node);
    if (json_is_object(node) && string_equal(name, "file")) {
        return read_file_fill(reader, node, result);
    }
    if (json_is_object(node) && string_equal(name, "formula")) {
        return read_formula(reader, node, result);
    }
    for (size_t i = 0; i < COUNT_OF(fills); i++) {
        if (string_equal(name, fills[i].name)) {
            *result = fills[i].plain;
            if (json_is_string(node) || read_fill_numbers(json_object_get(node, name), result)) {
                return true;
            }
        }
    }
    return reader_fail(reader, reader_place(reader, object, key),
                       "a fill is \"normal\", \"uniform\", \"integers\", \"zeros\", {\"normal\": [mean, deviation]}, "
                       "{\"uniform\": [low, high]}, {\"integers\": [low, high]}, " GIVEN_ELEMENTS);
}

bool read_expected(const reader *reader, const json_t *object, const char *key, const buffer *buffer, fill *result) {
    json_t *node = json_object_get(object, key);
    if (!node) {
        return true;
    }

    const json_t *place = reader_place(reader, object, key);
    if (!buffer_is_written(buffer)) {
        return reader_fail(reader, place,
                           "%s is expected to hold something, which only the roles output and inout can be",
                           buffer->name);
    }
    if (json_is_string(node) && string_equal(name_of(node), "anything")) {
        *result = (fill){.kind = FILL_ANYTHING};
        return true;
    }
    static const char *const kinds[] = {"constant", "formula", "file"};
    return json_is_object(node) && string_index(name_of(node), kinds, COUNT_OF(kinds)) >= 0
               ? read_fill(reader, object, key, result)
               : reader_fail(reader, place, "what is expected is \"anything\", " GIVEN_ELEMENTS);
}
