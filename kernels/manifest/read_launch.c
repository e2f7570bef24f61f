#include "kernels/manifest/read_launch.h"

#include <string.h>

#include "kernels/model/launcher.h"
#include "kernels/source/code.h"

enum {
    POINTER_TABLE_THREADS = 256
};

static bool read_constant(const reader *reader, const json_t *constants, const char *variable,
                          const step_context *context, step_constant *constant) {
    if (!is_scoped_name(variable)) {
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

static bool read_name(const reader *reader, const json_t *node, const char *key, const scope *names,
                      step_launch *launch) {
    const char *rest = "";
    if (!reader_string(reader, node, key, &rest)) {
        return false;
    }
    if (!rest[0] || strpbrk(rest, "\r\n\";{}#\\")) {
        return reader_fail(reader, node, "\"%s\" is not the name of a %s", rest,
                           string_equal(key, "call") ? "function" : key);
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

static bool read_source(reader *reader, const json_t *node, const step_context *context, step_launch *launch) {
    if (!context->source_path) {
        return reader_fail(reader, node, "neither this step nor the manifest names a \"source\"");
    }
    launch->source = sources_find(&reader->finder, context->source_path, reader->err);
    if (!launch->source) {
        reader->err->code = reader->err->code == ERROR_LIMIT ? ERROR_LIMIT : ERROR_INVALID;
        return reader_locate(reader, node);
    }

    launch->macros = context->macros.items;
    launch->macro_count = context->macros.count;
    return reader_recover(reader, check_step_macros(reader, node, launch));
}

bool read_launch(reader *reader, const json_t *node, const step_context *context, step_launch *launch) {
    const scope *names = context->names;
    TRY(read_source(reader, node, context, launch));
    TRY(read_name(reader, node, "kernel", names, launch));
    TRY(reader_require(reader, node, "a launch", "grid") && reader_require(reader, node, "a launch", "block"));
    TRY(reader_recover(reader, read_extents(reader, node, "grid", names, &launch->grid)));
    TRY(reader_recover(reader, read_extents(reader, node, "block", names, &launch->block)));
    TRY(read_extents(reader, node, "cluster", names, &launch->cluster));
    for (size_t i = 0; i < LAUNCH_OPTION_COUNT; i++) {
        TRY(reader_expr(reader, node, launch_options[i].key, names, &launch->options[i]));
    }
    return read_arguments(reader, node, context, launch) && read_constants(reader, node, context, launch);
}

bool read_call(reader *reader, const json_t *node, const step_context *context, step_launch *launch) {
    if (reader->finder.compiler == COMPILER_NVRTC) {
        return reader_fail(reader, node, "a call needs nvcc, but \"compiler\" is \"nvrtc\"");
    }

    step_context own = *context;
    const char *setup = NULL;
    TRY(reader_string(reader, node, "setup", &setup));
    if (setup && !is_scoped_name(setup)) {
        return reader_fail(reader, node, "\"setup\" is the name of a function with no parameters, not \"%s\"", setup);
    }
    TRY(!setup || add_named_macro(reader, TUNER_LAUNCHER_SETUP, setup, &own.macros));

    TRY(read_source(reader, node, &own, launch));
    return read_name(reader, node, "call", own.names, launch) && read_arguments(reader, node, &own, launch);
}

/* The kernel gets the stride as the distance between two pointers, since the buffer's type may depend on the shape. */
static bool read_table_arguments(const reader *reader, const json_t *node, const step_context *context,
                                 step_argument *arguments) {
    TRY(reader_require(reader, node, "a pointers step", "to") &&
        reader_require(reader, node, "a pointers step", "count"));
    TRY(read_pointer(reader, json_object_get(node, "pointers"), context, &arguments[0].pointer));
    TRY(read_pointer(reader, json_object_get(node, "to"), context, &arguments[1].pointer));
    if (arguments[1].pointer.offset && json_object_get(node, "stride")) {
        return reader_fail(reader, node, "with a \"stride\", the pointers start at the buffer's first element");
    }

    arguments[2] = arguments[1];
    arguments[3] = (step_argument){ARGUMENT_SCALAR, .type = ELEMENT_I64};
    return reader_expr(reader, node, "stride", context->names, &arguments[2].pointer.offset) &&
           reader_expr(reader, node, "count", context->names, &arguments[3].scalar);
}

bool read_pointer_table(reader *reader, const json_t *node, const step_context *context, step_launch *launch) {
    static const name_piece name = {.text = "tuner_pointers"};
    const expr **threads = arena_new(reader->arena, const expr *, 1, reader->err);
    TRY(threads && (*threads = expr_constant(value_int(POINTER_TABLE_THREADS), reader->arena, reader->err)));

    *launch = (step_launch){.name = &name, .block = {threads, 1}, .argument_count = 4};
    TRY(launch->arguments = arena_new(reader->arena, step_argument, launch->argument_count, reader->err));
    TRY(launch->source = sources_find_added(&reader->finder, CODE_POINTERS, reader->err));
    return read_table_arguments(reader, node, context, launch->arguments);
}
