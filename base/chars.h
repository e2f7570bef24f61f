/* Small operations on C strings. None depends on the locale. */
#ifndef BASE_CHARS_H
#define BASE_CHARS_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

bool string_equal(const char *a, const char *b);
bool string_starts_with(const char *string, const char *prefix);
bool string_is_identifier(const char *string);
bool string_is_digits(const char *string); /* One or more, and nothing else. */

/* The length of the run of ASCII letters, digits and underscores that starts `string`. */
size_t string_word_length(const char *string);

/* Passes over the byte order mark with which Windows programs open UTF-8, if there is one. */
const char *string_after_bom(const char *string);

/* Copies what fits, cutting between UTF-8 characters, and says whether all of it did. */
bool string_copy(char *destination, size_t capacity, const char *source);

/* The position of `string` among `names`, or -1. */
int string_index(const char *string, const char *const *names, size_t count);

/* strtod, and the shortest text that it reads back as the same number, always with a point or an exponent. */
double string_to_double(const char *string, const char **end);
typedef struct {
    char text[32];
} double_text;
double_text string_from_double(double number);

/* Finds what a misspelt name was meant to be. Start from {.wrong = name}, and offer every candidate. */
typedef struct {
    const char *wrong;
    size_t distance;
    char hint[96]; /* `; did you mean "BLOCK"?`, or empty while nothing is close. */
} suggestion;
void suggestion_offer(suggestion *suggestion, const char *candidate);
suggestion suggestion_among(const char *wrong, const char *const *names, size_t count);

#endif
