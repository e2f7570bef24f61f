#include "kernels/source/patch.h"

#include <string.h>

#include "kernels/source/tokens.h"

enum {
    CONTEXT_LINES = 3
};

/* Appends the bytes from `start` to `end`, with the edits that lie between them. */
static void append_edited(const patch *patch, size_t start, size_t end, text *out) {
    for (size_t i = 0; i < patch->count; i++) {
        const edit *at = &patch->edits[i];
        if (at->offset >= start && at->offset + at->length <= end && (at->offset < end || !patch->content[end])) {
            text_append_bytes(out, patch->content + start, at->offset - start);
            text_append(out, at->replacement);
            start = at->offset + at->length;
        }
    }
    text_append_bytes(out, patch->content + start, end - start);
}

void patch_append_result(const patch *patch, text *out) {
    append_edited(patch, 0, strlen(patch->content), out);
}

/* The start of the line that is `lines` before the one at this offset. */
static size_t lines_back(const char *content, size_t offset, int lines) {
    while (offset > 0 && (content[offset - 1] != '\n' || lines-- > 0)) {
        offset--;
    }
    return offset;
}

/* The offset after `lines` more line breaks, or the end. */
static size_t lines_on(const char *content, size_t offset, int lines) {
    while (content[offset] && lines > 0) {
        lines -= content[offset++] == '\n';
    }
    return offset;
}

static size_t end_of_edited_line(const patch *patch, size_t index) {
    return lines_on(patch->content, patch->edits[index].offset + patch->edits[index].length, 1);
}

/* Gives the number of lines. */
static int append_marked(char mark, const char *lines, size_t length, text *out) {
    int count = 0;
    for (size_t start = 0; start < length; count++) {
        size_t end = lines_on(lines, start, 1);
        text_printf(out, "%c%.*s%s", mark, (int)(end - start), lines + start,
                    lines[end - 1] == '\n' ? "" : "\n\\ No newline at end of file\n");
        start = end;
    }
    return count;
}

typedef struct {
    text body;
    size_t written; /* Up to this offset. */
    int old_lines;
    int new_lines;
} hunk;

static void add_context(const patch *patch, size_t end, hunk *hunk) {
    int count = append_marked(' ', patch->content + hunk->written, end - hunk->written, &hunk->body);
    hunk->old_lines += count;
    hunk->new_lines += count;
    hunk->written = end;
}

/* Adds the lines of edit *next, and of those after it that are on the same or the following lines. */
static void add_change(const patch *patch, size_t *next, hunk *hunk) {
    add_context(patch, lines_back(patch->content, patch->edits[*next].offset, 0), hunk);
    size_t end = 0;
    do {
        end = end_of_edited_line(patch, (*next)++);
    } while (*next < patch->count && lines_back(patch->content, patch->edits[*next].offset, 0) <= end);

    text edited = {0};
    append_edited(patch, hunk->written, end, &edited);
    hunk->old_lines += append_marked('-', patch->content + hunk->written, end - hunk->written, &hunk->body);
    hunk->new_lines += append_marked('+', text_string(&edited), edited.length, &hunk->body);
    hunk->body.failed |= edited.failed;
    hunk->written = end;
    text_free(&edited);
}

void patch_append_diff(const patch *patch, const char *path, text *out) {
    const char *content = patch->content;
    const char *ending = strchr(path, ' ') ? "\t" : "";
    text_printf(out, "--- a/%s%s\n+++ b/%s%s\n", path, ending, path, ending);

    int lines_gained = 0;
    for (size_t next = 0; next < patch->count;) {
        hunk hunk = {.written = lines_back(content, patch->edits[next].offset, CONTEXT_LINES)};
        int first_line = line_of(content, content + hunk.written);
        do {
            add_change(patch, &next, &hunk);
        } while (next < patch->count &&
                 lines_back(content, patch->edits[next].offset, 2 * CONTEXT_LINES) <= hunk.written);
        add_context(patch, lines_on(content, hunk.written, CONTEXT_LINES), &hunk);

        text_printf(out, "@@ -%d,%d +%d,%d @@\n%s", first_line, hunk.old_lines, first_line + lines_gained,
                    hunk.new_lines, text_string(&hunk.body));
        lines_gained += hunk.new_lines - hunk.old_lines;
        out->failed |= hunk.body.failed;
        text_free(&hunk.body);
    }
}
