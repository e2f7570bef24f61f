#include "base/table.h"

#include <string.h>
#include <sys/param.h>

table table_begin(const char *headings) {
    table result = {0};
    for (const char *at = headings; *at && result.column_count < TABLE_MAX_COLUMNS; at += *at == '|') {
        result.to_right[result.column_count++] = *at++ == '>';
        size_t length = strcspn(at, "|");
        text_append_bytes(table_cell(&result), at, length);
        at += length;
    }
    return result;
}

text *table_cell(table *table) {
    text_append_bytes(&table->cells, "", 1);
    return &table->cells;
}

void table_finish(table *table, text *out) {
    const char *start = text_string(&table->cells);
    const char *end = start + table->cells.length;

    int widths[TABLE_MAX_COLUMNS] = {0};
    size_t column = 0;
    for (const char *at = start; at < end; at += 1 + strlen(at + 1), column = (column + 1) % table->column_count) {
        widths[column] = MAX(widths[column], (int)strlen(at + 1));
    }

    column = 0;
    for (const char *at = start; at < end; at += 1 + strlen(at + 1), column = (column + 1) % table->column_count) {
        bool last = column + 1 == table->column_count;
        int width = table->to_right[column] ? widths[column] : last ? 0 : -widths[column];
        text_printf(out, "%*s%s", width, at + 1, last ? "\n" : "  ");
    }

    out->failed |= table->cells.failed;
    text_free(&table->cells);
}
