/* JSON as Python tuners leave it: with NaN and Infinity, or cut off where the run was interrupted. */
#ifndef DB_EXCHANGE_FOREIGN_PYTHON_JSON_H
#define DB_EXCHANGE_FOREIGN_PYTHON_JSON_H

#include <jansson.h>

#include "base/error.h"

/* *was_cut says that it is a Kernel Tuner cache that was never closed, and is read up to its last whole record. */
json_t *python_json_parse(const char *name, const char *content, bool *was_cut, error *err);

/* One line of such JSON, which must be whole. */
json_t *python_json_parse_line(const char *line, size_t length, error *err);

#endif
