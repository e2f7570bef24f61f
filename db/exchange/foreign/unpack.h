/* Gets from a file's bytes to its JSON, past compression, Python's spellings and an interrupted writer. */
#ifndef DB_EXCHANGE_FOREIGN_UNPACK_H
#define DB_EXCHANGE_FOREIGN_UNPACK_H

#include <jansson.h>
#include <stdio.h>

#include "base/text.h"

/* Appends the whole file, inflated if it is gzipped. */
bool unpack_file(FILE *in, text *content, error *err);

/* *was_cut says that it is a Kernel Tuner cache that was never closed, and is read up to its last whole record. */
json_t *unpack_json(const char *name, const char *content, bool *was_cut, error *err);

#endif
