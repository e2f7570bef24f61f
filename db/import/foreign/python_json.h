/* JSON as Python tuners leave it: with NaN and Infinity, or cut off where the run was interrupted. */
#ifndef DB_IMPORT_FOREIGN_PYTHON_JSON_H
#define DB_IMPORT_FOREIGN_PYTHON_JSON_H

#include <jansson.h>

#include "base/text.h"

/* *was_cut says that it is a Kernel Tuner cache that was never closed, and is read up to its last whole record. */
json_t *python_json_parse(const char *name, const char *content, bool *was_cut, error *err);

/* Appends the content, with null for NaN and Infinity. Gives the length up to a cache's last whole record. */
size_t python_json_make_standard(const char *content, text *out);

#endif
