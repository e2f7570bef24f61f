/* Gets from a file to its text, past compression. */
#ifndef DB_IMPORT_FOREIGN_UNPACK_H
#define DB_IMPORT_FOREIGN_UNPACK_H

#include <stdio.h>

#include "base/text.h"

/* Appends the whole file, inflated if it is gzipped. */
bool unpack_file(FILE *in, text *content, error *err);

#endif
