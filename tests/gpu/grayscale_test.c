/* The family `grayscale` at awkward shapes, in every layout and type, against its reference and against the host. */
#include <stdlib.h>

#include "tests/support/sweep.h"

enum {
    STRIDE = 7
};

/* The manifest's dimensions, and the second choice of the last two. */
enum {
    BATCH,
    HEIGHT,
    WIDTH,
    LAYOUT,
    DTYPE
};
enum {
    LAYOUT_CHW = 1,
    DTYPE_U8 = 1
};

static float sample(const void *samples, bool bytes, int64_t index) {
    return bytes ? (float)((const uint8_t *)samples)[index] : ((const float *)samples)[index];
}

static void equals_the_host(const loaded_variant *variant) {
    const int64_t *shape = variant->buffers->problem.shape.values;
    int64_t plane = shape[HEIGHT] * shape[WIDTH];
    int64_t channel_stride = shape[LAYOUT] == LAYOUT_CHW ? plane : 1;
    int64_t pixel_stride = shape[LAYOUT] == LAYOUT_CHW ? 1 : 3;
    bool bytes = shape[DTYPE] == DTYPE_U8;
    void *rgb = download_buffer(variant, "rgb");
    void *gray = download_buffer(variant, "gray");

    for (int64_t pixel = 0; pixel < shape[BATCH] * plane; pixel++) {
        int64_t red = pixel / plane * 3 * plane + pixel % plane * pixel_stride;
        float luma = 0.299F * sample(rgb, bytes, red) + 0.587F * sample(rgb, bytes, red + channel_stride) +
                     0.114F * sample(rgb, bytes, red + 2 * channel_stride);
        assert_true(sample(gray, bytes, pixel) == (bytes ? (float)(uint8_t)luma : luma));
    }

    free(gray);
    free(rgb);
}

static void sweep_every_format(const char *sides, variant_check *check) {
    static const char *const formats[] = {"layout=hwc,dtype=f32", "layout=chw,dtype=f32", "layout=hwc,dtype=u8",
                                          "layout=chw,dtype=u8"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        sweep_variants("grayscale", test_format("%s,%s", sides, formats[i]), STRIDE, check);
    }
}

static void images_smaller_than_a_vector_are_converted(void **state) {
    (void)state;
    sweep_every_format("height=1,width=1", equals_the_host);
    sweep_every_format("batch=100,height=1,width=3", equals_the_host);
}

/* Seventeen odd planes begin at every offset from a multiple of 16 bytes. */
static void odd_sides_are_converted_at_every_skew(void **state) {
    (void)state;
    sweep_every_format("batch=17,height=33,width=127", equals_the_host);
    sweep_every_format("height=8191,width=8191", NULL);
}

static void a_batch_of_aligned_images_is_converted(void **state) {
    (void)state;
    sweep_every_format("batch=3,height=48,width=101", equals_the_host);
}

static void a_batch_beyond_32_bits_of_samples_is_converted(void **state) {
    (void)state;
    sweep_variants("grayscale", "batch=6,height=16383,width=16383,layout=chw,dtype=u8", STRIDE, NULL);
    sweep_variants("grayscale", "batch=6,height=16383,width=16383,layout=hwc,dtype=u8", STRIDE, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_smaller_than_a_vector_are_converted),
        cmocka_unit_test(odd_sides_are_converted_at_every_skew),
        cmocka_unit_test(a_batch_of_aligned_images_is_converted),
        cmocka_unit_test(a_batch_beyond_32_bits_of_samples_is_converted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
