/* Reading and writing ranges of shapes. An error names the dimension at fault in its `field`. */
#ifndef KERNELS_MODEL_SHAPE_RANGE_H
#define KERNELS_MODEL_SHAPE_RANGE_H

#include "kernels/model/family.h"

/* Reads "batch=1..2e4,n=64..2^12:64,layout=hwc". After a colon comes a number of which all values are multiples. */
bool shape_range_parse(const family *family, const char *typed, shape_range *result, error *err);

/* Such a string, or an object of its parts: {"batch": "1..20000", "layout": "hwc"}. */
bool shape_range_from_json(const family *family, const json_t *node, shape_range *result, error *err);

/* For this many ranks. It fails if the range names another number, or the family has no ranks and it is not 1. */
bool shape_range_set_world(const family *family, int ranks, shape_range *range, error *err);

/* How many ranks its shapes have. */
int shape_range_world(const family *family, const shape_range *range);

void shape_range_format(const family *family, const shape_range *range, text *out);
json_t *shape_range_to_json(const family *family, const shape_range *range);

/* Whether this dimension takes more than one value of its own. */
static inline bool shape_range_spans(const shape_range *range, size_t dimension) {
    return range->given[dimension] && range->low.values[dimension] < range->high.values[dimension];
}

/* The value of a given dimension at a position from 0 to 1, on a logarithmic scale. */
int64_t shape_range_value(const shape_range *range, size_t dimension, double position);

/* The value of a given dimension that is nearest to `wanted`. */
int64_t shape_range_clamp(const shape_range *range, size_t dimension, int64_t wanted);

/* Sets the dimensions that the range leaves out. False if one of them cannot take its default here. */
bool shape_range_complete(const family *family, const shape_range *range, shape *shape);

bool shape_range_contains(const family *family, const shape_range *range, const shape *asked);

#endif
