#include "base/chars.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_SUGGESTED = 63
};

bool string_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool string_starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

size_t string_word_length(const char *string) {
    return strspn(string, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
}

bool string_is_identifier(const char *string) {
    size_t length = string_word_length(string);
    return length > 0 && string[length] == '\0' && !(string[0] >= '0' && string[0] <= '9');
}

bool string_is_digits(const char *string) {
    return string[0] && !string[strspn(string, "0123456789")];
}

const char *string_after_bom(const char *string) {
    static const char mark[] = "\xEF\xBB\xBF";
    return string_starts_with(string, mark) ? string + strlen(mark) : string;
}

bool string_copy(char *destination, size_t capacity, const char *source) {
    size_t length = strnlen(source, capacity - 1);
    bool whole = source[length] == '\0';
    while (length > 0 && (source[length] & 0xC0) == 0x80) {
        length--;
    }

    memmove(destination, source, length);
    destination[length] = '\0';
    return whole;
}

int string_index(const char *string, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (names[i] && string_equal(string, names[i])) {
            return (int)i;
        }
    }
    return -1;
}

/* glibc hands out one static object for the C locale, so this neither allocates nor fails. */
static locale_t c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double string_to_double(const char *string, const char **end) {
    char *stop = NULL;
    double number = strtod_l(string, &stop, c_locale());
    if (end) {
        *end = stop;
    }
    return number;
}

double_text string_from_double(double number) {
    double_text result;
    locale_t previous = uselocale(c_locale());
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(result.text, sizeof result.text, "%.*g", digits, number);
        if (strtod(result.text, NULL) == number) {
            break;
        }
    }
    uselocale(previous);

    size_t length = strlen(result.text);
    if (strspn(result.text, "-0123456789") == length) {
        memcpy(result.text + length, ".0", sizeof ".0");
    }
    return result;
}

static int fold_case(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    unsigned char cost[LONGEST_SUGGESTED + 1][LONGEST_SUGGESTED + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int best = (int)(i + j);
            if (i > 0 && j > 0) {
                best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = smaller(best, cost[i - 1][j - 1] + (fold_case(a[i - 1]) != fold_case(b[j - 1])));
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
                best = smaller(best, cost[i - 2][j - 2] + 1);
            }
            cost[i][j] = (unsigned char)best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(suggestion *suggestion, const char *candidate) {
    size_t wrong_length = strlen(suggestion->wrong);
    size_t length = strlen(candidate);
    if (wrong_length > LONGEST_SUGGESTED || length > LONGEST_SUGGESTED) {
        return;
    }

    size_t distance = edit_distance(suggestion->wrong, wrong_length, candidate, length);
    if (distance <= (length + 1) / 3 && (!suggestion->hint[0] || distance < suggestion->distance)) {
        suggestion->distance = distance;
        snprintf(suggestion->hint, sizeof suggestion->hint, "; did you mean \"%s\"?", candidate);
    }
}

suggestion suggestion_among(const char *wrong, const char *const *names, size_t count) {
    suggestion result = {.wrong = wrong};
    for (size_t i = 0; i < count; i++) {
        if (names[i]) {
            suggestion_offer(&result, names[i]);
        }
    }
    return result;
}
