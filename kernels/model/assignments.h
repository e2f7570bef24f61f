/* Lists such as "batch=640, n = 512", in which people type shapes and configurations. */
#ifndef KERNELS_MODEL_ASSIGNMENTS_H
#define KERNELS_MODEL_ASSIGNMENTS_H

#include <jansson.h>

#include "base/text.h"

typedef bool assignment_handler(void *context, const char *name, const char *typed, error *err);

/* Hands over each name and value without the spaces around it. Commas between <> or () belong to the value. */
bool assignments_parse(const char *typed, assignment_handler *handle, void *context, error *err);

/* Appends the members of a JSON object in that form. */
void assignments_format(const json_t *object, text *out);

#endif
