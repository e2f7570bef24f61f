#include "kernels/manifest/read_launch.h"

#include <string.h>

bool read_pointer(const reader *reader, const json_t *node, const step_context *context, step_pointer *pointer) {
    const char *name = json_string_value(node);
    if (!name) {
        TRY(reader_object(reader, node, "a buffer that is not given by name", "buffer offset"));
        TRY(reader_require(reader, node, "a pointer", "buffer"));
        TRY(reader_string(reader, node, "buffer", &name));
        TRY(reader_expr(reader, node, "offset", context->names, &pointer->offset));
    }

    int found = reader_find_buffer(reader, node, name);
    if (found < 0) {
        return false;
    }
    pointer->buffer = (size_t)found;

    buffer_role role = reader->family->buffers[found].role;
    bool of_verification = role == ROLE_CHECK || role == ROLE_RESIDUAL;
    if (context->for_verification ? role == ROLE_SCRATCH : of_verification) {
        return reader_fail(reader, node, "%s has the role %s, which only %s may use", name, buffer_role_names[role],
                           of_verification ? "cases, the reference and the checker" : "the variant's steps");
    }
    return true;
}

static bool read_tensor_map(const reader *reader, const json_t *node, const step_context *context,
                            step_argument *argument) {
    step_argument *members = arena_new(reader->arena, step_argument, TENSOR_MEMBER_COUNT, reader->err);
    TRY(members);
    *argument = (step_argument){ARGUMENT_TENSOR_MAP, .members = members, .member_count = TENSOR_MEMBER_COUNT};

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

static bool read_argument(const reader *reader, json_t *node, const step_context *context, step_argument *argument) {
    if (json_is_string(node) || json_object_get(node, "buffer")) {
        return read_pointer(reader, node, context, &argument->pointer);
    }
    if (json_object_get(node, "tensor_map")) {
        return read_tensor_map(reader, node, context, argument);
    }
    if (json_object_size(node) != 1) {
        return reader_fail(reader, node, "an argument is a buffer's name, or a scalar with its type: {\"i32\": \"n\"}");
    }

    const char *type = json_object_iter_key(json_object_iter(node));
    argument->kind = string_equal(type, "bool") ? ARGUMENT_BOOL : ARGUMENT_SCALAR;
    if (argument->kind == ARGUMENT_SCALAR && !element_parse(type, &argument->type, reader->err)) {
        return reader_locate(reader, node);
    }

    return (argument->scalar = reader_parse(reader, json_object_get(node, type), type, context->names)) != NULL;
}

static bool read_arguments(const reader *reader, const json_t *node, const step_context *context, step_launch *launch) {
    json_t *list = NULL;
    if (!reader_member(reader, node, "args", JSON_ARRAY, &list)) {
        return false;
    }
    launch->argument_count = json_array_size(list);
    if (launch->argument_count > STEP_MAX_ARGUMENTS) {
        return reader_fail(reader, list, "a kernel takes at most %d arguments", STEP_MAX_ARGUMENTS);
    }

    launch->arguments = arena_new(reader->arena, step_argument, launch->argument_count, reader->err);
    bool ok = launch->arguments != NULL;
    for (size_t i = 0; ok && i < launch->argument_count; i++) {
        ok = reader_recover(reader, read_argument(reader, json_array_get(list, i), context, &launch->arguments[i]));
    }
    return ok;
}

static bool read_constant(const reader *reader, const json_t *constants, const char *variable,
                          const step_context *context, step_constant *constant) {
    const char *end = variable;
    while (string_word_length(end) > 0) {
        end += string_word_length(end);
        end += string_starts_with(end, "::") && string_word_length(end + 2) > 0 ? 2 : 0;
    }
    if (end == variable || *end) {
        return reader_fail(reader, constants, "\"%s\" is not the name of a variable, such as filters::taps", variable);
    }
    return (constant->variable = arena_string(reader->arena, variable, reader->err)) &&
           read_pointer(reader, json_object_get(constants, variable), context, &constant->from);
}

static bool read_constants(const reader *reader, const json_t *node, const step_context *context, step_launch *launch) {
    json_t *constants = NULL;
    if (!reader_member(reader, node, "constants", JSON_OBJECT, &constants)) {
        return false;
    }
    if (json_object_size(constants) > STEP_MAX_CONSTANTS) {
        return reader_fail(reader, constants, "a launch sets at most %d constants", STEP_MAX_CONSTANTS);
    }

    launch->constants = arena_new(reader->arena, step_constant, json_object_size(constants), reader->err);
    bool ok = launch->constants != NULL;
    const char *variable = NULL;
    json_t *buffer = NULL;
    json_object_foreach(constants, variable, buffer) {
        ok = ok && read_constant(reader, constants, variable, context, &launch->constants[launch->constant_count++]);
    }
    return ok;
}

/* The next word, from `at` on, that is a name of the family's and does not qualify another, as in `n::type`. */
static const char *find_template_argument(const char *at, const scope *names, const expr **meaning) {
    for (size_t length = 0; *at; at += length > 0 ? length : 1) {
        length = string_word_length(at);
        if (length > 0 && at[length] != ':' && (*meaning = scope_find(names, at, length))) {
            break;
        }
    }
    return at;
}

static bool read_kernel_name(const reader *reader, const json_t *node, const scope *names, step_launch *launch) {
    const char *rest = "";
    if (!reader_string(reader, node, "kernel", &rest)) {
        return false;
    }
    if (!rest[0] || strpbrk(rest, "\r\n\";{}#\\")) {
        return reader_fail(reader, node, "\"%s\" is not the name of a kernel", rest);
    }

    const char *search_from = rest + strcspn(rest, "<");
    for (const name_piece **link = &launch->name; *rest; link = (const name_piece **)&(*link)->next) {
        name_piece *piece = arena_new(reader->arena, name_piece, 1, reader->err);
        if (!piece) {
            return false;
        }
        const char *word = find_template_argument(search_from, names, &piece->argument);
        piece->text = arena_copy(reader->arena, rest, (size_t)(word - rest), reader->err);
        if (!piece->text || !reader_forbid_scalars(reader, node, "a template argument", piece->argument)) {
            return false;
        }
        *link = piece;
        rest = search_from = word + string_word_length(word);
    }
    return true;
}

static bool read_extents(const reader *reader, const json_t *node, const char *key, const scope *names,
                         expr_list *extents) {
    if (!reader_exprs(reader, node, key, names, extents)) {
        return false;
    }
    return !extents->items || (extents->count >= 1 && extents->count <= 3) ||
           reader_fail(reader, reader_place(reader, node, key), "\"%s\" has one to three extents", key);
}

bool read_launch(reader *reader, const json_t *node, const step_context *context, step_launch *launch) {
    if (!context->source_path) {
        return reader_fail(reader, node, "neither this step nor the manifest names a \"source\"");
    }
    launch->source = sources_find(&reader->finder, context->source_path, reader->err);
    if (!launch->source) {
        reader->err->code = reader->err->code == ERROR_LIMIT ? ERROR_LIMIT : ERROR_INVALID;
        return reader_locate(reader, node);
    }

    const scope *names = context->names;
    TRY(read_kernel_name(reader, node, names, launch));
    TRY(reader_require(reader, node, "a launch", "grid"));
    TRY(reader_require(reader, node, "a launch", "block"));
    TRY(reader_recover(reader, read_extents(reader, node, "grid", names, &launch->grid)));
    TRY(reader_recover(reader, read_extents(reader, node, "block", names, &launch->block)));
    TRY(read_extents(reader, node, "cluster", names, &launch->cluster));
    for (size_t i = 0; i < LAUNCH_OPTION_COUNT; i++) {
        TRY(reader_expr(reader, node, launch_options[i].key, names, &launch->options[i]));
    }
    TRY(read_arguments(reader, node, context, launch));
    return read_constants(reader, node, context, launch);
}
