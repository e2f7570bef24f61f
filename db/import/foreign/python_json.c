#include "db/import/foreign/python_json.h"

#include <string.h>

#include "base/chars.h"
#include "base/document.h"

enum {
    CACHE_DEPTH = 2 /* Of the records: in "cache", in the file's object. */
};

size_t python_json_make_standard(const char *content, text *out) {
    size_t whole_length = 0;
    int depth = 0;
    for (const char *at = content; *at;) {
        size_t sign = *at == '-';
        size_t length = *at == '"' ? document_string_length(at) : strcspn(at + 1, "\"{}NI-") + 1;
        if (string_starts_with(at + sign, "NaN") || string_starts_with(at + sign, "Infinity")) {
            length = sign + string_word_length(at + sign);
            text_append(out, "null");
        } else if (*at == '{' || *at == '}') {
            length = 1;
            depth += *at == '{' ? 1 : -1;
            text_append_bytes(out, at, length);
            whole_length = depth == CACHE_DEPTH ? out->length : whole_length;
        } else {
            text_append_bytes(out, at, length);
        }
        at += length;
    }
    return whole_length;
}

/* A file may end within a word, a number or a character, where Jansson stops a few bytes early. */
static bool stopped_at_end(const json_error_t *why, const text *content) {
    enum {
        LONGEST_WORD = sizeof "-Infinity"
    };
    return (size_t)why->position + LONGEST_WORD >= content->length;
}

static json_t *close_cache(const text *content, size_t whole_length) {
    text closed = {0};
    text_append_bytes(&closed, content->data, whole_length);
    text_append(&closed, "}}");
    json_t *root = json_loadb(text_string(&closed), closed.length, 0, NULL);
    text_free(&closed);
    if (!json_is_object(json_object_get(root, "cache"))) {
        json_decref(root);
        return NULL;
    }
    return root;
}

json_t *python_json_parse(const char *name, const char *content, bool *was_cut, error *err) {
    text standard = {0};
    size_t whole_length = python_json_make_standard(content, &standard);
    json_error_t why;
    json_t *root = json_loadb(text_string(&standard), standard.length, 0, &why);
    *was_cut =
        !root && whole_length > 0 && stopped_at_end(&why, &standard) && (root = close_cache(&standard, whole_length));

    if (!root && text_check(&standard, err)) {
        document *lenient = document_parse(name, text_string(&standard), standard.length, err);
        root = lenient ? json_incref(document_root(lenient)) : NULL;
        document_free(lenient);
    }
    text_free(&standard);
    return root;
}
