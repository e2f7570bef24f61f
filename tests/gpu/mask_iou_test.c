/* The family `mask_iou`: against its reference at awkward shapes, and through the library against the host. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/ranks.h"
#include "tests/support/sweep.h"

enum {
    STRIDE = 17,
    MASKS = 12,
    PIXELS = 7 * 9
};

/* Each mask is a run of pixels. */
static const struct {
    int start;
    int length;
    int64_t last_occluded;
} objects[MASKS] = {
    {0, 10, 5},  {0, 7, 3},                 /* An IoU of exactly 0.7. */
    {10, 10, 5}, {10, 6, 3},                /* 0.6 */
    {20, 10, 4}, {20, 10, 4},               /* A tie. */
    {30, 10, 9}, {30, 10, -1},              /* One was never occluded. */
    {0, 0, 1},   {0, 0, 2},                 /* Empty. */
    {53, 10, 0}, {54, 9, (int64_t)1 << 32}, /* Up to the last pixel. */
};

static const struct {
    double threshold;
    bool reverse;
    uint8_t flags[MASKS];
} rules[] = {
    {0.7, false, {1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}},    {0.7, true, {0, 1, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0}},
    {0.7001, false, {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}}, {0.6, false, {1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1}},
    {0, false, {1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 0, 1}},
};

typedef struct {
    _Alignas(16) float logits[MASKS][PIXELS];
    float scores[MASKS];
    uint8_t flags[MASKS];
} scene;

/* With NULL for `flags`, nothing is suppressed. */
static void draw(const uint8_t *flags, scene *result) {
    memset(result, 0, sizeof *result);
    for (int i = 0; i < MASKS; i++) {
        result->scores[i] = (float)i;
        result->flags[i] = flags && flags[i];
        for (int pixel = 0; pixel < PIXELS; pixel++) {
            bool set = pixel >= objects[i].start && pixel < objects[i].start + objects[i].length;
            result->logits[i][pixel] = result->flags[i] ? -10.0F : set ? (float)(1 + pixel) : (float)-(pixel % 2);
        }
    }
}

static bool upload_inputs(const rank_process *own, void **buffers, error *err) {
    const int *counts = own->context;
    int first = rank_first(own, counts);
    int64_t last_occluded[MASKS];
    for (int i = 0; i < MASKS; i++) {
        last_occluded[i] = objects[i].last_occluded;
    }

    scene whole;
    draw(NULL, &whole);
    size_t count = (size_t)counts[own->rank];
    return rank_upload(own, whole.logits + first, count * sizeof *whole.logits, &buffers[0], err) &&
           rank_upload(own, whole.scores + first, count * sizeof *whole.scores, &buffers[1], err) &&
           rank_upload(own, last_occluded, sizeof last_occluded, &buffers[2], err);
}

static bool follows_the_rules(const rank_process *own, error *err) {
    const char *options = test_format("rank=%d,counts=(", own->rank);
    for (int rank = 0; rank < own->world; rank++) {
        options = test_format("%s%d%s", options, ((const int *)own->context)[rank], rank + 1 < own->world ? "," : ")");
    }

    scene got = {0};
    void *buffers[6];
    if (!upload_inputs(own, buffers, err) || !rank_upload(own, &got, sizeof got, &buffers[3], err)) {
        return false;
    }
    buffers[4] = (char *)buffers[3] + offsetof(scene, scores);
    buffers[5] = (char *)buffers[3] + offsetof(scene, flags);

    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(rules); i++) {
        tuner_scalar scalars[] = {{"threshold", TUNER_SCALAR_REAL, {.real = rules[i].threshold}},
                                  {"reverse", TUNER_SCALAR_INTEGER, {rules[i].reverse}}};
        tuner_call call = {.buffers = buffers, .buffer_count = 6, .scalars = scalars, .scalar_count = 2};
        scene expected;
        draw(rules[i].flags, &expected);
        ok = rank_run(own, "mask_iou", test_format("masks=12,height=7,width=9,world=%d", own->world), options, call,
                      err) &&
             device_read(&own->gpu, &got, (CUdeviceptr)buffers[3], sizeof got, err) &&
             (memcmp((const char *)&got, (const char *)&expected, offsetof(scene, flags) + MASKS) == 0 ||
              error_set(err, ERROR_INVALID, "rule %zu gives something else", i));
    }
    return ok;
}

static void the_rules_hold_on_one_rank_and_on_three(void **state) {
    (void)state;
    require_gpu();
    test_folder();
    assert_ranks_succeed(1, follows_the_rules, (int[]){MASKS});
    assert_ranks_succeed(3, follows_the_rules, (int[]){5, 0, 7});
}

static void two_and_three_ranks_agree_with_the_reference(void **state) {
    (void)state;
    require_gpu();
    test_folder();
    static const char *const runs[][3] = {{"2", "masks=40,height=64,width=64", "masks=1,height=5,width=5"},
                                          {"3", "masks=37,height=33,width=31", "masks=2,height=16,width=16"}};
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        process_result result = run_tuner("tune", "mask_iou", "--ranks", runs[i][0], "--share-gpu", "--strategy",
                                          "random", "--trials", "5", "--shape", runs[i][1], "--shape", runs[i][2]);
        assert_contains(assert_exit(result, 0).out, "5 ok");
        assert_lacks(result.out, "the first to fail");
    }
}

/* A scene in which nothing overlaps, or everything, would prove little. */
static void flags_some(const loaded_variant *variant) {
    uint8_t *flags = download_buffer(variant, "flags");
    int64_t masks = variant->buffers->problem.shape.values[0];
    int64_t flagged = 0;
    for (int64_t i = 0; i < masks; i++) {
        flagged += flags[i];
    }
    free(flags);
    assert_in_range(flagged, masks / 16, masks / 2);
}

static void any_shape_agrees_with_the_reference(void **state) {
    (void)state;
    sweep_variants("mask_iou", "masks=1,height=1,width=1", STRIDE, NULL);
    sweep_variants("mask_iou", "masks=17,height=3,width=11", STRIDE, NULL);
    sweep_variants("mask_iou", "masks=33,height=2,width=2050", STRIDE, NULL);
    sweep_variants("mask_iou", "masks=131,height=127,width=129", STRIDE, flags_some);
    sweep_variants("mask_iou", "masks=1001,height=100,width=100", STRIDE, flags_some);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rules_hold_on_one_rank_and_on_three), /* It forks, so it comes before CUDA starts here. */
        cmocka_unit_test(two_and_three_ranks_agree_with_the_reference),
        cmocka_unit_test(any_shape_agrees_with_the_reference),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
