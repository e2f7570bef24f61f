/* What a buffer starts out with, and what it is expected to end with. */
#include "kernels/manifest/data_files.h"
#include "kernels/manifest/reader.h"
#include "kernels/model/fill.h"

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

static bool fail_fill(const reader *reader, const json_t *place) {
    return reader_fail(reader, place,
                       "a fill is \"normal\", \"uniform\", \"integers\", \"zeros\", {\"normal\": [mean, deviation]}, "
                       "{\"uniform\": [low, high]}, {\"integers\": [low, high]}, " GIVEN_ELEMENTS);
}

static bool read_number(const reader *reader, const json_t *node, const json_t *place, double *number,
                        const expr **given) {
    if (!json_is_string(node)) {
        *number = json_number_value(node);
        return json_is_number(node) || fail_fill(reader, place);
    }
    TRY(*given = reader_parse(reader, node, "fill", reader->names));
    TRY(reader_forbid_scalars(reader, node, "a fill", *given));
    return reader_forbid_parameters(reader, node, "a fill", *given);
}

static bool read_numbers(const reader *reader, const json_t *numbers, const json_t *place, fill *fill) {
    if (fill->kind == FILL_CONSTANT) {
        return read_number(reader, numbers, place, &fill->a, &fill->expressions[0]);
    }
    if (json_array_size(numbers) != 2) {
        return fail_fill(reader, place);
    }
    TRY(read_number(reader, json_array_get(numbers, 0), place, &fill->a, &fill->expressions[0]));
    TRY(read_number(reader, json_array_get(numbers, 1), place, &fill->b, &fill->expressions[1]));
    return fill->expressions[0] || fill->expressions[1] || fill_is_sound(fill) || fail_fill(reader, place);
}

static bool read_file_fill(const reader *reader, const json_t *node, fill *result) {
    const char *path = "";
    *result = (fill){.kind = FILL_FILE};
    return reader_string(reader, node, "file", &path) &&
           ((result->file = data_files_find(&reader->finder, path, reader->err)) || reader_locate(reader, node));
}

/* It sees nothing but the shape, so its text is all that a fingerprint needs. */
static bool read_formula(const reader *reader, const json_t *node, const char *key, fill *result) {
    const scope *names = reader->shape_names;
    *result = (fill){.kind = FILL_FORMULA};
    TRY(reader_string(reader, node, key, &result->formula_source));
    TRY(scope_add_slot(&names, "i", SLOT_ELEMENT_INDEX, reader->arena, reader->err));
    return reader_expr(reader, node, key, names, &result->formula);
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
        return read_formula(reader, node, "formula", result);
    }

    const json_t *place = reader_place(reader, object, key);
    for (size_t i = 0; i < COUNT_OF(fills); i++) {
        if (string_equal(name, fills[i].name)) {
            *result = fills[i].plain;
            return json_is_string(node) || read_numbers(reader, json_object_get(node, name), place, result);
        }
    }
    return fail_fill(reader, place);
}

bool read_padding(const reader *reader, const json_t *object, buffer *buffer) {
    const json_t *node = json_object_get(object, "padding");
    if (!node) {
        return true;
    }
    buffer->padding.is_unwritten = json_is_string(node) && string_equal(json_string_value(node), "unwritten");
    if (buffer->padding.is_unwritten ? buffer->role != ROLE_OUTPUT : !buffer_is_written(buffer)) {
        return reader_fail(reader, object, "%s has padding, which only the role output takes, and as a formula inout",
                           buffer->name);
    }
    return buffer->padding.is_unwritten || read_formula(reader, object, "padding", &buffer->padding.where);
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
