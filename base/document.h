/* JSON as people write it: with a byte order mark, comments and trailing commas, and with the line of every value. */
#ifndef BASE_DOCUMENT_H
#define BASE_DOCUMENT_H

#include <jansson.h>

#include "base/error.h"

typedef struct document document;

/* `name` opens every message. A repeated key is an error. */
document *document_parse(const char *name, const char *content, size_t size, error *err);
void document_free(document *document);

/* Borrowed. */
json_t *document_root(const document *document);

/* Puts "name:line" of `node` before the message of an error that is already set. */
void document_locate(const document *document, const json_t *node, error *err);

/* The line on which `node` starts. true, false and null are shared values: they give 0. */
int document_line(const document *document, const json_t *node);

/* Gives the line of `origin` to whatever lacks one in `node`, a value made from it. It keeps the node alive. */
bool document_attribute(document *document, json_t *node, const json_t *origin, error *err);

/* Blanks out what strict JSON forbids, so that every line keeps its number. */
void document_make_strict(char *content);

/* Of the JSON string that opens at `quote`, with its quotes; or up to the end of the line, if it is never closed. */
size_t document_string_length(const char *quote);

#endif
