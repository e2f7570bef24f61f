/* The dense linear algebra of the Gaussian process. A matrix of `size` fills the upper left corner of its storage. */
#ifndef TUNER_SEARCH_MODEL_MATRIX_H
#define TUNER_SEARCH_MODEL_MATRIX_H

#include <stddef.h>

enum {
    MATRIX_MAX_SIZE = 256
};

/* Rows are padded, or a column would fall into a few sets of the cache. */
typedef double matrix[MATRIX_MAX_SIZE][MATRIX_MAX_SIZE + 8];

/*
 * The lower triangular W for which W * covariance * W' is the identity: the inverse of the Cholesky factor. It reads,
 * and overwrites, the upper triangle of `covariance`, which must be positive definite.
 */
void matrix_whitener(matrix covariance, size_t size, matrix whitener);

/* The lower triangle of W' * W, which is the inverse of the covariance. */
void matrix_gram(matrix whitener, size_t size, matrix gram);

#endif
