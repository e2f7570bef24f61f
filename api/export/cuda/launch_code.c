#include "api/export/cuda/launch_code.h"

#include "api/export/cuda/formula_code.h"
#include "api/export/cuda/steps_code.h"
#include "api/export/header/spelling.h"
#include "base/chars.h"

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

static void append_dimension_type(const family *family, const dimension *dimension, text *out) {
    if (dimension->choices) {
        text_printf(out, "tuner_%s_%s", family->name, dimension->name);
    } else {
        text_append(out, "int64_t");
    }
}

static void append_opening(const family *family, const char *function, text *out) {
    text_printf(out, "cudaError_t tuner_%s_%s(", family->name, function);
    for (size_t i = 0; i < family->dimension_count; i++) {
        append_dimension_type(family, &family->dimensions[i], out);
        text_append(out, " ");
        spell_name(family->dimensions[i].name, out);
        text_append(out, ", ");
    }
}

static void append_launch_signature(const family *family, const char *default_value, text *out) {
    append_opening(family, "launch", out);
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
    text_append(out, "\n");
    append_launch_signature(family, " = nullptr", out);
    text_append(out, ";\n");
    append_opening(family, "scratch_bytes", out);
    text_append(out, "size_t *tuner_bytes);\n");
}

static void append_dimension_binding(const dimension *dimension, size_t index, text *out) {
    text_printf(out, "    slots[%zu] = ", SLOT_FIRST_DIMENSION + index);
    if (!dimension->choices) {
        text_printf(out, "number(shape[%zu]);\n", index);
        return;
    }
    text_append(out, "item_at(list({");
    for (size_t i = 0; i < dimension->choice_count; i++) {
        text_append(out, i > 0 ? ", " : "");
        formula_append_constant(value_string(dimension->choices[i]), out);
    }
    text_printf(out, "}), number(shape[%zu]));\n", index);
}

static void append_parameter_binding(const parameter *parameter, size_t index, text *out) {
    value_kind kind = parameter->values[0].kind;
    text_printf(out, "    slots[%zu] = ", SLOT_FIRST_PARAMETER + index);
    if (kind == VALUE_STRING) {
        text_append(out, "item_at(");
        formula_append_constant(
            (value){.kind = VALUE_LIST, .count = (uint32_t)parameter->value_count, .items = parameter->values}, out);
        text_append(out, ", ");
    }
    text_append(out, kind == VALUE_FLOAT ? "tuner_real(config." : "number(config.");
    spell_name(parameter->name, out);
    text_append(out, kind == VALUE_STRING ? "));\n" : ");\n");
}

static void append_choose(const family *family, text *out) {
    text_printf(out,
                "static bool choose(const tuner_gpu &gpu, [[maybe_unused]] const int64_t *shape, Slots &slots) {\n"
                "    tuner_%s_config config;\n    if (tuner_%s_best(&gpu, ",
                family->name, family->name);
    for (size_t i = 0; i < family->dimension_count; i++) {
        append_dimension_type(family, &family->dimensions[i], out);
        text_printf(out, "(shape[%zu]), ", i);
    }
    text_printf(out,
                "&config) == TUNER_MATCH_NONE) {\n        return false;\n    }\n"
                "    slots[%d] = number(gpu.compute_capability);\n    slots[%d] = number(gpu.sm_count);\n"
                "    slots[%d] = number(gpu.shared_memory_limit);\n",
                SLOT_COMPUTE_CAPABILITY, SLOT_SM_COUNT, SLOT_SHARED_MEMORY_LIMIT);

    for (size_t i = 0; i < family->dimension_count; i++) {
        append_dimension_binding(&family->dimensions[i], i, out);
    }
    for (size_t i = 0; i < family->parameter_count; i++) {
        append_parameter_binding(&family->parameters[i], i, out);
    }
    if (family->ranks.exist) {
        text_printf(out,
                    "    require(shape[%zu] == 1, \"an exported file runs on one rank; libtuner runs on several\");\n"
                    "    slots[%d] = slots[%d] = number(0);\n",
                    family->ranks.world_dimension, SLOT_RANK, SLOT_GIVEN_COUNTS);
    }
    text_append(out, "    return true;\n}\n\n");
}

static void append_description(const family *family, const instances *instances, text *out) {
    text_printf(out, "\nstatic Family describe() {\n    Family result = {choose, build, %d, {}};\n", SLOT_FIRST_SCALAR);
    for (size_t i = 0; i < instances->units.count; i++) {
        const unit *unit = &instances->units.items[i];
        text_append(out, "    result.units.push_back({");
        spell_string(unit->source->path, out);
        text_append(out, ", items(");
        formula_append_constant(
            (value){.kind = VALUE_LIST, .count = (uint32_t)family->macro_count, .items = unit->macros}, out);
        text_printf(out, "), {}, {}});\n    ::tuner_%s_unit_%zu::tuner_offer(result.units.back());\n", family->name, i);
    }
    text_append(out, "    return result;\n}\n\n"
                     "static Loaded &plan_for(int ordinal, const std::vector<int64_t> &shape, const List &scalars) {\n"
                     "    static const Family family = describe();\n"
                     "    return loaded_for(family, ordinal, shape, scalars);\n}\n\n");
}

/* With the caller's scalars, or else the manifest's. */
static void append_body_opening(const family *family, bool given_scalars, text *out) {
    text_printf(out,
                " {\n    return tuner_standalone_1::attempt([&](int tuner_device) {\n"
                "        auto &tuner_loaded = tuner_standalone_1::family_%s::plan_for(tuner_device, {",
                family->name);
    for (size_t i = 0; i < family->dimension_count; i++) {
        text_append(out, i > 0 ? ", " : "");
        spell_name(family->dimensions[i].name, out);
    }

    text_append(out, "}, {");
    for (size_t i = 0; i < family->scalar_count; i++) {
        text_printf(out, "%stuner_%s(", i > 0 ? ", " : "", family->scalars[i].kind == VALUE_FLOAT ? "real" : "int");
        if (given_scalars) {
            spell_name(family->scalar_names[i], out);
        } else {
            value_format(family->scalars[i], out);
        }
        text_append(out, ")");
    }
    text_append(out, "});\n");
}

void launch_code_define(const family *family, const instances *instances, text *out) {
    text_printf(out, "\nnamespace tuner_standalone_1::family_%s {\n\n", family->name);
    append_choose(family, out);
    steps_code_append(family, out);
    append_description(family, instances, out);
    text_append(out, "}\n\n");

    append_launch_signature(family, "", out);
    append_body_opening(family, true, out);
    text_append(out, "        tuner_standalone_1::run(tuner_loaded, tuner_device, {");
    for (const buffer *given = family->buffers; given < family->buffers + family->buffer_count; given++) {
        if (buffer_is_operand(given)) {
            append_buffer_name(family, given, out);
            text_append(out, ", ");
        }
    }
    text_append(out, "}, tuner_stream, tuner_scratch);\n    });\n}\n\n");

    append_opening(family, "scratch_bytes", out);
    text_append(out, "size_t *tuner_bytes)");
    append_body_opening(family, false, out);
    text_append(out, "        *tuner_bytes = tuner_loaded.scratch_bytes;\n    });\n}\n");
}
