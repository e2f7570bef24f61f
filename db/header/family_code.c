#include "db/header/family_code.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/chars.h"
#include "db/header/constraint_code.h"
#include "db/header/spelling.h"

static void append_macro_name(const family *family, const char *suffix, text *out) {
    text_append(out, "TUNER_");
    spell_capitals(family->name, out);
    text_append(out, "_");
    spell_capitals(suffix, out);
}

/* Takes the name that the code ends with, from `start` on. */
static bool define(header_body *body, size_t start, const family *family, error *err) {
    if (!text_check(&body->code, err)) {
        return false;
    }
    const char *name = body->code.data + start;
    if (json_object_get(body->defined, name)) {
        return error_set(err, ERROR_INVALID, "%s cannot go into this header: %s would be defined twice", family->name,
                         name);
    }
    return json_object_set_new(body->defined, name, json_true()) == 0 || error_out_of_memory(err);
}

static bool define_lower(header_body *body, const family *family, const char *suffix, error *err) {
    size_t start = body->code.length;
    text_printf(&body->code, "tuner_%s_%s", family->name, suffix);
    return define(body, start, family, err);
}

/* A dimension's choices, or a parameter's strings: either becomes an enum. */
typedef struct {
    const char *name;
    const char **choices;
    const value *values;
    size_t count;
} enumeration;

static enumeration enumeration_of_parameter(const parameter *parameter) {
    return (enumeration){parameter->name, NULL, parameter->values, parameter->value_count};
}

static const char *member_at(const enumeration *enumeration, size_t index) {
    return enumeration->choices ? enumeration->choices[index] : enumeration->values[index].string;
}

/* Members that differ only in case or punctuation are told apart by their position. */
static void append_enumerator(const family *family, const enumeration *enumeration, size_t index, text *out) {
    text own = {0};
    text other = {0};
    spell_capitals(member_at(enumeration, index), &own);
    bool unique = true;
    for (size_t i = 0; unique && i < index; i++) {
        text_truncate(&other, 0);
        spell_capitals(member_at(enumeration, i), &other);
        unique = !string_equal(text_string(&own), text_string(&other));
    }

    append_macro_name(family, enumeration->name, out);
    text_printf(out, "_%s", text_string(&own));
    if (!unique) {
        text_printf(out, "_%zu", index);
    }
    out->failed |= own.failed || other.failed;
    text_free(&own);
    text_free(&other);
}

static bool append_enum(const family *family, const enumeration *enumeration, header_body *body, error *err) {
    text *out = &body->code;
    bool ok = true;
    text_append(out, "typedef enum {");
    for (size_t i = 0; ok && i < enumeration->count; i++) {
        text_append(out, i > 0 ? ",\n    " : "\n    ");
        size_t start = out->length;
        append_enumerator(family, enumeration, i, out);
        ok = define(body, start, family, err);
    }
    text_append(out, "\n} ");
    ok = ok && define_lower(body, family, enumeration->name, err);
    text_append(out, ";\n");

    /* A parameter's string is a type or an enumerator of the kernel's source, which the manifest limits to tokens. */
    for (size_t i = 0; ok && enumeration->values && i < enumeration->count; i++) {
        text_append(out, "#define ");
        size_t start = out->length;
        append_enumerator(family, enumeration, i, out);
        text_append(out, "_SOURCE");
        ok = define(body, start, family, err);
        text_printf(out, " %s\n", member_at(enumeration, i));
    }
    text_append(out, "\n");
    return ok;
}

static void append_field_type(const family *family, const parameter *parameter, text *out) {
    value_kind kind = parameter->values[0].kind;
    bool wide = false;
    for (size_t i = 0; kind == VALUE_INT && i < parameter->value_count; i++) {
        wide |= parameter->values[i].integer < -INT_MAX || parameter->values[i].integer > INT_MAX;
    }

    if (kind == VALUE_STRING) {
        text_printf(out, "tuner_%s_%s", family->name, parameter->name);
    } else {
        text_append(out, kind == VALUE_FLOAT ? "double" : wide ? "int64_t" : "int");
    }
}

