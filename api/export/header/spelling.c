#include "api/export/header/spelling.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/chars.h"

static bool is_printable(char byte) {
    return byte >= ' ' && byte <= '~';
}

void spell_string(const char *string, text *out) {
    text_append(out, "\"");
    for (; *string; string++) {
        if (is_printable(*string) && !strchr("\"\\?", *string)) { /* Two question marks start a trigraph. */
            text_append_bytes(out, string, 1);
        } else {
            text_printf(out, "\\%03o", (unsigned char)*string);
        }
    }
    text_append(out, "\"");
}

void spell_integer(int64_t integer, text *out) {
    if (integer == INT64_MIN) {
        text_append(out, "INT64_MIN");
    } else {
        text_printf(out, "%" PRId64, integer);
    }
}

void spell_comment(const char *string, text *out) {
    for (; *string; string++) {
        text_append_bytes(out, is_printable(*string) ? string : " ", 1);
        if (string_starts_with(string, "*/") || string_starts_with(string, "/*") || string_starts_with(string, "??")) {
            text_append(out, " ");
        }
    }
}

void spell_capitals(const char *string, text *out) {
    for (; *string; string++) {
        int letter = *string >= 'a' && *string <= 'z' ? *string - ('a' - 'A') : *string;
        text_printf(out, "%c", string_word_length(string) > 0 ? letter : '_');
    }
}

void spell_macro_name(const char *family_name, const char *suffix, text *out) {
    text_append(out, "TUNER_");
    spell_capitals(family_name, out);
    text_append(out, "_");
    spell_capitals(suffix, out);
}

void spell_name(const char *identifier, text *out) {
    static const char taken[] =
        " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class"
        " compl concept const const_cast consteval constexpr constinit continue co_await co_return co_yield decltype"
        " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline"
        " int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public"
        " register reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast"
        " struct switch template this thread_local throw true try typedef typeid typename typeof union unsigned using"
        " virtual void volatile wchar_t while xor xor_eq"
        " NULL NAN INFINITY errno linux unix int64_t size_t gpu config ";
    char word[32];
    bool short_enough = (size_t)snprintf(word, sizeof word, " %s ", identifier) < sizeof word;
    bool ours = string_starts_with(identifier, "tuner_") || string_starts_with(identifier, "TUNER_");
    text_printf(out, "%s%s", identifier, ours || (short_enough && strstr(taken, word)) ? "_" : "");
}
