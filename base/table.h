/* Text in aligned columns. Like a text, it remembers running out of memory, and passes that on when finished. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/text.h"

enum {
    TABLE_MAX_COLUMNS = 32
};

typedef struct {
    text cells; /* Row by row, each cell after a NUL. */
    size_t column_count;
    bool to_right[TABLE_MAX_COLUMNS];
} table;

/* "<name|>time" gives two columns, one aligned to the left and one to the right. */
table table_begin(const char *headings);

/* Starts the next cell, and gives the text to append its content to. */
text *table_cell(table *table);

/* Appends the table, and frees it. */
void table_finish(table *table, text *out);

#endif
