/*
 * Reads delimited text row by row, as spreadsheets save it: with commas, semicolons or tabs, quotes, a byte order
 * mark, and any line ending. Spaces around a field, empty rows and lines that start with # are passed over.
 */
#ifndef TUNER_REPLAY_CSV_H
#define TUNER_REPLAY_CSV_H

#include "base/array.h"
#include "base/text.h"

typedef struct {
    ARRAY(const char *) fields; /* Of the current row. They live as long as the reader. */
    size_t line;                /* On which that row starts. */
    char delimiter;

    text content; /* Fields are cut out of it in place. */
    char *cursor;
    size_t cursor_line;
} csv_reader;

/* The delimiter is the one that the file holds most of. Close the reader even when this fails. */
bool csv_open(csv_reader *reader, const char *path, error *err);
void csv_close(csv_reader *reader);

/* Moves to the next row. At the end of the file, that has no fields. */
bool csv_next(csv_reader *reader, error *err);

/* How many fields the row has without the empty ones at its end. */
size_t csv_width(const csv_reader *reader);

/* Whether the field is a finite number. Unless commas delimit the fields, it may have a decimal comma. */
bool csv_number(const csv_reader *reader, const char *field, double *number);

#endif
