/*
 * Reads the members of a JSON object that came from outside. The first fault is remembered, and names its member, so
 * check `ok` once, after the last read. A member that is absent or null reads as zero, unless it was required.
 */
#ifndef DB_IMPORT_FIELDS_H
#define DB_IMPORT_FIELDS_H

#include <jansson.h>
#include <stdint.h>

#include "base/digest.h"
#include "base/error.h"

typedef struct {
    const json_t *object;
    bool ok;
    error *err;
} fields;

/* `required` ends with NULL. */
fields fields_of(const json_t *object, const char *const *required, error *err);
#define FIELD_NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Fails on any member that is not among `known`, which ends with NULL. */
void fields_allow_only(fields *fields, const char *const *known);

/* Remembers that the member must be as `expected` says: "a list of shapes". */
void field_reject(fields *fields, const char *name, const char *expected);

bool field_given(const fields *fields, const char *name);
int64_t field_integer(fields *fields, const char *name, int64_t min, int64_t max);
int field_count(fields *fields, const char *name);
double field_amount(fields *fields, const char *name); /* From 0 to 10^15. */
bool field_truth(fields *fields, const char *name);
digest field_digest(fields *fields, const char *name);
int64_t field_moment(fields *fields, const char *name);
int field_choice(fields *fields, const char *name, const char *const *choices, size_t count);

/* Borrowed. The first is never NULL; the others are when the member is absent. */
const char *field_string(fields *fields, const char *name);
const json_t *field_object(fields *fields, const char *name);
const json_t *field_objects(fields *fields, const char *name, size_t max_count); /* More is ERROR_LIMIT. */

/* Copies a string that must fit, and hold no control characters. */
void field_label(fields *fields, const char *name, char *destination, size_t capacity);

#endif
