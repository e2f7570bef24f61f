#include "api/export/header/check_code.h"

#include <stdlib.h>

#include "api/export/header/launch_check_code.h"
#include "api/export/header/spelling.h"
#include "api/export/header/translate.h"

enum {
    MAX_SPECIAL_CASES = 4 /* Code of its own is faster for a choice, but hundreds of them take minutes to compile. */
};

/* Appends what is left of the constraints once the configuration is known: nothing, if they always hold. */
static bool append_conditions(const family *family, const config *config, text *out, bool *possible, error *err) {
    arena arena = {0};
    translation_block block = {.out = out, .indent = 8};
    bool ok = true;
    *possible = true;
    for (size_t i = 0; ok && *possible && i < family->constraint_count; i++) {
        const constraint *constraint = &family->constraints[i];
        translation left = {0};
        ok = translate_constraint(family, config, constraint->condition, &block, &arena, &left, err) ||
             error_prefix(err, "the constraint \"%s\" of %s cannot go into a header", constraint->source, family->name);
        *possible = left.code || left.holds;
        if (ok && left.code) {
            text_printf(out, "        if (!tuner_holds(%s)) { /* ", left.code);
            spell_comment(constraint->source, out);
            text_append(out, " */\n            return 0;\n        }\n");
        }
    }
    free(block.named.items);
    arena_free(&arena);
    return ok && text_check(out, err);
}

/* A switch over the choices, in which those with the same statements share them. Start from {0}. */
typedef struct {
    map labels; /* From the statements to the text of their labels. */
    arena arena;
    map left_out; /* The steps that some choice's check of launches lacks. */
} choice_switch;

static bool add_case(choice_switch *cases, const text *statements, size_t choice, error *err) {
    TRY(text_check(statements, err));
    text *labels = map_get(&cases->labels, statements->data, statements->length);
    if (!labels) {
        TRY(labels = arena_new(&cases->arena, text, 1, err));
        TRY(map_put(&cases->labels, statements->data, statements->length, labels, err));
    }
    text_printf(labels, "    case %zu:\n", choice);
    return text_check(labels, err);
}

static void clear_cases(choice_switch *cases) {
    for (map_entry *at = cases->labels.entries; at; at = map_next(at)) {
        text_free(map_value(at));
    }
    map_free(&cases->labels);
    map_free(&cases->left_out);
    arena_free(&cases->arena);
    *cases = (choice_switch){0};
}

/* Releases the switch. */
static bool append_function(const family *family, const char *suffix, choice_switch *cases, header_body *body,
                            error *err) {
    text *out = &body->code;
    text_append(out, "static inline int ");
    bool ok = body_append_name(body, family, suffix, err);
    text_append(out, "(const void *context, const tuner_gpu *gpu, const int64_t *shape, int64_t choice) {\n"
                     "    (void)context;\n"
                     "    (void)gpu;\n"
                     "    (void)shape;\n"
                     "    switch (choice) {\n");
    for (map_entry *at = cases->labels.entries; at; at = map_next(at)) {
        text_printf(out, "%s    {\n%s    }\n", text_string(map_value(at)), map_key(at));
    }
    text_append(out, "    default:\n        return 0;\n    }\n}\n\n");
    clear_cases(cases);
    return ok;
}

static bool add_constraint_case(const ranking *ranking, size_t choice, choice_switch *cases, header_body *body,
                                bool *possible, error *err) {
    text statements = {0};
    bool ok = append_conditions(ranking->family, &ranking->choices[choice], &statements, possible, err);
    if (ok && *possible) {
        body->needs_arithmetic |= statements.length > 0;
        text_append(&statements, "        return 1;\n");
        ok = add_case(cases, &statements, choice, err);
    }
    text_free(&statements);
    return ok;
}

static bool add_launch_case(const ranking *ranking, size_t choice, choice_switch *cases, header_body *body,
                            error *err) {
    text statements = {0};
    bool ok = launch_check_code_append(ranking->family, &ranking->choices[choice], &statements, &cases->left_out, err);
    body->checks_launches |= statements.length > 0;
    text_append(&statements, "        return 1;\n");
    ok = ok && add_case(cases, &statements, choice, err);
    text_free(&statements);
    return ok;
}

