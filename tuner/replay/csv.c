#include "tuner/replay/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"
#include "base/files.h"

enum {
    MAX_FILE_SIZE = 1 << 28
};

static size_t count_character(const char *string, char character) {
    size_t count = 0;
    for (; *string; string++) {
        count += *string == character;
    }
    return count;
}

/* Where commas tie with another delimiter, they are decimal commas. */
static char guess_delimiter(const char *content) {
    char best = ',';
    for (const char *other = ";\t"; *other; other++) {
        size_t count = count_character(content, *other);
        if (count > 0 && count >= count_character(content, best)) {
            best = *other;
        }
    }
    return best;
}

bool csv_open(csv_reader *reader, const char *path, error *err) {
    *reader = (csv_reader){.cursor_line = 1};
    if (!file_read(path, MAX_FILE_SIZE, &reader->content, err)) {
        return false;
    }
    text_append(&reader->content, "\n");
    if (!text_check(&reader->content, err)) {
        return false;
    }
    if (strlen(reader->content.data) != reader->content.length) {
        return error_set(err, ERROR_INVALID, "%s is binary or UTF-16; save it as CSV in UTF-8", path);
    }

    reader->cursor = (char *)string_after_bom(reader->content.data);
    reader->delimiter = guess_delimiter(reader->cursor);
    return true;
}

void csv_close(csv_reader *reader) {
    free(reader->fields.items);
    text_free(&reader->content);
}

static bool is_padding(const csv_reader *reader, char character) {
    return (character == ' ' || character == '\t') && character != reader->delimiter;
}

/* Copies the quoted text at the cursor down to *end, undoing doubled quotes. */
static bool copy_quoted(csv_reader *reader, char **end, error *err) {
    char *from = reader->cursor + 1;
    for (; from[0] != '"' || from[1] == '"'; from++) {
        if (*from == '\0') {
            return error_set(err, ERROR_INVALID, "a quote is never closed");
        }
        from += *from == '"';
        reader->cursor_line += *from == '\n';
        *(*end)++ = *from;
    }
    reader->cursor = from + 1;
    return true;
}

/* Steps over the delimiter or the line ending at the cursor, and says whether it was the latter. */
static bool pass_separator(csv_reader *reader) {
    char separator = *reader->cursor++;
    if (separator == reader->delimiter) {
        return false;
    }
    reader->cursor += separator == '\r' && *reader->cursor == '\n';
    reader->cursor_line++;
    return true;
}

/* The content ends in a line ending, so every field has a separator after it. */
static bool read_field(csv_reader *reader, bool *row_ended, error *err) {
    while (is_padding(reader, *reader->cursor)) {
        reader->cursor++;
    }

    char *start = reader->cursor;
    char *end = start;
    if (*start == '"' && !copy_quoted(reader, &end, err)) {
        return false;
    }
    while (*reader->cursor != reader->delimiter && *reader->cursor != '\n' && *reader->cursor != '\r') {
        *end++ = *reader->cursor++;
    }
    while (end > start && is_padding(reader, end[-1])) {
        end--;
    }

    *row_ended = pass_separator(reader);
    *end = '\0';
    return array_push(&reader->fields, start, err);
}

bool csv_next(csv_reader *reader, error *err) {
    reader->fields.count = 0;
    while (reader->fields.count == 0 && *reader->cursor) {
        reader->line = reader->cursor_line;
        if (*reader->cursor == '#') {
            reader->cursor += strcspn(reader->cursor, "\r\n");
        }
        for (bool row_ended = false; !row_ended;) {
            if (!read_field(reader, &row_ended, err)) {
                return false;
            }
        }
        if (csv_width(reader) == 0) {
            reader->fields.count = 0;
        }
    }
    return true;
}

size_t csv_width(const csv_reader *reader) {
    size_t width = reader->fields.count;
    while (width > 0 && !*reader->fields.items[width - 1]) {
        width--;
    }
    return width;
}

bool csv_number(const csv_reader *reader, const char *field, double *number) {
    char digits[64];
    if (!string_copy(digits, sizeof digits, field)) {
        return false;
    }
    char *comma = strchr(digits, ',');
    if (comma && reader->delimiter != ',') {
        *comma = '.';
    }

    const char *end = NULL;
    *number = string_to_double(digits, &end);
    return end != digits && !*end && isfinite(*number);
}
