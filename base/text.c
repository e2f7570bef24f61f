#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(text *text, size_t extra) {
    size_t needed = text->length + extra + 1;
    if (text->failed || (text->data && needed <= text->capacity)) {
        return !text->failed;
    }

    size_t capacity = needed + needed / 2 + 64;
    char *data = (char *)realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void text_append_bytes(text *text, const void *bytes, size_t size) {
    if (!reserve(text, size)) {
        return;
    }
    if (size > 0) {
        memcpy(text->data + text->length, bytes, size);
    }
    text->length += size;
    text->data[text->length] = '\0';
}

void text_append(text *text, const char *string) {
    text_append_bytes(text, string, strlen(string));
}

void text_printf(text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (size < 0 || !reserve(text, (size_t)size)) {
        text->failed = true;
        return;
    }

    va_start(arguments, format);
    vsnprintf(text->data + text->length, (size_t)size + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)size;
}

const char *text_string(const text *text) {
    return text->data ? text->data : "";
}

bool text_check(const text *text, error *err) {
    return !text->failed || error_out_of_memory(err);
}

bool text_write(const text *text, FILE *out, const char *name, error *err) {
    if (!text_check(text, err)) {
        return false;
    }
    return fwrite(text_string(text), 1, text->length, out) == text->length ||
           error_set_errno(err, "cannot write %s", name);
}

void text_truncate(text *text, size_t length) {
    if (length < text->length) {
        text->length = length;
        text->data[length] = '\0';
    }
}

void text_free(text *text) {
    free(text->data);
    memset(text, 0, sizeof *text);
}
