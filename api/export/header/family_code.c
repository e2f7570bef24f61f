#include "api/export/header/family_code.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/export/header/check_code.h"
#include "api/export/header/shape_code.h"
#include "api/export/header/spelling.h"
#include "api/export/header/table_code.h"
#include "api/export/header/type_code.h"

static void append_for_each(const ranking *ranking, const bool *possible, text *out) {
    const family *family = ranking->family;
    text_append(out, "/* X(");
    for (size_t i = 0; i < family->parameter_count; i++) {
        text_printf(out, "%s%s", i > 0 ? ", " : "", family->parameters[i].name);
    }
    text_append(out, ") for each distinct answer. */\n#define ");
    spell_macro_name(family->name, "FOR_EACH_CONFIG", out);
    text_append(out, "(X)");
    for (size_t i = 0; i < ranking->choice_count; i++) {
        if (possible[i]) {
            text_append(out, " \\\n    X(");
            type_code_append_values(family, &ranking->choices[i], out);
            text_append(out, ")");
        }
    }
    text_append(out, "\n\n");
}

/* A function's name, and its parameters up to those that follow the shape. */
static bool append_question(const family *family, const char *name, function_form form, header_body *body, error *err) {
    size_t start = body->code.length;
    text_printf(&body->code, "tuner_%s_%s%s", family->name, name, shape_code_suffix(form));
    TRY(body_define(body, start, family, err));
    text_append(&body->code, "(const tuner_gpu *gpu, ");
    shape_code_append_parameters(family, form, &body->code);
    return true;
}

static void append_shape(const family *family, function_form form, text *out) {
    shape_code_append_array(family, form, out);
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

static bool append_configs(const ranking *ranking, header_body *body, error *err) {
    const family *family = ranking->family;
    text *out = &body->code;
    text_printf(out, "static inline const tuner_%s_config *", family->name);
    TRY(body_append_name(body, family, "configs", err));
    text_printf(out, "(void) {\n    static const tuner_%s_config tuner_choices[] = {\n", family->name);
    for (size_t i = 0; i < ranking->choice_count; i++) {
        text_append(out, family->parameter_count > 0 ? "        {" : "        {0");
        type_code_append_values(family, &ranking->choices[i], out);
        text_printf(out, "}, /* %zu */\n", i);
    }
    text_append(out, "    };\n    return tuner_choices;\n}\n\n");
    return true;
}

static bool append_table(const ranking *ranking, header_body *body, error *err) {
    const family *family = ranking->family;
    text *out = &body->code;
    text_append(out, "static inline const tuner_table *");
    TRY(body_append_name(body, family, "table", err));
    text_append(out, "(void) {\n");
    table_code_append(ranking, out);
    text_append(out, "    return &tuner_known;\n}\n\n");
    return true;
}

static void append_search(const family *family, const char *needs, text *out) {
    text_printf(out,
                "    tuner_search tuner_found;\n"
                "    tuner_match tuner_result = tuner_find(tuner_%s_table(), gpu, tuner_shape, %s, &tuner_found);\n",
                family->name, needs);
}

static bool append_best(const family *family, function_form form, header_body *body, error *err) {
    text *out = &body->code;
    text_append(out, "/* Writes *config unless the result is TUNER_MATCH_NONE. */\nstatic inline tuner_match ");
    TRY(append_question(family, "best", form, body, err));
    text_printf(out, "tuner_%s_config *config) {\n", family->name);
    append_shape(family, form, out);
    append_search(family, "NULL", out);
    text_printf(out,
                "    if (config && tuner_result != TUNER_MATCH_NONE) {\n"
                "        *config = tuner_%s_configs()[tuner_found.choice];\n"
                "    }\n"
                "    return tuner_result;\n"
                "}\n\n",
                family->name);
    return true;
}

static void append_offered_alignments(const family *family, text *out) {
    text_printf(out, "    int tuner_offered[%zu] = {0};\n    if (tuner_have) {\n", family->buffer_count + 1);
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (buffer_is_operand(&family->buffers[i])) {
            text_printf(out, "        tuner_offered[%zu] = tuner_have->", i);
            spell_name(family->buffers[i].name, out);
            text_append(out, ";\n");
        }
    }
    text_append(out, "    }\n    tuner_needs tuner_wanted = tuner_answer->tuner_so_far;\n"
                     "    tuner_wanted.alignments = tuner_have ? tuner_offered : NULL;\n");
}

static bool append_next(const family *family, function_form form, header_body *body, error *err) {
    text *out = &body->code;
    text_append(
        out,
        "/* Each call gives the next answer for buffers of these alignments, or of any. Zero the answer first. */\n"
        "static inline tuner_match ");
    TRY(append_question(family, "next", form, body, err));
    text_printf(out, "const tuner_%s_alignments *tuner_have, tuner_%s_answer *tuner_answer) {\n", family->name,
                family->name);
    append_shape(family, form, out);
    append_offered_alignments(family, out);
    append_search(family, "&tuner_wanted", out);

    text_printf(out,
                "    if (tuner_result != TUNER_MATCH_NONE) {\n"
                "        tuner_refuse(&tuner_answer->tuner_so_far, tuner_found.choice);\n"
                "        tuner_answer->config = tuner_%s_configs()[tuner_found.choice];\n",
                family->name);
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (buffer_is_operand(&family->buffers[i])) {
            text_append(out, "        tuner_answer->alignment.");
            spell_name(family->buffers[i].name, out);
            text_printf(out, " = (int)tuner_found.alignments[%zu];\n", i);
        }
    }
    text_append(out, "    }\n    return tuner_result;\n}\n");
    return true;
}

bool family_code_append(const ranking *ranking, header_body *body, error *err) {
    const family *family = ranking->family;
    text *out = &body->code;
    text_printf(out, "\n/* The family %s, at this revision of its manifest. */\n#define ", family->name);
    size_t start = out->length;
    spell_macro_name(family->name, "REVISION", out);
    TRY(body_define(body, start, family, err));
    text_printf(out, " \"%s\"\n\n", family->revision_id.hex);
    if (ranking->limit_note) {
        text_printf(out, "/* %s */\n\n", ranking->limit_note);
    }
    TRY(type_code_append(family, body, err));
    TRY(append_configs(ranking, body, err));

    bool *possible = calloc(ranking->choice_count, sizeof *possible);
    bool ok = (possible || error_out_of_memory(err)) && check_code_append(ranking, body, possible, err);
    if (ok) {
        append_for_each(ranking, possible, out);
    }
    free(possible);
    TRY(ok && append_table(ranking, body, err));
    TRY(shape_code_define(family, body, err));
    for (function_form form = FORM_PLAIN; form <= shape_code_last_form(family); form++) {
        TRY(append_best(family, form, body, err) && append_next(family, form, body, err));
    }
    return text_check(out, err);
}
