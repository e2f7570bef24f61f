#include "kernels/manifest/reader.h"
#include "kernels/expr/value_json.h"

#include <string.h>

enum {
    MAX_MISTAKES = 100
};

/* What is beyond a limit may have been left half read, and more of it would only cost more. */
bool reader_recover(const reader *reader, bool ok) {
    error_code code = ok ? ERROR_NONE : reader->err->code;
    return ok || (reader->mistakes && reader->mistakes->count + 1 < MAX_MISTAKES && code != ERROR_SYSTEM &&
                  code != ERROR_LIMIT && array_push(reader->mistakes, *reader->err, reader->err));
}

size_t reader_mistake_count(const reader *reader) {
    return reader->mistakes ? reader->mistakes->count : 0;
}

const json_t *reader_place(const reader *reader, const json_t *object, const char *key) {
    const json_t *member = json_object_get(object, key);
    return member && document_line(reader->document, member) > 0 ? member : object;
}

static bool is_listed(const char *key, const char *keys, suggestion *guess) {
    for (const char *at = keys; *at; at += strspn(at, " ")) {
        char known[32];
        size_t length = strcspn(at, " ");
        string_copy(known, length + 1, at);
        if (string_equal(known, key)) {
            return true;
        }
        suggestion_offer(guess, known);
        at += length;
    }
    return false;
}

bool reader_object(const reader *reader, const json_t *node, const char *what, const char *keys) {
    if (!json_is_object(node)) {
        return reader_fail(reader, node, "%s must be an object", what);
    }

    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)node, key, member) {
        suggestion guess = {.wrong = key};
        if (!is_listed(key, keys, &guess)) {
            return reader_fail(reader, reader_place(reader, node, key), "%s has no key \"%s\"%s%s", what, key,
                               guess.hint[0] ? guess.hint : "; its keys are: ", guess.hint[0] ? "" : keys);
        }
    }
    return true;
}

bool reader_require(const reader *reader, const json_t *object, const char *what, const char *key) {
    return json_object_get(object, key) || reader_fail(reader, object, "%s needs \"%s\"", what, key);
}

bool reader_member(const reader *reader, const json_t *object, const char *key, json_type type, json_t **result) {
    static const char *const wanted[] = {
        [JSON_OBJECT] = "an object", [JSON_ARRAY] = "a list", [JSON_STRING] = "a string"};

    json_t *member = json_object_get(object, key);
    if (member && json_typeof(member) != type) {
        return reader_fail(reader, reader_place(reader, object, key), "\"%s\" must be %s", key, wanted[type]);
    }
    *result = member ? member : *result;
    return true;
}

bool reader_string(const reader *reader, const json_t *object, const char *key, const char **result) {
    json_t *member = NULL;
    return reader_member(reader, object, key, JSON_STRING, &member) &&
           (!member || (*result = arena_string(reader->arena, json_string_value(member), reader->err)));
}

bool reader_flag(const reader *reader, const json_t *object, const char *key, bool *result) {
    const json_t *member = json_object_get(object, key);
    if (member && !json_is_boolean(member)) {
        return reader_fail(reader, reader_place(reader, object, key), "\"%s\" must be true or false", key);
    }
    *result = member ? json_is_true(member) : *result;
    return true;
}

bool reader_strings(const reader *reader, const json_t *object, const char *key, const char ***items, size_t *count) {
    json_t *list = NULL;
    if (!reader_member(reader, object, key, JSON_ARRAY, &list) || !list) {
        return !json_object_get(object, key);
    }

    const char **strings = arena_new(reader->arena, const char *, json_array_size(list), reader->err);
    bool ok = strings != NULL;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const char *string = json_string_value(json_array_get(list, i));
        ok = string ? (strings[i] = arena_string(reader->arena, string, reader->err)) != NULL
                    : reader_fail(reader, list, "\"%s\" must be a list of strings", key);
    }
    if (ok) {
        *items = strings;
        *count = json_array_size(list);
    }
    return ok;
}

const expr *reader_parse(const reader *reader, const json_t *node, const char *what, const scope *names) {
    value constant;
    if (!value_from_json(node, &constant)) {
        reader_fail(reader, node, "%s must be a number, or a string that holds an expression", what);
        return NULL;
    }
    if (constant.kind != VALUE_STRING) {
        return expr_constant(constant, reader->arena, reader->err);
    }

    if (string_equal(constant.string, MANIFEST_BLANK) && !scope_find(names, MANIFEST_BLANK, strlen(MANIFEST_BLANK))) {
        reader_fail(reader, node, "\"%s\" is still " MANIFEST_BLANK "; only you can fill it in", what);
        return NULL;
    }

    const expr *parsed = expr_parse(constant.string, names, reader->arena, reader->err);
    if (!parsed) {
        error_prefix(reader->err, "%s \"%.120s\"", what, constant.string);
        reader_locate(reader, node);
    }
    return parsed;
}