static bool append_types(const family *family, header_body *body, error *err) {
    bool ok = true;
    for (size_t i = 0; ok && i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        enumeration choices = {dimension->name, dimension->choices, NULL, dimension->choice_count};
        ok = !dimension->choices || append_enum(family, &choices, body, err);
    }
    for (size_t i = 0; ok && i < family->parameter_count; i++) {
        enumeration strings = enumeration_of_parameter(&family->parameters[i]);
        ok = strings.values[0].kind != VALUE_STRING || append_enum(family, &strings, body, err);
    }

    text *out = &body->code;
    text_append(out, family->parameter_count > 0 ? "typedef struct {\n" : "typedef struct {\n    int unused;\n");
    for (size_t i = 0; i < family->parameter_count; i++) {
        text_append(out, "    ");
        append_field_type(family, &family->parameters[i], out);
        text_append(out, " ");
        spell_name(family->parameters[i].name, out);
        text_append(out, ";\n");
    }
    text_append(out, "} ");
    ok = ok && define_lower(body, family, "config", err);
    text_append(out, ";\n\n");
    return ok;
}

static void append_values(const family *family, const config *config, text *out) {
    for (size_t i = 0; i < family->parameter_count; i++) {
        enumeration strings = enumeration_of_parameter(&family->parameters[i]);
        value chosen = strings.values[config->index[i]];
        text_append(out, i > 0 ? ", " : "");
        if (chosen.kind == VALUE_STRING) {
            append_enumerator(family, &strings, config->index[i], out);
        } else if (chosen.kind == VALUE_FLOAT) {
            value_format(chosen, out);
        } else {
            spell_integer(chosen.integer, out);
        }
    }
}

static void append_for_each(const ranking *ranking, const bool *possible, text *out) {
    const family *family = ranking->family;
    text_append(out, "/* X(");
    for (size_t i = 0; i < family->parameter_count; i++) {
        text_printf(out, "%s%s", i > 0 ? ", " : "", family->parameters[i].name);
    }
    text_append(out, ") for each distinct answer. */\n#define ");
    append_macro_name(family, "FOR_EACH_CONFIG", out);
    text_append(out, "(X)");
    for (size_t i = 0; i < ranking->choice_count; i++) {
        if (possible[i]) {
            text_append(out, " \\\n    X(");
            append_values(family, &ranking->choices[i], out);
            text_append(out, ")");
        }
    }
    text_append(out, "\n\n");
}

static void append_rows(tuner_rows rows, size_t width, const char *name, size_t model, text *out) {
    if (rows.count == 0) {
        return;
    }
    text_printf(out, "    static const int64_t tuner_%s_%zu[] = {\n", name, model);
    for (size_t i = 0; i < rows.count * width; i++) {
        text_printf(out, "%s%" PRId64 ",%s", i % width == 0 ? "        " : " ", rows.cells[i],
                    (i + 1) % width == 0 ? "\n" : "");
    }
    text_append(out, "    };\n");
}

static void append_rows_reference(tuner_rows rows, const char *name, size_t model, text *out) {
    if (rows.count == 0) {
        text_append(out, ", {NULL, 0}");
    } else {
        text_printf(out, ", {tuner_%s_%zu, %zu}", name, model, rows.count);
    }
}

static void append_gpu(const tuner_gpu *gpu, text *out) {
    text_append(out, "{");
    spell_string(gpu->name, out);
    text_printf(out, ", %d, %d, %d}", gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit);
}

