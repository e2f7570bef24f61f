#include "base/json_lines.h"

#include <string.h>

#include "base/chars.h"
#include "base/document.h"

static int read_byte(json_lines *lines) {
    if (lines->in) {
        return getc_unlocked(lines->in);
    }
    return *lines->rest ? (unsigned char)*lines->rest++ : EOF;
}

/* *more is false at the end of the file. */
static bool read_line(json_lines *lines, bool *more, error *err) {
    text_truncate(&lines->line, 0);
    lines->number++;

    size_t most = lines->is_unlimited ? SIZE_MAX : JSON_LINES_MAX_BYTES;
    char chunk[512];
    size_t size = 0;
    int byte = read_byte(lines);
    if (lines->after_cr && byte == '\n') {
        byte = read_byte(lines);
    }
    for (; lines->line.length <= most && byte != EOF && byte != '\n' && byte != '\r'; byte = read_byte(lines)) {
        chunk[size++] = (char)byte;
        if (size == sizeof chunk) {
            text_append_bytes(&lines->line, chunk, size);
            size = 0;
        }
    }
    text_append_bytes(&lines->line, chunk, size);
    lines->after_cr = byte == '\r';
    *more = byte != EOF || lines->line.length > 0;

    if (lines->in && ferror(lines->in)) {
        return error_set_errno(err, "cannot read it");
    }
    return text_check(&lines->line, err) &&
           (lines->line.length <= most ||
            error_set(err, ERROR_LIMIT, "the line is longer than the limit of %d bytes", JSON_LINES_MAX_BYTES));
}

/* For a line that is not strict JSON. *record stays NULL if it is blank, or only a comment. */
static bool parse_leniently(text *line, json_t **record, error *err) {
    bool is_gzip = string_starts_with(line->data, "\x1F\x8B");
    if (is_gzip || string_starts_with(line->data, "\xFF\xFE") || string_starts_with(line->data, "\xFE\xFF")) {
        return error_set(err, ERROR_INVALID, "it is %s, not plain UTF-8",
                         is_gzip ? "compressed with gzip" : "in UTF-16");
    }

    document_make_strict(line->data);
    size_t indent = strspn(line->data, " \t");
    if (indent == line->length || line->data[indent] == '#') {
        return true;
    }
    json_error_t why;
    *record = json_loadb(line->data, line->length, JSON_REJECT_DUPLICATES, &why);
    return *record || error_set(err, ERROR_INVALID, "the line is not one JSON object: %s", why.text);
}

bool json_lines_next(json_lines *lines, json_t **record, error *err) {
    *record = NULL;
    bool ok = true;
    for (bool more = true; ok && more && !*record;) {
        ok = read_line(lines, &more, err);
        if (ok && lines->line.length > 0) {
            *record = json_loadb(lines->line.data, lines->line.length, JSON_REJECT_DUPLICATES, NULL);
            ok = *record || parse_leniently(&lines->line, record, err);
        }
    }
    return ok;
}

void json_lines_free(json_lines *lines) {
    text_free(&lines->line);
}
