/* Values to and from JSON, for all kinds but lists. */
#ifndef KERNELS_EXPR_VALUE_JSON_H
#define KERNELS_EXPR_VALUE_JSON_H

#include <jansson.h>

#include "kernels/expr/value.h"

/* A new reference. */
json_t *value_to_json(value value);

/* It borrows the node's string. */
bool value_from_json(const json_t *node, value *result);

#endif
