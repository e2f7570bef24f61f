/* The family `scan` at awkward sizes, against its reference and against the host. */
#include <math.h>
#include <stdlib.h>

#include "tests/support/sweep.h"

enum {
    STRIDE = 5,
    RERUNS = 50
};

static void agrees_with_the_host(const loaded_variant *variant) {
    float *x = download_buffer(variant, "x");
    float *y = download_buffer(variant, "y");

    double prefix = 0;
    double largest = 0;
    double worst = 0;
    for (int64_t i = 0; i < variant->buffers->problem.shape.values[0]; i++) {
        prefix += x[i];
        largest = fmax(largest, fabs(prefix));
        worst = isnan(y[i]) ? INFINITY : fmax(worst, fabs(y[i] - prefix));
    }
    assert_true(worst <= 1e-5 * largest);

    free(y);
    free(x);
}

/* The cases take turns, so a total that is left over from the run before is a wrong one. */
static void stays_right(const loaded_variant *variant) {
    for (int run = 0; run < RERUNS; run++) {
        error err;
        check_result checked;
        assert_ok(loaded_variant_verify(variant, &checked, &err), err);
        assert_string_equal(checked.wrong ? checked.reason : "right", "right");
    }
}

static void any_size_is_scanned(void **state) {
    (void)state;
    static const char *const shapes[] = {"n=1", "n=1023", "n=1025", "n=8192", "n=8194", "n=5000003"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        sweep_variants("scan", shapes[i], STRIDE, agrees_with_the_host);
    }
}

static void a_long_input_with_a_ragged_end_is_scanned(void **state) {
    (void)state;
    sweep_variants("scan", "n=268435459", STRIDE, NULL);
}

static void a_size_beyond_32_bits_of_bytes_is_scanned(void **state) {
    (void)state;
    sweep_variants("scan", "n=1073741829", 5 * STRIDE, NULL);
}

static void each_run_leaves_the_scratch_fit_for_the_next(void **state) {
    (void)state;
    sweep_variants("scan", "n=20000001", STRIDE, stays_right);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_size_is_scanned),
        cmocka_unit_test(a_long_input_with_a_ragged_end_is_scanned),
        cmocka_unit_test(a_size_beyond_32_bits_of_bytes_is_scanned),
        cmocka_unit_test(each_run_leaves_the_scratch_fit_for_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
