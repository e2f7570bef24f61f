#include "kernels/manifest/t1/translation.h"

#include <string.h>
#include <strings.h>

#include "base/json_text.h"

json_t *t1_member(const json_t *object, const char *spellings) {
    for (const char *at = spellings; *at; at += strspn(at, "|")) {
        size_t length = strcspn(at, "|");
        const char *key = NULL;
        json_t *member = NULL;
        json_object_foreach((json_t *)object, key, member) {
            if (strncasecmp(key, at, length) == 0 && key[length] == '\0' && !json_is_null(member)) {
                return member;
            }
        }
        at += length;
    }
    return NULL;
}

const char *t1_string(const json_t *object, const char *spellings) {
    const char *string = json_string_value(t1_member(object, spellings));
    return string ? string : "";
}

bool t1_equals(const json_t *object, const char *spellings, const char *word) {
    return strcasecmp(t1_string(object, spellings), word) == 0;
}

bool t1_check_word(const translation *translation, const json_t *object, const char *key, const char *words) {
    const json_t *member = t1_member(object, key);
    const char *given = t1_string(object, key);
    bool known = !member || (json_is_string(member) && !given[0]);
    for (const char *at = words; !known && *at; at += strspn(at, "|")) {
        size_t length = strcspn(at, "|");
        known = strncasecmp(given, at, length) == 0 && given[length] == '\0';
        at += length;
    }
    return known || t1_fail(translation, member, "the %s must be one of %s, not \"%s\"", key, words, given);
}

bool t1_put(const translation *translation, json_t *container, const char *key, json_t *node, const json_t *origin) {
    if ((key ? json_object_set_new(container, key, node) : json_array_append_new(container, node)) != 0) {
        return error_out_of_memory(translation->err);
    }
    return document_attribute(translation->document, node, origin, translation->err);
}

bool t1_put_text(const translation *translation, json_t *container, const char *key, text *string,
                 const json_t *origin) {
    json_t *node = string->failed ? NULL : json_string(text_string(string));
    text_free(string);
    return t1_put(translation, container, key, node, origin);
}

void t1_append_term(const json_t *node, const char *fallback, text *out) {
    if (!node) {
        text_append(out, fallback);
    } else if (json_is_string(node)) {
        text_printf(out, "(%s)", json_string_value(node));
    } else {
        text_append_json(out, node);
    }
}
