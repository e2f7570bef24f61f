#include "tuner/search/model/matrix.h"

#include <math.h>

#include "tests/support/testing.h"

static double covariance_at(size_t i, size_t j) {
    double distance = (double)i - (double)j;
    return 1 / (1 + distance * distance / 9) + (i == j ? 0.01 : 0);
}

static void the_gram_matrix_of_the_whitener_is_the_inverse(void **state) {
    (void)state;
    static matrix covariance;
    static matrix whitener;
    static matrix inverse;
    const size_t sizes[] = {MATRIX_MAX_SIZE, 7, 1};

    for (size_t s = 0; s < COUNT_OF(sizes); s++) {
        size_t size = sizes[s];
        for (size_t cell = 0; cell < size * size; cell++) {
            covariance[cell / size][cell % size] = covariance_at(cell / size, cell % size);
        }
        matrix_whitener(covariance, size, whitener);
        matrix_gram(whitener, size, inverse);

        for (size_t cell = 0; cell < size * size; cell++) {
            size_t i = cell / size;
            size_t j = cell % size;
            double product = 0;
            for (size_t k = 0; k < size; k++) {
                product += (k <= i ? inverse[i][k] : inverse[k][i]) * covariance_at(k, j);
            }
            assert_true(fabs(product - (i == j)) < 1e-9);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_gram_matrix_of_the_whitener_is_the_inverse)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
