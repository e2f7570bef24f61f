#include "tuner/cli/range_drawing.h"

#include <string.h>
#include <sys/param.h>

#include "base/table.h"
#include "db/store/ranges.h"
#include "kernels/model/assignments.h"
#include "tuner/cli/members.h"

enum {
    MARGIN = 10,
    COLUMNS_OF_A_LABEL = 12
};

static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789*";

static char letter_of(const json_t *configs, size_t position) {
    if (json_is_null(json_object_get(json_array_get(configs, position), "config"))) {
        return '.';
    }
    return letters[MIN(position, strlen(letters) - 1)];
}

static long long value_at(const json_t *axis, size_t position) {
    return json_integer_value(json_array_get(json_object_get(axis, "values"), position));
}

static void append_cells(const json_t *range, text *out) {
    const json_t *rows = json_object_get(range, "cells");
    const json_t *y = json_object_get(range, "y");
    if (json_is_object(y)) {
        text_printf(out, "%*s\n", MARGIN, string_at(y, "name"));
    }
    for (size_t row = json_array_size(rows); row-- > 0;) {
        if (json_is_object(y)) {
            text_printf(out, "%*lld  ", MARGIN, value_at(y, row));
        } else {
            text_printf(out, "%*s  ", MARGIN, "");
        }
        for (size_t column = 0; column < json_array_size(json_array_get(rows, row)); column++) {
            const json_t *cell = json_array_get(json_array_get(rows, row), column);
            size_t position = (size_t)json_integer_value(cell);
            text_printf(out, "%c",
                        json_is_integer(cell) ? letter_of(json_object_get(range, "configs"), position) : '-');
        }
        text_append(out, "\n");
    }
}

static void append_labels(const json_t *x, text *out) {
    size_t count = json_array_size(json_object_get(x, "values"));
    text_printf(out, "%*s  ", MARGIN, string_at(x, "name"));
    for (size_t column = 0; column < count; column += COLUMNS_OF_A_LABEL) {
        bool is_last = column + COLUMNS_OF_A_LABEL >= count;
        text_printf(out, "^%-*lld", is_last ? 0 : COLUMNS_OF_A_LABEL - 1, value_at(x, column));
    }
    text_append(out, "\n\n");
}

static void append_legend(const json_t *configs, text *out) {
    table rows = table_begin("<|>serves|<configuration");
    for (size_t i = 0; i < json_array_size(configs); i++) {
        const json_t *config = json_object_get(json_array_get(configs, i), "config");
        text_printf(table_cell(&rows), "%c", letter_of(configs, i));
        text_printf(table_cell(&rows), "%.1f%%", 100 * number_at(json_array_get(configs, i), "share"));
        text *cell = table_cell(&rows);
        text_append(cell, json_is_null(config) ? "the default, where no winner was checked" : "");
        assignments_format(config, cell);
    }
    table_finish(&rows, out);
}

void range_drawing_append(const json_t *range, text *out) {
    text_append(out, "\nrange ");
    assignments_format(json_object_get(range, "range"), out);
    text_append(out, json_is_true(json_object_get(range, "shipped")) ? " (shipped)\n" : "\n");
    held_out_describe(json_object_get(range, "held_out"), "\n", out);
    if (json_object_size(json_object_get(range, "fixed")) > 0) {
        text_append(out, "\nthe map is at ");
        assignments_format(json_object_get(range, "fixed"), out);
    }
    text_append(out, "\n\n");

    append_cells(range, out);
    append_labels(json_object_get(range, "x"), out);
    append_legend(json_object_get(range, "configs"), out);
}
