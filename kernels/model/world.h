/* Shapes for a given number of ranks, which is their dimension `world`. An error names "ranks" or a dimension. */
#ifndef KERNELS_MODEL_WORLD_H
#define KERNELS_MODEL_WORLD_H

#include "kernels/model/family.h"

/* Replaces the shape's `world`. A family without ranks takes only 1. */
bool world_set(const family *family, int ranks, shape *shape, error *err);

/* From an object, or a string such as "n=2^20". It may leave out `world`, but not name another number. */
bool world_read_shape(const family *family, const json_t *given, int ranks, shape *result, error *err);

#endif
