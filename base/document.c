#include "base/document.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/chars.h"

#define JSON_SPACE " \t\r\n"

typedef struct {
    const json_t *node;
    int line;
} position;

struct document {
    char *name;
    json_t *root;
    ARRAY(json_t *) attributed;
    ARRAY(position) positions; /* Sorted by node. */
};

size_t document_string_length(const char *quote) {
    const char *at = quote + 1;
    while (*at && *at != '"' && *at != '\n' && *at != '\r') {
        at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return (size_t)(at - quote) + (*at == '"');
}

static char *blank(char *from, const char *to) {
    for (; from < to; from++) {
        *from = *from == '\n' ? '\n' : ' ';
    }
    return from;
}

void document_make_strict(char *content) {
    for (char *at = content; (at = strchr(at, '\r')); at++) {
        *at = at[1] == '\n' ? ' ' : '\n'; /* Jansson counts only line feeds. */
    }
    blank(content, string_after_bom(content));

    char *last_comma = NULL;
    for (char *at = content; *at;) {
        if (at[0] == '/' && at[1] == '*') {
            const char *comment_end = strstr(at + 2, "*/");
            if (!comment_end) {
                return; /* Jansson stops here too, and gives the line. */
            }
            at = blank(at, comment_end + 2);
        } else if (at[0] == '/' && at[1] == '/') {
            at = blank(at, at + strcspn(at, "\n"));
        } else if (at[0] == '\xC2' && at[1] == '\xA0') { /* A no-break space, as pasted from a web page. */
            at = blank(at, at + 2);
        } else if (strchr(JSON_SPACE, *at)) {
            at++;
        } else {
            if (last_comma && (*at == ']' || *at == '}')) {
                *last_comma = ' ';
            }
            last_comma = *at == ',' ? at : NULL;
            at += *at == '"' ? document_string_length(at) : 1;
        }
    }
}

typedef struct {
    char *at;
    int line;
} cursor;

/* Steps over the next key, scalar or opening bracket of valid JSON, and gives its line. */
static int next_token(cursor *cursor) {
    for (; strchr(JSON_SPACE ",:]}", *cursor->at); cursor->at++) {
        cursor->line += *cursor->at == '\n';
    }

    if (*cursor->at == '"') {
        cursor->at += document_string_length(cursor->at);
    } else if (*cursor->at == '{' || *cursor->at == '[') {
        cursor->at++;
    } else {
        cursor->at += strcspn(cursor->at, JSON_SPACE ",]}");
    }
    return cursor->line;
}

/* Jansson keeps keys in the order of the text, so the tree and the text can be walked side by side. */
static bool record_positions(document *document, json_t *node, cursor *cursor, error *err) {
    position found = {node, next_token(cursor)};
    if (!json_is_boolean(node) && !json_is_null(node) && !array_push(&document->positions, found, err)) {
        return false;
    }

    const char *key = NULL;
    size_t index = 0;
    json_t *child = NULL;
    json_object_foreach(node, key, child) {
        next_token(cursor);
        if (!record_positions(document, child, cursor, err)) {
            return false;
        }
    }
    json_array_foreach(node, index, child) {
        if (!record_positions(document, child, cursor, err)) {
            return false;
        }
    }
    return true;
}

static int compare_positions(const void *a, const void *b) {
    const json_t *left = ((const position *)a)->node;
    const json_t *right = ((const position *)b)->node;
    return (left > right) - (left < right);
}

static bool parse(document *document, char *content, size_t size, error *err) {
    if (strlen(content) != size) {
        return error_set(err, ERROR_INVALID, "%s holds NUL bytes, as UTF-16 or a binary file does; save it as UTF-8",
                         document->name);
    }
    document_make_strict(content);
    if (content[strspn(content, JSON_SPACE)] == '\0') {
        return error_set(err, ERROR_INVALID, "%s is empty", document->name);
    }

    json_error_t problem;
    document->root = json_loads(content, JSON_REJECT_DUPLICATES, &problem);
    if (!document->root) {
        char reason[sizeof problem.text];
        string_copy(reason, sizeof reason, problem.text);
        return json_error_code(&problem) == json_error_stack_overflow
                   ? error_set(err, ERROR_LIMIT, "%s:%d: the JSON is nested more than %d deep", document->name,
                               problem.line, JSON_PARSER_MAX_DEPTH)
                   : error_set(err, ERROR_INVALID, "%s:%d: %s", document->name, problem.line, reason);
    }

    if (!record_positions(document, document->root, &(cursor){content, 1}, err)) {
        return false;
    }
    if (document->positions.items) {
        qsort(document->positions.items, document->positions.count, sizeof(position), compare_positions);
    }
    return true;
}

document *document_parse(const char *name, const char *content, size_t size, error *err) {
    document *result = calloc(1, sizeof *result);
    char *copy = strndup(content, size);
    bool ok = (result && copy && (result->name = strdup(name))) || error_out_of_memory(err);

    ok = ok && parse(result, copy, size, err);
    free(copy);
    if (!ok) {
        document_free(result);
        return NULL;
    }
    return result;
}

void document_free(document *document) {
    if (document) {
        json_decref(document->root);
        for (size_t i = 0; i < document->attributed.count; i++) {
            json_decref(document->attributed.items[i]);
        }
        free(document->attributed.items);
        free(document->positions.items);
        free(document->name);
        free(document);
    }
}

json_t *document_root(const document *document) {
    return document->root;
}

int document_line(const document *document, const json_t *node) {
    const position *found = bsearch(&(position){.node = node}, document->positions.items, document->positions.count,
                                    sizeof(position), compare_positions);
    return found ? found->line : 0;
}

void document_locate(const document *document, const json_t *node, error *err) {
    int line = document_line(document, node);
    if (line > 0) {
        error_prefix(err, "%s:%d", document->name, line);
    } else {
        error_prefix(err, "%s", document->name);
    }
}

bool document_attribute(document *document, json_t *node, const json_t *origin, error *err) {
    position added = {node, document_line(document, origin)};
    if (added.line > 0 && document_line(document, node) == 0 && !json_is_boolean(node) && !json_is_null(node)) {
        if (!array_push(&document->attributed, json_incref(node), err) ||
            !array_push(&document->positions, added, err)) {
            return false;
        }
        position *at = &document->positions.items[document->positions.count - 1];
        for (; at > document->positions.items && compare_positions(at - 1, &added) > 0; at--) {
            at[0] = at[-1];
        }
        *at = added;
    }

    bool ok = true;
    const char *key = NULL;
    size_t index = 0;
    json_t *child = NULL;
    json_object_foreach(node, key, child) {
        ok = ok && document_attribute(document, child, origin, err);
    }
    json_array_foreach(node, index, child) {
        ok = ok && document_attribute(document, child, origin, err);
    }
    return ok;
}
