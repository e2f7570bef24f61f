#include "api/export/header/constraint_code.h"

#include "api/export/header/spelling.h"
#include "api/export/header/translate.h"

/* Appends what is left of the constraints once the configuration is known: nothing, if they always hold. */
static bool append_conditions(const family *family, const config *config, text *out, bool *possible, error *err) {
    arena arena = {0};
    bool ok = true;
    *possible = true;
    for (size_t i = 0; ok && *possible && i < family->constraint_count; i++) {
        const constraint *constraint = &family->constraints[i];
        translation left = {0};
        ok = translate_constraint(family, config, constraint->condition, &arena, &left, err) ||
             error_prefix(err, "the constraint \"%s\" of %s cannot go into a header", constraint->source, family->name);
        *possible = left.code || left.holds;
        if (ok && left.code) {
            text_printf(out, "%stuner_holds(%s) /* ", out->length > 0 ? " &&\n               " : "", left.code);
            spell_comment(constraint->source, out);
            text_append(out, " */");
        }
    }
    arena_free(&arena);
    return ok && text_check(out, err);
}

/* `cases` maps each distinct condition to the choices that have it. */
static bool add_case(json_t *cases, const char *condition, size_t choice, error *err) {
    if (!json_object_get(cases, condition)) {
        json_object_set_new(cases, condition, json_array());
    }
    return json_array_append_new(json_object_get(cases, condition), json_integer((json_int_t)choice)) == 0 ||
           error_out_of_memory(err);
}

static void append_function(const family *family, json_t *cases, text *out) {
    text_printf(out,
                "static inline int tuner_%s_allows(const void *context, const tuner_gpu *gpu, const int64_t *shape, "
                "int64_t choice) {\n"
                "    (void)context;\n"
                "    (void)gpu;\n"
                "    (void)shape;\n"
                "    switch (choice) {\n",
                family->name);

    const char *condition = NULL;
    json_t *choices = NULL;
    json_object_foreach(cases, condition, choices) {
        for (size_t i = 0; i < json_array_size(choices); i++) {
            text_printf(out, "    case %lld:\n", json_integer_value(json_array_get(choices, i)));
        }
        text_printf(out, "        return %s;\n", condition);
    }
    text_append(out, "    default:\n        return 0;\n    }\n}\n\n");
}

bool constraint_code_append(const ranking *ranking, header_body *body, bool *possible, error *err) {
    json_t *cases = json_object();
    text condition = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < ranking->choice_count; i++) {
        text_truncate(&condition, 0);
        ok = append_conditions(ranking->family, &ranking->choices[i], &condition, &possible[i], err);
        if (ok && possible[i]) {
            body->needs_arithmetic |= condition.length > 0;
            ok = add_case(cases, condition.length > 0 ? condition.data : "1", i, err);
        }
    }

    append_function(ranking->family, cases, &body->code);
    text_free(&condition);
    json_decref(cases);
    return ok;
}
