/* The key `buffers`. */
#include <string.h>

#include "kernels/manifest/reader.h"

enum {
    MAX_ALIGNMENT = 256
};

static bool read_role(const reader *reader, const json_t *node, buffer *buffer) {
    const char *role = "";
    if (!reader_string(reader, node, "role", &role)) {
        return false;
    }
    int found = string_index(role, buffer_role_names, ROLE_COUNT);
    if (found < 0) {
        return reader_fail(reader, node, "the role of %s must be input, output, inout, scratch, check or residual%s",
                           buffer->name, suggestion_among(role, buffer_role_names, ROLE_COUNT).hint);
    }

    buffer->role = (buffer_role)found;
    if (json_object_get(node, "fill") && !buffer_is_read(buffer)) {
        return reader_fail(reader, node, "%s has a fill, which only the roles input and inout take", buffer->name);
    }
    return !buffer->zeroed || buffer->role == ROLE_SCRATCH ||
           reader_fail(reader, node, "%s is zeroed, which only scratch can be", buffer->name);
}

/* A bare word is a type's name, unless it is a name of the family's, such as the dimension `dtype`. */
static bool read_type(const reader *reader, const json_t *node, buffer *buffer) {
    const char *word = json_string_value(json_object_get(node, "type"));
    if (!word || !string_is_identifier(word) || scope_find(reader->names, word, strlen(word))) {
        return reader_expr(reader, node, "type", reader->names, &buffer->type);
    }

    element_type type = ELEMENT_U8;
    if (!element_parse(word, &type, reader->err)) {
        return reader_locate(reader, reader_place(reader, node, "type"));
    }
    return (buffer->type = expr_constant(value_string(element_name(type)), reader->arena, reader->err)) != NULL;
}

static bool read_size(const reader *reader, const json_t *node, buffer *buffer) {
    expr_list extents = {0};
    int64_t alignment = 0;
    if (!read_type(reader, node, buffer) || !reader_exprs(reader, node, "count", reader->names, &extents) ||
        !reader_integer(reader, node, "alignment", &alignment)) {
        return false;
    }
    if (alignment < 0 || alignment > MAX_ALIGNMENT || (alignment & (alignment - 1))) {
        return reader_fail(reader, node, "the alignment of %s must be a power of two up to %d", buffer->name,
                           MAX_ALIGNMENT);
    }
    buffer->alignment = (int)alignment;
    buffer->extents = extents.items;
    buffer->extent_count = extents.count;
    buffer->is_flat = !json_is_array(json_object_get(node, "count"));
    if (buffer->role == ROLE_SCRATCH) {
        return true;
    }

    bool ok = reader_forbid_parameters(reader, node, "the type of a buffer other than scratch", buffer->type);
    for (size_t i = 0; ok && i < extents.count; i++) {
        ok = reader_forbid_parameters(reader, node, "the count of a buffer other than scratch", extents.items[i]);
    }
    return ok;
}

static bool read_buffer(const reader *reader, const char *name, const json_t *node, buffer *buffer) {
    TRY(reader_object(reader, node, "a buffer", "type count role fill expected tolerance padding alignment zeroed"));
    TRY(reader_require(reader, node, name, "type"));
    TRY(reader_require(reader, node, name, "count"));
    TRY(reader_require(reader, node, name, "role"));

    TRY(reader_flag(reader, node, "zeroed", &buffer->zeroed));
    TRY(read_role(reader, node, buffer));
    TRY(read_size(reader, node, buffer));
    TRY(read_fill(reader, node, "fill", &buffer->fill));
    TRY(read_padding(reader, node, buffer));
    return read_expected(reader, node, "expected", buffer, &buffer->expected);
}

bool read_buffers(reader *reader) {
    family *family = reader->family;
    json_t *buffers = NULL;
    if (!reader_member(reader, reader->root, "buffers", JSON_OBJECT, &buffers)) {
        return false;
    }
    if (json_object_size(buffers) > FAMILY_MAX_BUFFERS) {
        return reader_fail(reader, buffers, "a family has at most %d buffers", FAMILY_MAX_BUFFERS);
    }

    family->buffers = arena_new(reader->arena, buffer, json_object_size(buffers), reader->err);
    bool ok = family->buffers != NULL;
    const char *name = NULL;
    json_t *node = NULL;
    json_object_foreach(buffers, name, node) {
        buffer *next = ok ? &family->buffers[family->buffer_count++] : NULL;
        ok = ok && (next->name = reader_new_name(reader, node, name, NULL)) &&
             reader_recover(reader, read_buffer(reader, name, node, next));
    }
    return ok;
}
