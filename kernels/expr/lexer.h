/* Cuts an expression into Python's tokens. */
#ifndef KERNELS_EXPR_LEXER_H
#define KERNELS_EXPR_LEXER_H

#include "base/arena.h"
#include "kernels/expr/value.h"

typedef enum {
    TOKEN_END,
    TOKEN_LITERAL,
    TOKEN_WORD,
    TOKEN_SYMBOL
} token_kind;

typedef struct {
    token_kind kind;
    const char *start;
    int length;
    value literal;
} token;

/* The first token at or after `at`. A string literal is copied to the arena. */
bool token_read(const char *at, arena *arena, token *result, error *err);

bool token_is(const token *token, const char *spelling);

/* What follows the first `for` from `at` on that is in no inner bracket; NULL if the bracket closes before. */
const char *token_after_for(const char *at);

#endif
