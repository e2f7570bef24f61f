/* A JSON value on each line, as lenient as a document. Lines end in LF, CRLF or CR, and `#` also opens a comment. */
#ifndef BASE_JSON_LINES_H
#define BASE_JSON_LINES_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "base/text.h"

enum {
    JSON_LINES_MAX_BYTES = 4 << 20 /* Of one line. */
};

/* Start from {.in = file} or {.rest = string}, and release with json_lines_free. */
typedef struct {
    FILE *in;
    const char *rest;
    bool is_unlimited; /* A line may be of any length. */
    int64_t number;    /* Of the line that was read last, from 1. */
    text line;
    bool after_cr;
} json_lines;

/* *record is a new reference, or NULL at the end of the file. Messages do not say which line. */
bool json_lines_next(json_lines *lines, json_t **record, error *err);

void json_lines_free(json_lines *lines);

#endif
