#include "api/export/cuda/launch_code.h"

#include "api/export/cuda/family_data.h"
#include "api/export/cuda/runtime_code.h"
#include "api/export/header/shape_code.h"
#include "api/export/header/spelling.h"
#include "base/chars.h"
#include "kernels/model/config.h"

/* `void` for a type that depends on the shape. */
static const char *pointee(const buffer *given) {
    arena lists = {0};
    value name;
    element_type type = ELEMENT_U8;
    error ignored;
    bool fixed = !expr_uses(given->type) && expr_evaluate(given->type, &(bindings){0}, &lists, &name, &ignored) &&
                 name.kind == VALUE_STRING && element_parse(name.string, &type, &ignored);
    arena_free(&lists);
    return fixed ? element_traits_of(type)->cuda_type : "void";
}

/* Buffers have a scope of their own in a manifest, but not among a function's parameters. */
static void append_buffer_name(const family *family, const buffer *given, text *out) {
    spell_name(given->name, out);
    if (family_find_dimension(family, given->name) >= 0 ||
        string_index(given->name, family->scalar_names, family->scalar_count) >= 0) {
        text_append(out, "_buffer");
    }
}

static void append_opening(const family *family, const char *function, function_form form, text *out) {
    text_printf(out, "cudaError_t tuner_%s_%s%s(", family->name, function, shape_code_suffix(form));
    shape_code_append_parameters(family, form, out);
}

static void append_launch_signature(const family *family, function_form form, const char *default_value, text *out) {
    append_opening(family, "launch", form, out);
    for (const buffer *given = family->buffers; given < family->buffers + family->buffer_count; given++) {
        if (buffer_is_operand(given)) {
            text_printf(out, "%s%s *", given->role == ROLE_INPUT ? "const " : "", pointee(given));
            append_buffer_name(family, given, out);
            text_append(out, ", ");
        }
    }
    for (size_t i = 0; i < family->scalar_count; i++) {
        value_kind kind = family->scalars[i].kind;
        text_append(out, kind == VALUE_FLOAT ? "double " : kind == VALUE_BOOL ? "bool " : "int64_t ");
        spell_name(family->scalar_names[i], out);
        text_append(out, ", ");
    }
    text_printf(out, "cudaStream_t tuner_stream%s, void *tuner_scratch%s)", default_value, default_value);
}

void launch_code_declare(const family *family, text *out) {
    for (function_form form = FORM_PLAIN; form <= shape_code_last_form(family); form++) {
        text_append(out, "\n");
        append_launch_signature(family, form, " = nullptr", out);
        text_append(out, ";\n");
        append_opening(family, "scratch_bytes", form, out);
        text_append(out, "size_t *tuner_bytes);\n");
    }
}

/* The lists of parts/dispatch.cuh's exported_family, in its order. */
static bool list_values(const ranking *ranking, arena *memory, value lists[3], error *err) {
    const family *family = ranking->family;
    value *ranges = arena_new(memory, value, family->dimension_count, err);
    value *choices = arena_new(memory, value, family->dimension_count, err);
    value *configs = arena_new(memory, value, ranking->choice_count, err);
    TRY(ranges && choices && configs);
    lists[0] = value_list(ranges, (uint32_t)family->dimension_count);
    lists[1] = value_list(choices, (uint32_t)family->dimension_count);
    lists[2] = value_list(configs, (uint32_t)ranking->choice_count);

    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *given = &family->dimensions[i];
        value *items = arena_new(memory, value, 2 + given->choice_count, err);
        TRY(items);
        items[0] = value_int(given->choices ? 0 : given->min);
        items[1] = value_int(given->choices ? (int64_t)given->choice_count - 1 : given->max);
        for (size_t j = 0; given->choices && j < given->choice_count; j++) {
            items[2 + j] = value_string(given->choices[j]);
        }
        ranges[i] = value_list(items, 2);
        choices[i] = value_list(items + 2, (uint32_t)given->choice_count);
    }

    for (size_t i = 0; i < ranking->choice_count; i++) {
        value *items = arena_new(memory, value, family->parameter_count, err);
        TRY(items);
        for (size_t j = 0; j < family->parameter_count; j++) {
            items[j] = config_value(family, &ranking->choices[i], j);
        }
        configs[i] = value_list(items, (uint32_t)family->parameter_count);
    }
    return true;
}

