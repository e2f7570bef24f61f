/* Manifests with ranks, and the plans that they give. */
#include "kernels/manifest/catalog.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape.h"
#include "kernels/plan/agreement.h"
#include "kernels/plan/describe.h"
#include "kernels/plan/fingerprint.h"
#include "tests/support/families.h"

#define RANKS "`shape`: {`world`: {`max`: 8}}, `ranks`: {}"

static const char *write_with(const char *head, const char *steps) {
    return write_family(test_format(
        "{`format`: 1, `name`: `f`, %s, `steps`: [%s], `reference`: [{`memset`: `y`}], `buffers`: {"
        " `x`: {`type`: `f32`, `count`: 4, `role`: `input`}, `y`: {`type`: `f32`, `count`: 12, `role`: `output`},"
        " `s`: {`type`: `i16`, `count`: 4, `role`: `scratch`}}}",
        head, steps));
}

/* One rank's steps, a line each, or the message of what is wrong with any rank's. */
static const char *render(const char *name, const char *typed_shape, int rank) {
    error err;
    family *loaded = catalog_open(name, &err);
    if (!loaded) {
        return test_format("%s", err.message);
    }
    family view = family_at_rank(loaded, rank);
    problem asked = {.family = &view, .gpu = gpu_typical(90)};
    assert_ok(shape_parse(loaded, typed_shape, &asked.shape, &err), err);

    text lines = {0};
    bool agreed = plans_agree(&asked, &view.default_config, &view.steps, &err);
    plan *built = agreed ? plan_build(&asked, &view.default_config, &view.steps, &err) : NULL;
    for (size_t i = 0; built && i < built->steps.count; i++) {
        plan_describe_step(built, i, &lines);
        text_append(&lines, "\n");
    }

    const char *kept = test_format("%s", built ? text_string(&lines) : err.message);
    text_free(&lines);
    plan_free(built);
    family_free(loaded);
    return kept;
}

static void collectives_take_their_defaults_and_are_copies_on_one_rank(void **state) {
    (void)state;
    const char *folder = write_with(RANKS ", `nccl`: {`protocol`: `'LL'`, `max_ctas`: `2 * world`}",
                                    "{`all_gather`: `x`, `to`: `y`}, {`all_reduce`: `y`, `to`: `y`, `op`: `max`},"
                                    "{`broadcast`: `x`, `to`: `y`, `count`: 0},"
                                    "{`reduce_scatter`: `y`, `to`: {`buffer`: `y`, `offset`: `2 * rank`}, `count`: 2}");
    assert_string_equal(render(folder, "world=3", 2),
                        "all_gather(x to y) f32[4] max_ctas=6 protocol=LL\n"
                        "all_reduce(y to y) f32[12] op=max max_ctas=6 protocol=LL\n"
                        "reduce_scatter(y to y+4) f32[2] op=sum max_ctas=6 protocol=LL\n");
    assert_string_equal(render(folder, "world=1", 0), "copy(x to y) bytes=16\n");
}

static void a_mistake_is_named(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"`shape`: {`world`: {}}", "{`all_reduce`: `x`, `to`: `y`}", "all_reduce needs a family that spans GPUs"},
        {"`ranks`: {}", "", "needs the dimension \"world\""},
        {RANKS ", `constraints`: [`rank == 0`]", "", "a constraint depends on rank or counts"},
        {RANKS ", `nccl`: {`max_ctas`: `rank`}", "", "max_ctas depends on rank"},
        {RANKS ", `nccl`: {`protocol`: `'simple'`}", "{`memset`: `y`}",
         "no protocol \"simple\"; did you mean \"Simple\""},
        {RANKS ", `nccl`: {`min_ctas`: 4, `max_ctas`: 2}", "{`memset`: `y`}", "min_ctas exceeds max_ctas"},
        {"`shape`: {`world`: {`max`: 8}}, `ranks`: {`counts`: `[1] + [2]`, `total`: 3}", "{`memset`: `y`}",
         "a list of 3 integers"},
        {RANKS, "{`all_reduce`: `x`, `to`: `y`, `op`: `mean`}", "op must be sum, prod, max, min or avg"},
        {RANKS, "{`all_reduce`: `s`, `to`: `s`}", "NCCL has no all_reduce of i16"},
        {RANKS, "{`broadcast`: `x`, `to`: `s`}", "one type, not f32 and i16"},
        {RANKS, "{`broadcast`: `x`, `to`: `y`, `root`: 3}", "the root is 3, but must be at most 2"},
        {RANKS, "{`all_gather`: `x`, `to`: `y`, `counts`: `[1, 5, 0]`}", "on rank 1: "},
        {RANKS, "{`all_gather`: `x`, `to`: `y`, `counts`: `[1, 2]`}", "counts must be a list of 3"},
        {RANKS, "{`all_gather`: `x`, `to`: {`buffer`: `y`, `offset`: 1}}", "a collective of 12 elements overruns y"},
        {RANKS, "{`all_gather`: `y`, `to`: `y`, `count`: 4}", "overlap, but it is not in place"},
        {RANKS, "{`broadcast`: `x`, `to`: `y`, `root`: `rank // 2`}",
         "on rank 2: it queues broadcast f32[4] root=1, where rank 0 queues broadcast f32[4] root=0"},
        {RANKS, "{`all_reduce`: `x`, `to`: `y`, `if`: `rank != 1`}", "on rank 1: it queues nothing more"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(render(write_with(cases[i][0], cases[i][1]), "world=3", 0), cases[i][2]);
    }
}

static digest fingerprint_with(const char *steps) {
    error err;
    digest result;
    family *loaded = catalog_open(write_with(RANKS, steps), &err);
    assert_ok(loaded && variant_fingerprint(&(problem){loaded, {{2}}, gpu_typical(90)}, &(config){{0}}, &result, &err),
              err);
    assert_true(loaded->dimensions[0].exact);
    family_free(loaded);
    return result;
}

static void a_fingerprint_covers_every_rank(void **state) {
    (void)state;
    assert_string_equal(fingerprint_with("{`memset`: `y`, `value`: `rank`}").hex,
                        fingerprint_with("{`memset`: `y`, `value`: `rank * rank`}").hex);
    assert_string_not_equal(fingerprint_with("{`memset`: `y`, `value`: `rank`}").hex,
                            fingerprint_with("{`memset`: `y`, `value`: `2 * rank`}").hex);
}

static void mask_iou_deals_its_masks_out_unequally(void **state) {
    (void)state;
    assert_contains(render("mask_iou", "masks=15,height=8,width=8,world=8", 0), "f32[1,2,3,1,2,3,1,2] lane=1");
    assert_contains(render("mask_iou", "masks=512,height=8,width=8,world=64", 63), "pack<");
    assert_lacks(render("mask_iou", "masks=15,height=8,width=8", 0), "all_gather");

    const char *idle = render("mask_iou", "masks=2,height=8,width=8,world=3", 0);
    assert_contains(idle, "f32[0,1,1]");
    assert_lacks(idle, "pack<");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(collectives_take_their_defaults_and_are_copies_on_one_rank),
        cmocka_unit_test(a_mistake_is_named),
        cmocka_unit_test(a_fingerprint_covers_every_rank),
        cmocka_unit_test(mask_iou_deals_its_masks_out_unequally),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
