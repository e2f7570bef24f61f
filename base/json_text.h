/* Compact JSON with the shortest numbers that read back the same: 0.1, where Jansson writes 0.10000000000000001. */
#ifndef BASE_JSON_TEXT_H
#define BASE_JSON_TEXT_H

#include <jansson.h>
#include <stdint.h>

#include "base/text.h"

/* Keys keep their order. NULL, from a failed constructor, counts as running out of memory. */
void text_append_json(text *text, const json_t *node);

/* The same, and releases the node. */
void text_take_json(text *text, json_t *node);

/* With quotes. A byte that is not UTF-8 becomes U+FFFD. */
void text_append_json_string(text *text, const char *string);
void text_append_json_strings(text *text, const char *const *strings, size_t count);
void text_append_json_integer(text *text, int64_t integer);

#endif
