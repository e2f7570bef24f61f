#include "api/export/header/shape_code.h"

#include "api/export/header/spelling.h"
#include "api/export/header/translate.h"

static bool is_passed(const dimension *dimension, function_form form) {
    return form == FORM_FULL || !dimension->default_formula;
}

function_form shape_code_last_form(const family *family) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (family->dimensions[i].default_formula) {
            return FORM_FULL;
        }
    }
    return FORM_PLAIN;
}

void shape_code_append_parameters(const family *family, function_form form, text *out) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        if (!is_passed(dimension, form)) {
            continue;
        }
        if (dimension->choices) {
            text_printf(out, "tuner_%s_%s ", family->name, dimension->name);
        } else {
            text_append(out, "int64_t ");
        }
        spell_name(dimension->name, out);
        text_append(out, ", ");
    }
}

void shape_code_append_array(const family *family, function_form form, text *out) {
    text_printf(out, "    int64_t tuner_shape[] = {%s", family->dimension_count > 0 ? "" : "0");
    for (size_t i = 0; i < family->dimension_count; i++) {
        text_append(out, i > 0 ? ", " : "");
        if (is_passed(&family->dimensions[i], form)) {
            spell_name(family->dimensions[i].name, out);
        } else {
            text_append(out, "0");
        }
    }
    text_append(out, "};\n");
    if (form != shape_code_last_form(family)) {
        text_printf(out, "    tuner_%s_complete_shape(tuner_shape);\n", family->name);
    }
}

static bool append_default(const family *family, size_t index, text *out, error *err) {
    const dimension *dimension = &family->dimensions[index];
    arena arena = {0};
    const char *code = NULL;
    bool ok = translate_value(family, &family->default_config, dimension->default_formula, 0, NULL, &arena, &code, err);
    if (ok) {
        text_printf(out, "    shape[%zu] = tuner_as_count(%s);\n", index, code);
    }
    arena_free(&arena);
    return ok || error_prefix(err, "the default of %s's %s cannot go into a header", family->name, dimension->name);
}

bool shape_code_define(const family *family, header_body *body, error *err) {
    if (shape_code_last_form(family) == FORM_PLAIN) {
        return true;
    }

    body->checks_launches = true; /* For tuner_as_count. */
    text_append(&body->code, "static inline void ");
    TRY(body_append_name(body, family, "complete_shape", err));
    text_append(&body->code, "(int64_t *shape) {\n");
    for (size_t i = 0; i < family->dimension_count; i++) {
        TRY(!family->dimensions[i].default_formula || append_default(family, i, &body->code, err));
    }
    text_append(&body->code, "}\n\n");
    return true;
}
