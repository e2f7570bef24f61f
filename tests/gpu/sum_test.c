/* The family `sum` at awkward sizes, against its reference and against the host. */
#include <math.h>
#include <stdlib.h>

#include "tests/support/sweep.h"

enum {
    STRIDE = 5,
    RERUNS = 20
};

static void agrees_with_the_host(const loaded_variant *variant) {
    float *x = download_buffer(variant, "x");
    float *result = download_buffer(variant, "result");

    double total = 0;
    double magnitude = 0;
    for (int64_t i = 0; i < variant->buffers->problem.shape.values[0]; i++) {
        total += x[i];
        magnitude += fabsf(x[i]);
    }
    assert_true(fabs(*result - total) <= 1e-6 * magnitude);

    free(result);
    free(x);
}

/* Numbers around zero cancel, so their sum shows any change in the order of additions. */
static void repeats_bit_for_bit(const loaded_variant *variant) {
    const size_t gaussian = 1;
    assert_string_equal(variant->buffers->cases[gaussian].input->name, "gaussian");

    uint32_t first = 0;
    for (int run = 0; run < RERUNS; run++) {
        error err;
        check_result checked;
        assert_ok(loaded_variant_run(variant, &variant->buffers->cases[gaussian], (garbage){0}, &checked, &err), err);
        assert_false(checked.wrong);

        uint32_t *bits = download_buffer(variant, "result");
        first = run == 0 ? *bits : first;
        assert_int_equal(*bits, first);
        free(bits);
    }
}

static void any_size_is_summed(void **state) {
    (void)state;
    static const char *const shapes[] = {"n=1", "n=3", "n=1023", "n=4096", "n=4097", "n=5000003"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        sweep_variants("sum", shapes[i], STRIDE, agrees_with_the_host);
    }
}

static void a_size_beyond_32_bits_of_bytes_is_summed(void **state) {
    (void)state;
    sweep_variants("sum", "n=1073741829", 5 * STRIDE, NULL);
}

static void the_deterministic_mode_gives_the_same_bits_every_time(void **state) {
    (void)state;
    sweep_variants("sum", "n=13107201,deterministic=on", STRIDE, repeats_bit_for_bit);
}

/* An atomic addition of floats flushes subnormal numbers to zero. */
static void keeps_subnormal_numbers(const loaded_variant *variant) {
    const gpu_session *session = variant->buffers->session;
    error err;
    assert_ok(probe_fill(session->probes, variant->arrays[0], (fill){.kind = FILL_CONSTANT, .a = 1e-45}, 0, &err), err);
    assert_ok(loaded_variant_enqueue(variant, &err), err);

    float *result = download_buffer(variant, "result");
    assert_true(*result == 1.4693679e-39F);
    free(result);
}

static void subnormal_numbers_add_up(void **state) {
    (void)state;
    sweep_variants("sum", "n=1048576", STRIDE, keeps_subnormal_numbers);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(subnormal_numbers_add_up),
        cmocka_unit_test(any_size_is_summed),
        cmocka_unit_test(a_size_beyond_32_bits_of_bytes_is_summed),
        cmocka_unit_test(the_deterministic_mode_gives_the_same_bits_every_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
