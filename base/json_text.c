#include "base/json_text.h"

#include "base/chars.h"

/* The bytes of the character that starts at `bytes`, or 0 if it is malformed, overlong or a surrogate. */
static size_t character_size(const unsigned char *bytes) {
    if (bytes[0] < 0x80) {
        return 1;
    }
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4) {
        return 0;
    }

    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    size_t size = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    uint32_t code = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    return code >= least[size] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? size : 0;
}

static void append_escape(text *text, unsigned char byte) {
    if (byte == '"' || byte == '\\') {
        text_printf(text, "\\%c", byte);
    } else if (byte == '\n') {
        text_append(text, "\\n");
    } else {
        text_printf(text, "\\u%04x", byte < 0x80 ? byte : 0xFFFDU);
    }
}

void text_append_json_string(text *text, const char *string) {
    const unsigned char *plain = (const unsigned char *)string;
    const unsigned char *next = plain;

    text_append(text, "\"");
    while (*next) {
        size_t size = character_size(next);
        if (size > 0 && *next >= ' ' && *next != '"' && *next != '\\') {
            next += size;
            continue;
        }
        text_append_bytes(text, plain, (size_t)(next - plain));
        append_escape(text, *next);
        plain = ++next;
    }
    text_append_bytes(text, plain, (size_t)(next - plain));
    text_append(text, "\"");
}

void text_append_json_strings(text *text, const char *const *strings, size_t count) {
    text_append(text, "[");
    for (size_t i = 0; i < count; i++) {
        text_append(text, i > 0 ? "," : "");
        text_append_json_string(text, strings[i]);
    }
    text_append(text, "]");
}

void text_append_json_integer(text *text, int64_t integer) {
    char digits[20];
    size_t start = sizeof digits;
    uint64_t rest = integer < 0 ? 0 - (uint64_t)integer : (uint64_t)integer;
    do {
        digits[--start] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest > 0);

    if (integer < 0) {
        digits[--start] = '-';
    }
    text_append_bytes(text, digits + start, sizeof digits - start);
}

static void append_object(text *text, const json_t *object) {
    const char *separator = "";
    const char *key = NULL;
    json_t *member = NULL;

    text_append(text, "{");
    json_object_foreach((json_t *)object, key, member) {
        text_append(text, separator);
        text_append_json_string(text, key);
        text_append(text, ":");
        text_append_json(text, member);
        separator = ",";
    }
    text_append(text, "}");
}

static void append_array(text *text, const json_t *array) {
    text_append(text, "[");
    for (size_t i = 0; i < json_array_size(array); i++) {
        text_append(text, i > 0 ? "," : "");
        text_append_json(text, json_array_get(array, i));
    }
    text_append(text, "]");
}

void text_append_json(text *text, const json_t *node) {
    if (!node) {
        text->failed = true;
    } else if (json_is_object(node)) {
        append_object(text, node);
    } else if (json_is_array(node)) {
        append_array(text, node);
    } else if (json_is_string(node)) {
        text_append_json_string(text, json_string_value(node));
    } else if (json_is_integer(node)) {
        text_append_json_integer(text, json_integer_value(node));
    } else if (json_is_real(node)) {
        text_append(text, string_from_double(json_real_value(node)).text);
    } else if (json_is_boolean(node)) {
        text_append(text, json_is_true(node) ? "true" : "false");
    } else {
        text_append(text, "null");
    }
}

void text_take_json(text *text, json_t *node) {
    text_append_json(text, node);
    json_decref(node);
}
