/* A 128-bit hash of content, for cache keys and fingerprints. It tells versions apart; it is no defence. */
#ifndef BASE_DIGEST_H
#define BASE_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

typedef struct {
    char hex[33]; /* Empty for "none". */
} digest;

digest digest_of(const void *bytes, size_t size);

/* The same, of the rest of a stream. On failure, errno says why. */
bool digest_of_stream(FILE *in, digest *result);

bool digest_equal(const digest *a, const digest *b);

/* False unless `hex` is 32 lower-case hexadecimal digits. */
bool digest_parse(const char *hex, digest *result);

#endif
