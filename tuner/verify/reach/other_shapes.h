/* Finds shapes at which a variant can be tried, and tries it there. */
#ifndef TUNER_VERIFY_REACH_OTHER_SHAPES_H
#define TUNER_VERIFY_REACH_OTHER_SHAPES_H

#include "tuner/verify/reach/runner.h"

typedef struct {
    double bytes;    /* That a check takes on the GPU. */
    double elements; /* Of the largest buffer. */
    double flops;
    double volume; /* See evidence.h. */
} shape_size;

double shape_volume(const family *family, const shape *shape);

/* False if the variant is illegal at this shape, or its plan or the reference's cannot be built or launched. */
bool other_shape_measure(const check_runner *runner, const shape *shape, shape_size *result);

/* Sets one dimension to the first multiple of `step`, from `target` on, at which the variant is legal, if any is. */
bool other_shape_settle(const check_runner *runner, shape *shape, size_t dimension, int64_t target, int64_t step);

/*
 * Whether the manifest's inputs are valid at this shape as well. Integers may be indices, offsets or lengths. They are
 * trusted only if they are drawn at random, and no dimension has shrunk.
 */
bool other_shape_has_valid_inputs(const check_runner *runner, const shape *shape);

/* The request for the checks that suit a shape of its size, with every buffer in line. */
check_request other_shape_request(const check_runner *runner, const shape *shape);

/* The greatest power of two that divides it, up to any likely tile's size. */
int64_t tile_multiple_of(int64_t value);

#endif
