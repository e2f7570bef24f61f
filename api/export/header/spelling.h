/* Puts users' names and values into C source, where they must stay names and values. */
#ifndef API_EXPORT_HEADER_SPELLING_H
#define API_EXPORT_HEADER_SPELLING_H

#include <stdint.h>

#include "base/text.h"

/* A string literal. */
void spell_string(const char *string, text *out);

/* An integer constant that keeps its value in C99 and C++11. */
void spell_integer(int64_t integer, text *out);

/* For the inside of a comment, on one line. */
void spell_comment(const char *string, text *out);

/* For the inside of a macro's name: capitals and digits, with an underscore for anything else. */
void spell_capitals(const char *string, text *out);

/* TUNER_FAMILY_SUFFIX, in those capitals. */
void spell_macro_name(const char *family_name, const char *suffix, text *out);

/* An identifier, with an underscore after it if C, C++ or the header has a use for it. */
void spell_name(const char *identifier, text *out);

#endif
