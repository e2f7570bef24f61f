#include "kernels/source/tokens.h"

#include <string.h>

#include "base/chars.h"

enum {
    MAX_RAW_DELIMITER = 16
};

/* The length of a backslash and the end of its line, or 0. */
static size_t continuation_length(const char *at) {
    return string_starts_with(at, "\\\n") ? 2 : string_starts_with(at, "\\\r\n") ? 3 : 0;
}

static bool opens_comment(const char *at) {
    return at[0] == '/' && (at[1] == '/' || at[1] == '*');
}

static const char *skip_comment(const char *at) {
    if (at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        return end ? end + 2 : at + strlen(at);
    }
    while (*at && *at != '\n') {
        at += continuation_length(at) > 0 ? continuation_length(at) : 1;
    }
    return at;
}

/* One that is never closed ends with its line. */
static const char *skip_literal(const char *at) {
    const char quote = *at++;
    while (*at && *at != quote && *at != '\n') {
        at += continuation_length(at) > 0 ? continuation_length(at) : at[0] == '\\' && at[1] ? 2 : 1;
    }
    return *at == quote ? at + 1 : at;
}

/* R"delimiter(...)delimiter", from its first quote. */
static const char *skip_raw_literal(const char *quote) {
    size_t length = strcspn(quote + 1, "(\" \n");
    if (length > MAX_RAW_DELIMITER || quote[1 + length] != '(') {
        return skip_literal(quote);
    }
    const char *at = quote + 1 + length;
    while ((at = strchrnul(at + 1, ')'))[0] && (strncmp(at + 1, quote + 1, length) != 0 || at[1 + length] != '"')) {
    }
    return *at ? at + length + 2 : at;
}

/* With its separators, fraction and exponent: 1'000, 0.5f, 1e-6. */
static const char *skip_number(const char *at) {
    at += string_word_length(at);
    while (*at == '.' || (*at == '\'' && string_word_length(at + 1) > 0) ||
           ((*at == '-' || *at == '+') && strchr("eEpP", at[-1]))) {
        at += 1 + string_word_length(at + 1);
    }
    return at;
}

static const char *skip_directive(const char *at) {
    while (*at && *at != '\n') {
        if (opens_comment(at)) {
            at = skip_comment(at);
        } else if (*at == '"' || string_starts_with(at, "'\"'")) {
            at = skip_literal(at);
        } else {
            at += continuation_length(at) > 0 ? continuation_length(at) : 1;
        }
    }
    return at;
}

static const char *skip_blanks(const char *at, const char *limit) {
    while (at < limit) {
        if (opens_comment(at)) {
            at = skip_comment(at);
        } else if (continuation_length(at) > 0) {
            at += continuation_length(at);
        } else if (strchr(" \t\r\n\f\v", *at)) {
            at++;
        } else {
            return at;
        }
    }
    return limit;
}

static size_t symbol_length(const char *at) {
    static const char *const long_symbols[] = {"<<<", "::", "==", "->"};
    for (size_t i = 0; i < COUNT_OF(long_symbols); i++) {
        if (*at == long_symbols[i][0] && string_starts_with(at, long_symbols[i])) {
            return strlen(long_symbols[i]);
        }
    }
    return 1;
}

/* Gives the end of the token that starts here. */
static const char *scan(const char *at, bool in_directive, cpp_token_kind *kind) {
    const char *word_end = at + string_word_length(at);
    if (*at >= '0' && *at <= '9') {
        *kind = CPP_NUMBER;
        return skip_number(at);
    }
    if (word_end > at && word_end[-1] == 'R' && *word_end == '"') {
        *kind = CPP_LITERAL;
        return skip_raw_literal(word_end);
    }
    if (word_end > at) {
        *kind = CPP_WORD;
        return word_end;
    }
    if (*at == '"' || *at == '\'') {
        *kind = CPP_LITERAL;
        return skip_literal(at);
    }
    *kind = *at == '#' && !in_directive ? CPP_DIRECTIVE : CPP_SYMBOL;
    return *kind == CPP_DIRECTIVE ? skip_directive(at) : at + symbol_length(at);
}

cpp_token cpp_next(cpp_token previous) {
    const char *limit = previous.limit;
    cpp_token next = {CPP_END, skip_blanks(cpp_end(previous), limit), 0, limit, previous.in_directive};
    if (next.start < limit) {
        const char *end = scan(next.start, next.in_directive, &next.kind);
        next.length = (size_t)((end < limit ? end : limit) - next.start);
    }
    return next;
}

cpp_token cpp_first(const char *content) {
    return cpp_next((cpp_token){.start = string_after_bom(content), .limit = content + strlen(content)});
}

cpp_token cpp_enter(cpp_token directive) {
    return cpp_next((cpp_token){.start = directive.start + 1, .limit = cpp_end(directive), .in_directive = true});
}

bool cpp_is(cpp_token token, const char *spelling) {
    return token.length > 0 && *token.start == *spelling && strncmp(token.start, spelling, token.length) == 0 &&
           spelling[token.length] == '\0';
}

bool cpp_equal(cpp_token a, cpp_token b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

bool cpp_among(cpp_token token, const char *spellings) {
    for (const char *at = spellings; *at; at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (length == token.length && memcmp(at, token.start, length) == 0) {
            return true;
        }
        at += length;
    }
    return false;
}

/* Between angle brackets, a < or > inside other brackets compares, and a semicolon shows that the first one did. */
cpp_token cpp_closing(cpp_token opening) {
    bool is_angle = cpp_is(opening, "<");
    int depth = 0;
    int angles = 0;
    cpp_token at = opening;
    for (; at.kind != CPP_END; at = cpp_next(at)) {
        depth += cpp_among(at, "( [ {") - cpp_among(at, ") ] }");
        angles += is_angle && depth == 0 ? cpp_is(at, "<") - cpp_is(at, ">") : 0;
        if (depth == 0 && angles == 0) {
            return at;
        }
        if (is_angle && (depth < 0 || cpp_is(at, ";"))) {
            break;
        }
    }
    return (cpp_token){CPP_END, at.limit, 0, at.limit, at.in_directive};
}

int line_of(const char *content, const char *position) {
    int line = 1;
    for (const char *at = content; at < position; at++) {
        line += *at == '\n';
    }
    return line;
}
