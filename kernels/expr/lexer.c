#include "kernels/expr/lexer.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "kernels/expr/expr.h"

static bool is_digit(char character) {
    return character >= '0' && character <= '9';
}

static bool is_word_character(char character) {
    return is_digit(character) || character == '_' || ((character | ' ') >= 'a' && (character | ' ') <= 'z');
}

static size_t number_length(const char *start, bool hexadecimal) {
    size_t length = 0;
    for (;;) {
        length += string_word_length(start + length);
        bool after_exponent = !hexadecimal && length > 0 && strchr("eE", start[length - 1]);
        if (start[length] != '.' && !(after_exponent && (start[length] == '+' || start[length] == '-'))) {
            return length;
        }
        length++;
    }
}

static bool read_number(token *token, error *err) {
    bool hexadecimal = token->start[0] == '0' && (token->start[1] == 'x' || token->start[1] == 'X');
    token->length = (int)number_length(token->start, hexadecimal);

    char digits[80] = "";
    for (size_t i = 0, kept = 0; i < (size_t)token->length && token->length < (int)sizeof digits; i++) {
        if (token->start[i] != '_') {
            digits[kept++] = token->start[i];
        }
    }

    const char *end = NULL;
    bool in_range = true;
    if (!hexadecimal && strpbrk(digits, ".eE")) {
        token->literal = value_float(string_to_double(digits, &end));
        in_range = isfinite(token->literal.real);
    } else {
        char *stop = NULL;
        errno = 0;
        token->literal = value_int(strtoll(digits, &stop, hexadecimal ? 16 : 10));
        in_range = errno == 0;
        end = stop;
    }

    if (*end || end == digits) {
        return error_set(err, ERROR_INVALID, "\"%.*s\" is not a number", token->length, token->start);
    }
    return in_range || error_set(err, ERROR_INVALID, "%.*s does not fit in 64 bits", token->length, token->start);
}

static bool read_string(token *token, arena *arena, error *err) {
    const char *end = strchr(token->start + 1, token->start[0]);
    if (!end) {
        return error_set(err, ERROR_INVALID, "a string lacks its closing quote");
    }
    if (end - token->start - 1 > EXPR_MAX_STRING) {
        return error_set(err, ERROR_LIMIT, "a string has more than %d bytes", EXPR_MAX_STRING);
    }
    token->length = (int)(end - token->start + 1);
    token->literal = value_string(arena_copy(arena, token->start + 1, (size_t)token->length - 2, err));
    return token->literal.string != NULL;
}

static bool read_symbol(token *token, error *err) {
    /* What C programmers and word processors write, and what Python has for it. */
    static const char *const replacements[][2] = {
        {"&&", "and"},   {"||", "or"},    {"?", "a if c else b"}, {"\u2013", "-"}, {"\u2212", "-"},
        {"\u2018", "'"}, {"\u2019", "'"}, {"\u201C", "'"},        {"\u201D", "'"},
    };
    static const char *const pairs[] = {"**", "//", "<<", ">>", "<=", ">=", "==", "!="};

    for (size_t i = 0; i < COUNT_OF(replacements); i++) {
        if (string_starts_with(token->start, replacements[i][0])) {
            return error_set(err, ERROR_INVALID, "expressions are Python: write \"%s\" for \"%s\"", replacements[i][1],
                             replacements[i][0]);
        }
    }

    token->length = 1;
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        token->length = string_starts_with(token->start, pairs[i]) ? 2 : token->length;
    }
    while ((token->start[token->length] & 0xC0) == 0x80) {
        token->length++;
    }
    return true;
}

/* No-break spaces too, which come with text from a web page and cannot be seen in a message. */
static const char *skip_spaces(const char *at) {
    static const char no_break[] = "\xC2\xA0";
    at += strspn(at, " \t\r\n");
    while (string_starts_with(at, no_break)) {
        at += strlen(no_break);
        at += strspn(at, " \t\r\n");
    }
    return at;
}

bool token_read(const char *at, arena *arena, token *result, error *err) {
    at = skip_spaces(at);
    *result = (token){.kind = TOKEN_LITERAL, .start = at};

    if (is_digit(at[0]) || (at[0] == '.' && is_digit(at[1]))) {
        return read_number(result, err);
    }
    if (at[0] == '\'' || at[0] == '"') {
        return read_string(result, arena, err);
    }
    if (at[0] == '\0') {
        result->kind = TOKEN_END;
        return true;
    }

    result->length = (int)string_word_length(at);
    if (result->length == 0) {
        result->kind = TOKEN_SYMBOL;
        return read_symbol(result, err);
    }

    bool truth = token_is(result, "True") || token_is(result, "true");
    if (truth || token_is(result, "False") || token_is(result, "false")) {
        result->literal = value_bool(truth);
    } else {
        result->kind = TOKEN_WORD;
    }
    return true;
}

bool token_is(const token *token, const char *spelling) {
    return strncmp(token->start, spelling, (size_t)token->length) == 0 && spelling[token->length] == '\0';
}

/* It runs once for each bracket, so it makes no tokens. */
const char *token_after_for(const char *at) {
    int brackets = 0;
    for (bool in_word = false; *at && brackets >= 0; at++) {
        if (brackets == 0 && !in_word && string_starts_with(at, "for") && !is_word_character(at[strlen("for")])) {
            return at + strlen("for");
        }
        in_word = is_word_character(*at);
        brackets += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if ((*at == '\'' || *at == '"') && !(at = strchr(at + 1, *at))) {
            return NULL;
        }
    }
    return NULL;
}
