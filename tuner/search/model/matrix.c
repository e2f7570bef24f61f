/* Every inner loop adds a multiple of one row to another, which vectorizes without reordering any sum. */
#include "tuner/search/model/matrix.h"

#include <math.h>
#include <string.h>

static void add_multiple(double *restrict to, const double *restrict from, double factor, size_t count) {
    for (size_t i = 0; i < count; i++) {
        to[i] += factor * from[i];
    }
}

static void scale(double *row, double factor, size_t count) {
    for (size_t i = 0; i < count; i++) {
        row[i] *= factor;
    }
}

/* Eliminates row by row, which leaves the transposed Cholesky factor, and does the same to an identity matrix. */
void matrix_whitener(matrix covariance, size_t size, matrix whitener) {
    for (size_t i = 0; i < size; i++) {
        memset(whitener[i], 0, i * sizeof(double));
        whitener[i][i] = 1;
        for (size_t j = 0; j < i; j++) {
            double factor = -covariance[j][i];
            add_multiple(&covariance[i][i], &covariance[j][i], factor, size - i);
            add_multiple(whitener[i], whitener[j], factor, j + 1);
        }

        double inverse_root = 1 / sqrt(covariance[i][i]);
        scale(&covariance[i][i], inverse_root, size - i);
        scale(whitener[i], inverse_root, i + 1);
    }
}

void matrix_gram(matrix whitener, size_t size, matrix gram) {
    for (size_t i = 0; i < size; i++) {
        memset(gram[i], 0, (i + 1) * sizeof(double));
        for (size_t k = i; k < size; k++) {
            add_multiple(gram[i], whitener[k], whitener[k][i], i + 1);
        }
    }
}
