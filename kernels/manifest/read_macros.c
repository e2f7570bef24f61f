/* The key `macros`, of a manifest or of a step: which constants of the sources take which values. */
#include <stdlib.h>
#include <string.h>

#include "kernels/manifest/read_launch.h"
#include "kernels/source/constants.h"

/* Replaces an inherited one of the same name. There must be room. */
static void put_macro(macro_list *list, macro added) {
    size_t position = 0;
    while (position < list->count && !string_equal(list->items[position].name, added.name)) {
        position++;
    }
    list->items[position] = added;
    list->count += position == list->count;
}

static bool make_room(const reader *reader, size_t more, macro_list *list) {
    macro *items = arena_new(reader->arena, macro, list->count + more, reader->err);
    TRY(items);
    for (size_t i = 0; i < list->count; i++) {
        items[i] = list->items[i];
    }
    list->items = items;
    return true;
}

/* With no `formula`, "f::NB" takes the value of the family's NB. */
static bool add_macro(const reader *reader, const json_t *place, const char *name, const json_t *formula,
                      const scope *names, macro_list *list) {
    if (!is_scoped_name(name)) {
        return reader_fail(reader, place, "\"%s\" is not the name of a constant, such as NB or factor::NB", name);
    }
    const char *word = strchr(name, ':') ? strrchr(name, ':') + 1 : name;
    const expr *meaning = formula ? reader_parse(reader, formula, name, names) : scope_find(names, word, strlen(word));
    if (!meaning && !formula) {
        suggestion guess = {.wrong = word};
        for (const scope *known = names; known; known = known->outer) {
            suggestion_offer(&guess, known->name);
        }
        return reader_fail(reader, place, "the macro \"%s\" is no parameter, dimension or definition%s", word,
                           guess.hint);
    }

    const char *kept = meaning ? arena_string(reader->arena, name, reader->err) : NULL;
    TRY(kept && reader_forbid_scalars(reader, place, "a macro", meaning));
    put_macro(list, (macro){kept, meaning});
    return true;
}

bool read_macros(const reader *reader, const json_t *object, const scope *names, macro_list *list) {
    const family *family = reader->family;
    const json_t *place = reader_place(reader, object, "macros");
    json_t *node = json_object_get(object, "macros");
    if (!node || json_is_false(node)) {
        return true;
    }

    const char **listed = NULL;
    size_t count = json_is_true(node) ? family->parameter_count : json_object_size(node);
    TRY(json_is_true(node) || json_is_object(node) || reader_strings(reader, object, "macros", &listed, &count));
    if (list->count + count > STEP_MAX_MACROS) {
        return reader_fail(reader, place, "there are at most %d macros", STEP_MAX_MACROS);
    }
    TRY(make_room(reader, count, list));

    const char *name = NULL;
    json_t *formula = NULL;
    json_object_foreach(node, name, formula) {
        TRY(add_macro(reader, place, name, formula, names, list));
    }
    for (size_t i = 0; !json_is_object(node) && i < count; i++) {
        TRY(add_macro(reader, place, listed ? listed[i] : family->parameters[i].name, NULL, names, list));
    }
    return true;
}

bool add_named_macro(const reader *reader, const char *name, const char *meaning, macro_list *list) {
    const expr *constant = expr_constant(value_string(meaning), reader->arena, reader->err);
    TRY(constant && make_room(reader, 1, list));
    put_macro(list, (macro){name, constant});
    return true;
}

enum {
    BOUND_DEFINED = 1,
    BOUND_USED = 2,
    BOUND_KNOWN = 4
};

/* Steps mostly share their source and their macros, and each look means reading the source. */
bool bind_macro(reader *reader, const source *source, const char *name, macro_effect *result) {
    *result = (macro_effect){.is_defined = true, .is_used = true};
    if (!source->content) {
        return true; /* A revision has no text to look at. */
    }

    const void *key[] = {source, name};
    uintptr_t bits = (uintptr_t)map_get(&reader->bound_macros, key, sizeof key);
    if (bits == 0) {
        option_list options = {reader->family->options, reader->family->option_count, 0};
        constant_binding binding;
        bool ok = constant_bind(source, name, options, &binding, reader->err);
        free(binding.sites.items);
        bits = BOUND_KNOWN | (binding.sites.count > 0 ? BOUND_DEFINED : 0) | (binding.is_used ? BOUND_USED : 0);
        TRY(ok && map_put(&reader->bound_macros, key, sizeof key, (void *)bits, reader->err));
    }
    *result = (macro_effect){bits & BOUND_DEFINED, bits & BOUND_USED};
    return true;
}

static bool fail_undefined(const reader *reader, const json_t *node, const char *name) {
    const char *word = strrchr(name, ':') + 1;
    return reader_fail(reader, node, "no constant %s is defined inside %.*s, as \"macros\" says", word,
                       (int)(word - name) - 2, name);
}

bool check_step_macros(reader *reader, const json_t *node, const step_launch *launch) {
    for (size_t i = 0; i < launch->macro_count; i++) {
        const macro *given = &launch->macros[i];
        macro_effect effect;
        TRY(bind_macro(reader, launch->source, given->name, &effect) || reader_locate(reader, node));
        TRY(effect.is_defined || !strchr(given->name, ':') || fail_undefined(reader, node, given->name));
    }
    return true;
}

bool check_family_macros(reader *reader) {
    const family *family = reader->family;
    const json_t *node = reader_place(reader, reader->root, "macros");
    for (size_t i = 0; family->sources && i < family->macro_count; i++) {
        const char *name = family->macros[i].name;
        bool is_defined = false;
        for (const source *source = family->sources; source; source = source->next) {
            macro_effect effect;
            TRY(bind_macro(reader, source, name, &effect) || reader_locate(reader, node));
            is_defined |= effect.is_defined;
        }
        TRY(is_defined || !strchr(name, ':') || fail_undefined(reader, node, name));
    }
    return true;
}
