#include "kernels/source/adapt.h"

#include <string.h>

#include "base/chars.h"

#define REPLACED_PREFIX "TUNER_REPLACED_"

/* Walks C++ as far as telling declarations apart needs. */
typedef struct {
    const char *start; /* Of the current token; at the NUL when there are no more. */
    size_t length;
} token;

static const char *skip_literal(const char *at) {
    const char quote = *at++;
    while (*at && *at != quote && *at != '\n') {
        at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return *at == quote ? at + 1 : at;
}

static const char *skip_comment(const char *at) {
    if (at[1] == '/') {
        return strchrnul(at, '\n');
    }
    const char *end = strstr(at + 2, "*/");
    return end ? end + 2 : at + strlen(at);
}

static bool opens_comment(const char *at) {
    return at[0] == '/' && (at[1] == '/' || at[1] == '*');
}

static const char *skip_directive(const char *at) {
    while (*at && *at != '\n') {
        at = opens_comment(at) ? skip_comment(at)
             : *at == '"'      ? skip_literal(at)
                               : at + (at[0] == '\\' && at[1] ? 2 : 1);
    }
    return at;
}

/* A word, a number, a literal or one character. Comments and directives are passed over. */
static token next_token(token previous) {
    const char *at = previous.start + previous.length;
    while (*at && (strchr(" \t\n\f#", *at) || opens_comment(at))) {
        at = *at == '#' ? skip_directive(at) : opens_comment(at) ? skip_comment(at) : at + 1;
    }

    size_t length = string_word_length(at);
    while (*at >= '0' && *at <= '9' && at[length] == '\'') {
        length += 1 + string_word_length(at + length + 1);
    }
    if (*at == '"' || *at == '\'') {
        length = (size_t)(skip_literal(at) - at);
    }
    return (token){at, length > 0 ? length : *at != '\0'};
}

static bool token_is(token token, const char *word) {
    return strlen(word) == token.length && memcmp(token.start, word, token.length) == 0;
}

static bool token_among(token token, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (token_is(token, words[i])) {
            return true;
        }
    }
    return false;
}

/* The name that a line defines, or an empty token. */
static token defined_name(const char *line) {
    line += strspn(line, " \t");
    const char *word = *line == '#' ? line + 1 + strspn(line + 1, " \t") : "";
    if (!string_starts_with(word, "define") || string_word_length(word) != strlen("define")) {
        return (token){line, 0};
    }
    const char *name = word + strlen("define") + strspn(word + strlen("define"), " \t");
    return (token){name, string_word_length(name)};
}

