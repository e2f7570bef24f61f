/* The key `args` of a launch or a call. */
#include <string.h>

#include "kernels/manifest/read_launch.h"

enum {
    MAX_MEMBERS = 512,
    MAX_NESTING = 8,
    MAX_VECTOR_ALIGNMENT = 16
};

static bool read_argument(const reader *reader, json_t *node, step_context context, step_argument *argument);

bool read_pointer(const reader *reader, const json_t *node, const step_context *context, step_pointer *pointer) {
    const char *name = json_string_value(node);
    if (!name) {
        TRY(reader_object(reader, node, "a buffer that is not given by name", "buffer offset"));
        TRY(reader_require(reader, node, "a pointer", "buffer"));
        TRY(reader_string(reader, node, "buffer", &name));
        TRY(reader_expr(reader, node, "offset", context->names, &pointer->offset));
    }

    int found = reader_find_buffer(reader, node, name);
    TRY(found >= 0);
    pointer->buffer = (size_t)found;

    buffer_role role = reader->family->buffers[found].role;
    bool of_verification = role == ROLE_CHECK || role == ROLE_RESIDUAL;
    if (context->for_verification ? role == ROLE_SCRATCH : of_verification) {
        return reader_fail(reader, node, "%s has the role %s, which only %s may use", name, buffer_role_names[role],
                           of_verification ? "cases, the reference and the checker" : "the variant's steps");
    }
    return true;
}

static bool add_members(const reader *reader, const json_t *node, argument_kind kind, size_t count,
                        step_argument *argument) {
    if (count > MAX_MEMBERS) {
        return reader_fail(reader, node, "a struct or an array has at most %d members", MAX_MEMBERS);
    }
    *argument = (step_argument){kind, .members = arena_new(reader->arena, step_argument, count, reader->err)};
    argument->member_count = argument->members ? count : 0;
    return argument->members != NULL;
}

static bool read_tensor_map(const reader *reader, const json_t *node, const step_context *context,
                            step_argument *argument) {
    TRY(add_members(reader, node, ARGUMENT_TENSOR_MAP, TENSOR_MEMBER_COUNT, argument));
    step_argument *members = argument->members;

    TRY(reader_object(reader, node, "a tensor map", "tensor_map extents strides box swizzle"));
    TRY(read_pointer(reader, json_object_get(node, "tensor_map"), context, &argument->pointer));
    TRY(reader_exprs(reader, node, "extents", context->names, &members[TENSOR_EXTENTS].values));
    TRY(reader_exprs(reader, node, "strides", context->names, &members[TENSOR_STRIDES].values));
    TRY(reader_exprs(reader, node, "box", context->names, &members[TENSOR_BOX].values));
    TRY(reader_expr(reader, node, "swizzle", context->names, &argument->scalar));

    size_t rank = members[TENSOR_EXTENTS].values.count;
    return (rank >= 1 && rank <= TENSOR_MAX_RANK && members[TENSOR_BOX].values.count == rank &&
            members[TENSOR_STRIDES].values.count == rank - 1) ||
           reader_fail(reader, node, "a tensor map has 1 to %d extents, as many in its box, and one stride fewer",
                       TENSOR_MAX_RANK);
}

static bool is_blank(const reader *reader, const json_t *node) {
    return json_is_string(node) && string_equal(json_string_value(node), MANIFEST_BLANK) &&
           family_find_buffer(reader->family, MANIFEST_BLANK) < 0;
}

static bool read_struct(const reader *reader, const json_t *node, step_context context, step_argument *argument) {
    json_t *members = NULL;
    TRY(reader_object(reader, node, "a struct", "struct alignment"));
    TRY(reader_member(reader, node, "struct", JSON_ARRAY, &members));
    TRY(++context.depth <= MAX_NESTING ||
        reader_fail(reader, node, "structs are nested more than %d deep", MAX_NESTING));

    TRY(add_members(reader, node, ARGUMENT_STRUCT, json_array_size(members), argument));
    for (size_t i = 0; i < argument->member_count; i++) {
        json_t *member = json_array_get(members, i);
        TRY(!is_blank(reader, member) ||
            reader_fail(reader, member,
                        "a struct's members are still " MANIFEST_BLANK "; list them in order, as arguments are"));
        TRY(read_argument(reader, member, context, &argument->members[i]));
    }
    return reader_expr(reader, node, "alignment", context.names, &argument->scalar);
}