bool reader_integer(const reader *reader, const json_t *object, const char *key, int64_t *result) {
    const expr *parsed = NULL;
    if (!reader_expr(reader, object, key, NULL, &parsed)) {
        return false;
    }
    bindings none = {0};
    if (parsed && !expr_integer(parsed, &none, result, reader->err)) {
        error_prefix(reader->err, "%s", key);
        return reader_locate(reader, reader_place(reader, object, key));
    }
    return true;
}

bool reader_expr(const reader *reader, const json_t *object, const char *key, const scope *names, const expr **result) {
    const json_t *member = json_object_get(object, key);
    if (json_is_null(member)) {
        return reader_fail(reader, object, "\"%s\" cannot be null", key);
    }
    return !member || ((*result = reader_parse(reader, member, key, names)) &&
                       reader_forbid_scalars(reader, member, key, *result));
}

bool reader_exprs(const reader *reader, const json_t *object, const char *key, const scope *names, expr_list *result) {
    const json_t *member = json_object_get(object, key);
    if (!member) {
        return true;
    }

    result->count = json_is_array(member) ? json_array_size(member) : 1;
    result->items = arena_new(reader->arena, const expr *, result->count, reader->err);
    if (!result->items || !json_is_array(member)) {
        return result->items && reader_expr(reader, object, key, names, &result->items[0]);
    }

    bool ok = true;
    for (size_t i = 0; ok && i < result->count; i++) {
        const json_t *item = json_array_get(member, i);
        ok = (result->items[i] = reader_parse(reader, item, key, names)) &&
             reader_forbid_scalars(reader, item, key, result->items[i]);
    }
    return ok;
}

bool reader_forbid_scalars(const reader *reader, const json_t *node, const char *what, const expr *expr) {
    return !expr || !(expr_uses(expr) & slot_range(SLOT_FIRST_SCALAR, FAMILY_MAX_SCALARS)) ||
           reader_fail(reader, node, "%s depends on a scalar, which only a kernel's arguments may", what);
}

bool reader_forbid_parameters(const reader *reader, const json_t *node, const char *what, const expr *expr) {
    return !expr || !(expr_uses(expr) & slot_range(SLOT_FIRST_PARAMETER, FAMILY_MAX_PARAMETERS)) ||
           reader_fail(reader, node, "%s depends on a parameter, but must be the same for every variant", what);
}

const char *reader_new_name(const reader *reader, const json_t *node, const char *name, const scope *names) {
    static const char *const keywords[] = {"and", "else", "False", "false", "for", "if",
                                           "in",  "not",  "or",    "True",  "true"};

    if (!string_is_identifier(name) || strlen(name) > FAMILY_MAX_NAME) {
        reader_fail(reader, node,
                    "\"%s\" is not a name: use up to %d letters, digits and underscores, and no digit first", name,
                    FAMILY_MAX_NAME);
        return NULL;
    }
    if (names && (scope_find(names, name, strlen(name)) || string_index(name, keywords, COUNT_OF(keywords)) >= 0)) {
        reader_fail(reader, node, "the name \"%s\" is already taken", name);
        return NULL;
    }
    return arena_string(reader->arena, name, reader->err);
}

bool is_scoped_name(const char *name) {
    const char *end = name;
    while (string_word_length(end) > 0) {
        end += string_word_length(end);
        end += string_starts_with(end, "::") && string_word_length(end + 2) > 0 ? 2 : 0;
    }
    return end > name && *end == '\0';
}

bool reader_definitions(const reader *reader, const json_t *object, const char *key, const scope **names) {
    json_t *definitions = NULL;
    if (!reader_member(reader, object, key, JSON_OBJECT, &definitions)) {
        return false;
    }

    const char *given = NULL;
    json_t *node = NULL;
    json_object_foreach(definitions, given, node) {
        const char *name = reader_new_name(reader, reader_place(reader, definitions, given), given, *names);
        const expr *meaning = name ? reader_parse(reader, node, name, *names) : NULL;
        if (name && !meaning && reader_recover(reader, false)) {
            meaning =
                expr_constant(value_int(1), reader->arena, reader->err); /* So that its uses are not blamed too. */
        }
        if (!meaning) {
            return false;
        }
        if (!scope_add_definition(names, name, meaning, reader->arena, reader->err)) {
            return reader_locate(reader, reader_place(reader, definitions, given));
        }
    }
    return true;
}

int reader_find_buffer(const reader *reader, const json_t *node, const char *name) {
    int found = family_find_buffer(reader->family, name);
    if (found < 0) {
        suggestion guess = {.wrong = name};
        for (size_t i = 0; i < reader->family->buffer_count; i++) {
            suggestion_offer(&guess, reader->family->buffers[i].name);
        }
        reader_fail(reader, node, "there is no buffer \"%s\"%s", name, guess.hint);
    }
    return found;
}