static void append_description(const ranking *ranking, const value lists[3], size_t unit_count, text *out) {
    const family *family = ranking->family;
    data_writer writer = {.definitions = out};
    text code = {0};
    text_append(&code, "const plan_spec spec = ");
    data_append_spec(&writer, family, &code);

    text_append(&code, ";\n\nexported_family describe() {\n");
    text_printf(&code, "    exported_family result = {::tuner_%s_table(), &spec", family->name);
    for (size_t i = 0; i < 3; i++) {
        text_append(&code, ",\n        ");
        data_append_value(&writer, &lists[i], &code);
    }
    text_printf(&code, ", %d};\n", family->ranks.exist ? (int)family->ranks.world_dimension : -1);
    for (size_t i = 0; i < unit_count; i++) {
        text_printf(&code, "    ::tuner_%s_unit_%zu::tuner_offer(result.units.emplace_back());\n", family->name, i);
    }

    text_printf(out,
                "%s    return result;\n}\n\nconst exported_family &get() {\n"
                "    static const exported_family described = describe();\n    return described;\n}\n",
                text_string(&code));
    out->failed |= code.failed;
    text_free(&code);
    data_writer_free(&writer);
}

/* Opens the call of the runtime, up to its buffers. It has the caller's scalars, or else the manifest's. */
static void append_body_opening(const family *family, function_form form, bool given_scalars, text *out) {
    text_append(out, " {\n");
    if (family->dimension_count > 0) {
        shape_code_append_array(family, form, out);
    }
    text_printf(out, "    return TUNER_RUNTIME::call(TUNER_RUNTIME::family_%s::get, {{", family->name);
    for (size_t i = 0; i < family->dimension_count; i++) {
        text_printf(out, "%stuner_shape[%zu]", i > 0 ? ", " : "", i);
    }

    text_append(out, "}, {");
    for (size_t i = 0; i < family->scalar_count; i++) {
        text_printf(out, "%sTUNER_RUNTIME::value_%s(", i > 0 ? ", " : "",
                    family->scalars[i].kind == VALUE_FLOAT ? "float" : "int");
        if (given_scalars) {
            spell_name(family->scalar_names[i], out);
        } else {
            value_format(family->scalars[i], out);
        }
        text_append(out, ")");
    }
    text_append(out, "}, {");
}

static void append_functions(const family *family, function_form form, text *out) {
    append_launch_signature(family, form, "", out);
    append_body_opening(family, form, true, out);
    for (const buffer *given = family->buffers; given < family->buffers + family->buffer_count; given++) {
        if (buffer_is_operand(given)) {
            append_buffer_name(family, given, out);
            text_append(out, ", ");
        }
    }
    text_append(out, "}, tuner_stream, tuner_scratch}, nullptr);\n}\n\n");

    append_opening(family, "scratch_bytes", form, out);
    text_append(out, "size_t *tuner_bytes)");
    append_body_opening(family, form, false, out);
    text_append(out, "}, nullptr, nullptr}, tuner_bytes);\n}\n");
}

bool launch_code_define(const ranking *ranking, const instances *instances, text *out, error *err) {
    arena memory = {0};
    value lists[3];
    bool ok = list_values(ranking, &memory, lists, err);
    if (ok) {
        /* Again, since a source before it may have made that an error, as CUTLASS does. */
        text_append(out, "\n#pragma GCC diagnostic ignored \"-Wmissing-field-initializers\"");
        text_printf(out, "\n" RUNTIME_OPENING "namespace family_%s {\n\n", ranking->family->name);
        append_description(ranking, lists, instances->units.count, out);
        text_append(out, "\n}\n" RUNTIME_CLOSING "\n");
        for (function_form form = FORM_PLAIN; form <= shape_code_last_form(ranking->family); form++) {
            append_functions(ranking->family, form, out);
        }
    }
    arena_free(&memory);
    return ok;
}