static const char *next_line(const char *line) {
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

/* Adds the names that a file defines to a set. */
static bool gather_macros(const char *content, json_t *macros, error *err) {
    for (const char *line = content; *line; line = next_line(line)) {
        token name = defined_name(line);
        if (name.length > 0 && json_object_setn_new(macros, name.start, name.length, json_true()) != 0) {
            return error_out_of_memory(err);
        }
    }
    return true;
}

static bool may_be_macro(const json_t *macros, token word) {
    return (word.length > 1 && strspn(word.start, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") >= word.length) ||
           json_object_getn(macros, word.start, word.length);
}

/* Judged by what comes before its parameters or value. In doubt, it is left for the compiler to judge. */
static bool is_the_hosts(const json_t *macros, token at, token last) {
    static const char *const neutral[] = {"alignas",  "asm",   "class",     "concept",       "constexpr",
                                          "decltype", "enum",  "namespace", "static_assert", "struct",
                                          "typedef",  "union", "using"};
    bool is_const = false;
    int angles = 0;
    int parentheses = 0;
    for (; at.start < last.start && (angles > 0 || !strchr("(=[{;", *at.start)); at = next_token(at)) {
        parentheses += token_is(at, "(") - token_is(at, ")");
        angles += parentheses > 0 ? 0 : token_is(at, "<") - token_is(at, ">");
        is_const |= token_is(at, "const");
        bool is_word = string_word_length(at.start) > 0;
        if (angles == 0 && is_word && !token_is(at, "__host__") &&
            (*at.start == '_' || token_among(at, neutral, COUNT_OF(neutral)) || may_be_macro(macros, at))) {
            return false;
        }
    }
    return token_is(at, "(") || (!is_const && !string_starts_with(at.start, "[["));
}

/* The last token of a declaration: its semicolon, or the brace that ends a function. */
static token end_of_declaration(token at) {
    int depth = 0;
    for (; *at.start; at = next_token(at)) {
        depth += (strchr("({", *at.start) != NULL) - (strchr(")}", *at.start) != NULL);
        if (depth <= 0 && (token_is(at, ";") || token_is(at, "}"))) {
            break;
        }
    }
    return at;
}

/* The brace of `namespace a::b {` or `extern "C" {`; else `at` itself. */
static token skip_scope_opening(token at) {
    token brace = next_token(token_is(at, "extern") ? next_token(at) : at);
    if (token_is(at, "namespace") || (token_is(at, "inline") && token_is(brace, "namespace"))) {
        while (*brace.start && !strchr("{;", *brace.start)) {
            brace = next_token(brace);
        }
    } else if (!token_is(at, "extern")) {
        return at;
    }
    return token_is(brace, "{") ? brace : at;
}

/* Comments and directives stay, so that every #if keeps its #endif. */
static void blank_tokens(const char *original, token first, token last, char *copy) {
    for (token at = first; at.start <= last.start; at = next_token(at)) {
        for (size_t i = 0; i < at.length; i++) {
            copy[(size_t)(at.start - original) + i] = at.start[i] == '\n' ? '\n' : ' ';
        }
    }
}

static void blank_host_code(const json_t *macros, const char *original, char *copy) {
    bool after_brace = false; /* In `struct point {...} origin;`, the name is no declaration of its own. */
    for (token at = next_token((token){original, 0}); *at.start; at = next_token(at)) {
        token opening = skip_scope_opening(at);
        if (opening.start != at.start || token_is(at, "}") || token_is(at, ";")) {
            at = opening;
            continue;
        }

        token last = end_of_declaration(at);
        bool is_trailer = after_brace && strchr(";,", *next_token(at).start);
        if (*last.start && !is_trailer && is_the_hosts(macros, at, last)) {
            blank_tokens(original, at, last, copy);
        }
        after_brace = token_is(last, "}");
        at = last;
    }
}

static bool has_host_code(const char *content) {
    for (token at = next_token((token){content, 0}); *at.start; at = next_token(at)) {
        if (string_starts_with(at.start, "<<<") || (token_is(at, "main") && token_is(next_token(at), "("))) {
            return true;
        }
    }
    return false;
}

static void rename_tuned_macros(const family *family, const char *content, text *out) {
    for (const char *line = content; *line; line = next_line(line)) {
        token name = defined_name(line);
        text_append_bytes(out, line, (size_t)(name.start - line));
        for (size_t i = 0; name.length > 0 && i < family->macro_count; i++) {
            text_append(out, token_is(name, family->macros[i].name) ? REPLACED_PREFIX : "");
        }
        text_append_bytes(out, name.start, (size_t)(next_line(line) - name.start));
    }
}

bool adapt_files(family *family, header *files, size_t count, error *err) {
    bool is_program = false;
    for (size_t i = 0; i < count; i++) {
        is_program = is_program || has_host_code(files[i].content);
    }
    for (size_t i = 0; i < family->option_count; i++) {
        is_program = is_program && !strstr(family->options[i], "default-"); /* -default-device gives it a meaning. */
    }

    json_t *macros = json_object();
    bool ok = true;
    for (size_t i = 0; ok && is_program && i < count; i++) {
        ok = gather_macros(files[i].content, macros, err);
    }
    for (size_t i = 0; ok && i < count && (is_program || family->macro_count > 0); i++) {
        text renamed = {0};
        rename_tuned_macros(family, files[i].content, &renamed);
        char *adapted = text_check(&renamed, err) ? arena_string(&family->arena, text_string(&renamed), err) : NULL;
        ok = adapted != NULL;
        if (ok && is_program) {
            blank_host_code(macros, text_string(&renamed), adapted);
        }
        files[i].content = ok ? adapted : files[i].content;
        text_free(&renamed);
    }
    json_decref(macros);
    return ok;
}