static void append_table(const family *family, const tuner_table *table, text *out) {
    for (size_t i = 0; i < table->model_count; i++) {
        append_rows(table->models[i].winners, table->dimension_count + 1, "winners", i, out);
        append_rows(table->models[i].failures, table->dimension_count + 1, "failures", i, out);
    }
    for (size_t i = 0; i < table->model_count; i++) {
        text_append(out, i == 0 ? "    static const tuner_model tuner_models[] = {\n        {" : "        {");
        append_gpu(&table->models[i].gpu, out);
        append_rows_reference(table->models[i].winners, "winners", i, out);
        append_rows_reference(table->models[i].failures, "failures", i, out);
        text_append(out, i + 1 == table->model_count ? "},\n    };\n" : "},\n");
    }

    text_append(out, "    static const tuner_gpu tuner_typical[] = {");
    for (size_t i = 0; i < table->typical_count; i++) {
        text_append(out, i % 4 == 0 ? "\n        " : " ");
        append_gpu(&table->typical[i], out);
        text_append(out, ",");
    }
    text_printf(out,
                "\n    };\n    static const tuner_table tuner_known = {%zu, %uU, %s, %zu, tuner_typical, %zu, %" PRId64
                ", tuner_%s_allows, NULL};\n\n",
                table->dimension_count, table->exact_dimensions, table->model_count > 0 ? "tuner_models" : "NULL",
                table->model_count, table->typical_count, table->default_choice, family->name);
}

static void append_signature(const family *family, text *out) {
    text_append(out, "(const tuner_gpu *gpu");
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        if (dimension->choices) {
            text_printf(out, ", tuner_%s_%s ", family->name, dimension->name);
        } else {
            text_append(out, ", int64_t ");
        }
        spell_name(dimension->name, out);
    }
    text_printf(out, ", tuner_%s_config *config) {\n", family->name);
}

static void append_shape(const family *family, text *out) {
    text_append(out, family->dimension_count > 0 ? "    const int64_t tuner_shape[] = {"
                                                 : "    const int64_t tuner_shape[] = {0");
    for (size_t i = 0; i < family->dimension_count; i++) {
        text_append(out, i > 0 ? ", " : "");
        spell_name(family->dimensions[i].name, out);
    }
    text_append(out, "};\n");

    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        int64_t max = dimension->choices ? (int64_t)dimension->choice_count - 1 : dimension->max;
        text_printf(out, "    if (tuner_shape[%zu] < %" PRId64, i, dimension->choices ? 0 : dimension->min);
        if (max < INT64_MAX) {
            text_printf(out, " || tuner_shape[%zu] > %" PRId64, i, max);
        }
        text_append(out, ") {\n        return TUNER_MATCH_NONE;\n    }\n");
    }
}

static bool append_best(const ranking *ranking, header_body *body, error *err) {
    const family *family = ranking->family;
    text *out = &body->code;
    text_append(out, "/* Writes *config unless the result is TUNER_MATCH_NONE. */\nstatic inline tuner_match ");
    bool ok = define_lower(body, family, "best", err);
    append_signature(family, out);

    text_printf(out, "    static const tuner_%s_config tuner_choices[] = {\n", family->name);
    for (size_t i = 0; i < ranking->choice_count; i++) {
        text_append(out, family->parameter_count > 0 ? "        {" : "        {0");
        append_values(family, &ranking->choices[i], out);
        text_printf(out, "}, /* %zu */\n", i);
    }
    text_append(out, "    };\n");
    append_table(family, &ranking->rule, out);
    append_shape(family, out);

    text_append(out, "\n    tuner_search tuner_found;\n"
                     "    tuner_match tuner_result = tuner_find(&tuner_known, gpu, tuner_shape, &tuner_found);\n"
                     "    if (config && tuner_result != TUNER_MATCH_NONE) {\n"
                     "        *config = tuner_choices[tuner_found.choice];\n"
                     "    }\n"
                     "    return tuner_result;\n"
                     "}\n");
    return ok;
}

bool family_code_append(const ranking *ranking, header_body *body, error *err) {
    const family *family = ranking->family;
    text *out = &body->code;
    text_printf(out, "\n/* The family %s, at this revision of its manifest. */\n#define ", family->name);
    size_t start = out->length;
    append_macro_name(family, "REVISION", out);
    bool ok = define(body, start, family, err);
    text_printf(out, " \"%s\"\n\n", family->revision_id.hex);

    bool *possible = calloc(ranking->choice_count, sizeof *possible);
    ok = ok && (possible || error_out_of_memory(err)) && append_types(family, body, err) &&
         constraint_code_append(ranking, body, possible, err);
    if (ok) {
        append_for_each(ranking, possible, out);
    }
    free(possible);
    return ok && append_best(ranking, body, err) && text_check(out, err);
}
