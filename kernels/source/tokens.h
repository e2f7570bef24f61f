/* Splits C++ into tokens, without preprocessing it. Any text is accepted: judging it is the compiler's job. */
#ifndef KERNELS_SOURCE_TOKENS_H
#define KERNELS_SOURCE_TOKENS_H

#include <stdbool.h>
#include <stddef.h>

/* Words whose parentheses are not a function's parameters. */
#define CPP_ATTRIBUTES                                                                                                 \
    "__launch_bounds__ __cluster_dims__ __maxnreg__ __attribute__ __align__ __declspec alignas decltype noexcept "     \
    "requires throw"

typedef enum {
    CPP_END,
    CPP_WORD,
    CPP_NUMBER,
    CPP_LITERAL,   /* A string or a character. */
    CPP_DIRECTIVE, /* From its # to the end of its last line. */
    CPP_SYMBOL     /* "::", "==", "->", "<<<", or one character. */
} cpp_token_kind;

typedef struct {
    cpp_token_kind kind;
    const char *start;
    size_t length;
    const char *limit; /* The end of the text that it is a part of. */
    bool in_directive;
} cpp_token;

/* Blanks and comments are passed over. CPP_END repeats for ever. */
cpp_token cpp_first(const char *content);
cpp_token cpp_next(cpp_token previous);

/* The word after a directive's #. The tokens that follow it end with the directive. */
cpp_token cpp_enter(cpp_token directive);

bool cpp_is(cpp_token token, const char *spelling);
bool cpp_equal(cpp_token a, cpp_token b);

/* `spellings` are separated by spaces. */
bool cpp_among(cpp_token token, const char *spellings);

static inline const char *cpp_end(cpp_token token) {
    return token.start + token.length;
}

/* The bracket that closes one of ( [ { <, or else CPP_END. */
cpp_token cpp_closing(cpp_token opening);

/* Counts from 1. */
int line_of(const char *content, const char *position);

#endif