/* The check of any configuration, or false if that would check less than the cases do. */
static bool append_general_check(const family *family, const choice_switch *cases, bool of_launches, text *out) {
    text_printf(out, "        const tuner_%s_config *config = &tuner_%s_configs()[choice];\n        (void)config;\n",
                family->name, family->name);
    bool possible = true;
    map left_out = {0};
    error untranslatable;
    bool ok = of_launches ? launch_check_code_append(family, NULL, out, &left_out, &untranslatable)
                          : append_conditions(family, NULL, out, &possible, &untranslatable);
    for (map_entry *at = left_out.entries; at; at = map_next(at)) {
        ok &= map_has(&cases->left_out, map_key(at), sizeof(void *));
    }
    map_free(&left_out);
    text_append(out, "        return 1;\n");
    return ok && possible;
}

static bool merge_cases(const ranking *ranking, const bool *possible, bool of_launches, choice_switch *cases,
                        error *err) {
    text statements = {0};
    bool ok = true;
    if (map_count(&cases->labels) > MAX_SPECIAL_CASES &&
        append_general_check(ranking->family, cases, of_launches, &statements)) {
        clear_cases(cases);
        for (size_t i = 0; ok && i < ranking->choice_count; i++) {
            ok = !possible[i] || add_case(cases, &statements, i, err);
        }
    }
    text_free(&statements);
    return ok;
}

static bool append_default_case(const ranking *ranking, size_t position, header_body *body, error *err) {
    const family *family = ranking->family;
    const default_case *given = &family->defaults[position];
    arena arena = {0};
    translation left = {.holds = true};
    bool ok = !given->condition ||
              translate_constraint(family, &given->config, given->condition, NULL, &arena, &left, err) ||
              error_prefix(err, "the default of %s cannot go into a header", family->name);
    if (ok && (left.code || left.holds)) {
        text_printf(&body->code, "    if (first <= %zu && ", position);
        if (left.code) {
            body->needs_arithmetic = true;
            text_printf(&body->code, "tuner_holds(%s) &&\n        ", left.code);
        }
        text_printf(&body->code, "tuner_%s_allows(context, gpu, shape, %zu)) {\n        return %zu;\n    }\n",
                    family->name, (size_t)ranking_default_choice(ranking, position), position);
    }
    arena_free(&arena);
    return ok;
}

static bool append_default_finder(const ranking *ranking, header_body *body, error *err) {
    const family *family = ranking->family;
    text_append(&body->code, "static inline size_t ");
    TRY(body_append_name(body, family, "find_default", err));
    text_append(&body->code, "(const void *context, const tuner_gpu *gpu, const int64_t *shape, size_t first) {\n"
                             "    (void)first;\n"
                             "    (void)context;\n"
                             "    (void)gpu;\n"
                             "    (void)shape;\n");
    for (size_t i = 0; i + 1 < family->default_count; i++) {
        TRY(append_default_case(ranking, i, body, err));
    }
    text_printf(&body->code, "    return %zu;\n}\n\n", family->default_count - 1);
    return true;
}

bool check_code_append(const ranking *ranking, header_body *body, bool *possible, error *err) {
    choice_switch constraints = {0};
    choice_switch launches = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < ranking->choice_count; i++) {
        ok = (!ranking_keeps(ranking, (int64_t)i) ||
              add_constraint_case(ranking, i, &constraints, body, &possible[i], err)) &&
             (!possible[i] || add_launch_case(ranking, i, &launches, body, err));
    }
    ok = ok && merge_cases(ranking, possible, false, &constraints, err) &&
         merge_cases(ranking, possible, true, &launches, err);
    ok &= append_function(ranking->family, "allows", &constraints, body, err);
    ok &= append_function(ranking->family, "launches", &launches, body, err);
    return ok && append_default_finder(ranking, body, err);
}
