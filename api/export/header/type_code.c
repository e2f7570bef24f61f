#include "api/export/header/type_code.h"

#include <limits.h>

#include "api/export/header/spelling.h"
#include "base/chars.h"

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

    spell_macro_name(family->name, enumeration->name, out);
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
        ok = body_define(body, start, family, err);
    }
    text_append(out, "\n} ");
    ok = ok && body_append_name(body, family, enumeration->name, err);
    text_append(out, ";\n");

    /* A parameter's string is a type or an enumerator of the kernel's source, which the manifest limits to tokens. */
    for (size_t i = 0; ok && enumeration->values && i < enumeration->count; i++) {
        text_append(out, "#define ");
        size_t start = out->length;
        append_enumerator(family, enumeration, i, out);
        text_append(out, "_SOURCE");
        ok = body_define(body, start, family, err);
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

static bool append_answer_types(const family *family, header_body *body, error *err) {
    text *out = &body->code;
    text_append(out, "/* Bytes, for each buffer that the caller passes. */\ntypedef struct {\n");
    size_t start = out->length;
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (buffer_is_operand(&family->buffers[i])) {
            text_append(out, "    int ");
            spell_name(family->buffers[i].name, out);
            text_append(out, ";\n");
        }
    }
    text_append(out, out->length == start ? "    int unused;\n} " : "} ");
    TRY(body_append_name(body, family, "alignments", err));

    text_printf(out,
                ";\n\ntypedef struct {\n    tuner_%s_config config;\n    tuner_%s_alignments alignment;\n"
                "    tuner_needs tuner_so_far;\n} ",
                family->name, family->name);
    TRY(body_append_name(body, family, "answer", err));
    text_append(out, ";\n\n");
    return true;
}

bool type_code_append(const family *family, header_body *body, error *err) {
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
    ok = ok && body_append_name(body, family, "config", err);
    text_append(out, ";\n\n");
    return ok && append_answer_types(family, body, err);
}

void type_code_append_values(const family *family, const config *config, text *out) {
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
