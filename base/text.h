/* A growing string. Start from {0}. Running out of memory is remembered, so check once, after the last append. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include <stdio.h>

#include "base/error.h"

typedef struct {
    char *data; /* Ends in a NUL that `length` does not count; NULL until something is appended. */
    size_t length;
    size_t capacity;
    bool failed;
} text;

void text_append(text *text, const char *string);
void text_append_bytes(text *text, const void *bytes, size_t size);
void text_printf(text *text, const char *format, ...) PRINTF_LIKE(2);

/* Never NULL. */
const char *text_string(const text *text);
bool text_check(const text *text, error *err);

/* `name` says in a message what `out` is. */
bool text_write(const text *text, FILE *out, const char *name, error *err);

/* Shortens the text, keeping its memory. */
void text_truncate(text *text, size_t length);
void text_free(text *text);

#endif