static bool read_scalar(const reader *reader, const json_t *node, const char *type, const json_t *formula,
                        const scope *names, step_argument *argument) {
    argument->kind = string_equal(type, "bool") ? ARGUMENT_BOOL : ARGUMENT_SCALAR;
    if (argument->kind == ARGUMENT_SCALAR && !element_parse(type, &argument->type, reader->err)) {
        return reader_locate(reader, node);
    }
    return (argument->scalar = reader_parse(reader, formula, type, names)) != NULL;
}

static bool read_array(const reader *reader, const json_t *node, const char *type, const json_t *items,
                       const scope *names, step_argument *argument) {
    TRY(json_array_size(items) > 0 || reader_fail(reader, node, "an array of %s needs an element", type));
    TRY(add_members(reader, node, ARGUMENT_STRUCT, json_array_size(items), argument));
    for (size_t i = 0; i < argument->member_count; i++) {
        TRY(read_scalar(reader, node, type, json_array_get(items, i), names, &argument->members[i]));
    }
    return true;
}

/* "f32x4" is a float4. CUDA aligns vectors of two and of four to their size, up to 16 bytes. */
static bool read_vector(const reader *reader, const json_t *node, const char *key, const scope *names,
                        step_argument *argument) {
    char type[16];
    size_t type_length = strlen(key) - strlen("x4");
    size_t count = (size_t)(key[type_length + 1] - '0');
    const json_t *items = json_object_get(node, key);
    string_copy(type, type_length < sizeof type ? type_length + 1 : sizeof type, key);
    TRY(json_array_size(items) == count || reader_fail(reader, node, "%s takes a list of %zu numbers", key, count));
    TRY(read_array(reader, node, type, items, names, argument));

    size_t bytes = element_size(argument->members[0].type) * (count == 3 ? 1 : count);
    value alignment = value_int((int64_t)(bytes < MAX_VECTOR_ALIGNMENT ? bytes : MAX_VECTOR_ALIGNMENT));
    return (argument->scalar = expr_constant(alignment, reader->arena, reader->err)) != NULL;
}

static bool read_argument(const reader *reader, json_t *node, step_context context, step_argument *argument) {
    if (json_is_null(node)) {
        *argument = (step_argument){ARGUMENT_SCALAR, .type = ELEMENT_U64};
        return (argument->scalar = expr_constant(value_int(0), reader->arena, reader->err)) != NULL;
    }
    if (json_is_string(node) || json_object_get(node, "buffer")) {
        return read_pointer(reader, node, &context, &argument->pointer);
    }
    if (json_object_get(node, "tensor_map")) {
        return read_tensor_map(reader, node, &context, argument);
    }
    if (json_object_get(node, "struct")) {
        return read_struct(reader, node, context, argument);
    }
    if (json_object_size(node) != 1) {
        return reader_fail(reader, node, "an argument is a buffer's name, or a scalar with its type: {\"i32\": \"n\"}");
    }

    const char *key = json_object_iter_key(json_object_iter(node));
    const char *times = strrchr(key, 'x');
    const json_t *given = json_object_get(node, key);
    if (times && times[1] >= '2' && times[1] <= '4' && times[2] == '\0') {
        return read_vector(reader, node, key, context.names, argument);
    }
    return (json_is_array(given) ? read_array : read_scalar)(reader, node, key, given, context.names, argument);
}

bool read_arguments(const reader *reader, const json_t *node, const step_context *context, step_launch *launch) {
    json_t *list = NULL;
    TRY(reader_member(reader, node, "args", JSON_ARRAY, &list));
    if (json_array_size(list) > STEP_MAX_ARGUMENTS) {
        return reader_fail(reader, list, "a kernel takes at most %d arguments", STEP_MAX_ARGUMENTS);
    }

    TRY(launch->arguments = arena_new(reader->arena, step_argument, json_array_size(list), reader->err));
    launch->argument_count = json_array_size(list);
    step_context outermost = *context;
    outermost.depth = 0;
    for (size_t i = 0; i < launch->argument_count; i++) {
        TRY(reader_recover(reader, read_argument(reader, json_array_get(list, i), outermost, &launch->arguments[i])));
    }
    return true;
}
