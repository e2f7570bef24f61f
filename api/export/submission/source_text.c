#include "api/export/submission/source_text.h"

#include <string.h>
#include <strings.h>

#include "kernels/source/tokens.h"

static const char *find_word(const char *start, const char *end) {
    for (const char *at = start; at + strlen(REFUSED_WORD) <= end; at++) {
        if (strncasecmp(at, REFUSED_WORD, strlen(REFUSED_WORD)) == 0) {
            return at;
        }
    }
    return NULL;
}

/* Lines keep their numbers, for the compiler's messages. */
static void blank(char *copy, const char *content, const char *start, const char *end, bool keeps_lines) {
    for (const char *at = start; at < end; at++) {
        copy[at - content] = *at == '\n' && keeps_lines ? '\n' : ' ';
    }
}

/* Between tokens there are only blanks and comments. In a directive, a line break there would end it. */
static void blank_comments(char *copy, const char *content, const char *start, cpp_token token) {
    for (;; start = cpp_end(token), token = cpp_next(token)) {
        if (find_word(start, token.start)) {
            blank(copy, content, start, token.start, !token.in_directive);
        }
        if (token.kind == CPP_DIRECTIVE) {
            blank_comments(copy, content, token.start + 1, cpp_enter(token));
        }
        if (token.kind == CPP_END) {
            return;
        }
    }
}

bool source_text_clean(header file, arena *memory, const char **result, error *err) {
    char *copy = arena_string(memory, file.content, err);
    TRY(copy);
    blank_comments(copy, file.content, file.content, cpp_first(file.content));
    *result = copy;

    const char *left = strcasestr(copy, REFUSED_WORD);
    return !left || error_set(err, ERROR_INVALID,
                              "%s:%d: GPU MODE refuses a file with the word \"" REFUSED_WORD "\"; take that code out, "
                              "or if no step calls it, set \"only_device_code\" in the manifest",
                              file.name, line_of(copy, left));
}

bool source_text_is_allowed(const source *source) {
    arena scratch = {0};
    const char *cleaned = NULL;
    error ignored;
    bool is_allowed = true;
    for (size_t i = 0; is_allowed && i <= source->header_count; i++) {
        is_allowed = source_text_clean(source_file(source, i), &scratch, &cleaned, &ignored);
    }
    arena_free(&scratch);
    return is_allowed;
}

void source_text_append_literal(const char *content, text *out) {
    text_append(out, "b\"\"\"");
    for (const unsigned char *at = (const unsigned char *)content; *at; at++) {
        if (*at == '\\' || (*at == '"' && (at[1] == '"' || at[1] == '\0'))) {
            text_printf(out, "\\%c", *at);
        } else if (*at == '\n' || (*at >= ' ' && *at <= '~')) {
            text_append_bytes(out, at, 1);
        } else {
            text_printf(out, "\\x%02x", *at);
        }
    }
    text_append(out, "\"\"\"");
}
