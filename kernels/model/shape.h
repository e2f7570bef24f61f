/* Reading and writing shapes. An error names the dimension at fault in its `field`. */
#ifndef KERNELS_MODEL_SHAPE_H
#define KERNELS_MODEL_SHAPE_H

#include "kernels/model/family.h"

/* Reads "batch=640,n=512" as people type it: with spaces, in any letter case, and with 1_048_576, 2^20 or 1e6. */
bool shape_parse(const family *family, const char *typed, shape *result, error *err);
bool shape_from_json(const family *family, const json_t *object, shape *result, error *err);

/* One such number, for the dimension called `name`. */
bool shape_parse_extent(const char *name, const char *typed, int64_t *result, error *err);

/* For shapes that arrive one dimension at a time, as in a query string. Start from {.family = family}. */
typedef struct {
    const family *family;
    shape shape;
    bool given[FAMILY_MAX_DIMENSIONS];
} shape_builder;
bool shape_builder_set(shape_builder *builder, const char *name, const char *typed, error *err);
bool shape_builder_parse(shape_builder *builder, const char *typed, error *err); /* Any of "batch=640,n=512". */
bool shape_builder_finish(const shape_builder *builder, shape *result, error *err);

/* The default of a dimension that has one, given the values of those before it. It fails if that is out of range. */
bool shape_default_extent(const family *family, const shape *shape, size_t dimension_index, int64_t *result,
                          error *err);

/* Appends "batch=640,n=512". */
void shape_format(const family *family, const shape *shape, text *out);
json_t *shape_to_json(const family *family, const shape *shape);

/* Puts "at n=512: " before the message of an error that is already set. It is false. */
bool shape_blame(const family *family, const shape *shape, error *err);

value shape_value(const family *family, const shape *shape, size_t dimension_index);
bool shape_equal(const shape *a, const shape *b);

#endif
