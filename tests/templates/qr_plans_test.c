/* What the QR kernels require of the plans that launch them. */
#include <stdio.h>
#include <string.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "kernels/plan/plan.h"
#include "kernels/space/space.h"
#include "tests/support/testing.h"

enum {
    DRAWS = 200
};

/* Gives how many of its kernels have two warpgroups that take turns. */
static size_t assert_turns_are_kept(const plan *plan) {
    size_t count = 0;
    for (size_t i = 0; i < plan->kernels.count; i++) {
        const char *name = plan->kernels.items[i].name;
        if (strstr(name, "wgmma, 128, 128, ")) {
            count++;
        }
        for (int width = 32; width < 128; width += 32) {
            char tiling[32];
            snprintf(tiling, sizeof tiling, "wgmma, %d, 128, ", width);
            const char *found = strstr(name, tiling);
            if (found && found[strlen(tiling)] != '2') {
                fail_msg("%s can hang", name);
            }
            count += found != NULL;
        }
    }
    return count;
}

static void assert_no_plan_hangs(const char *name, const char *typed_shape) {
    error err;
    family *built_in = catalog_load(name, &err);
    assert_ok(built_in, err);
    problem asked = {.family = built_in, .gpu = gpu_typical(90)};
    assert_ok(shape_parse(built_in, typed_shape, &asked.shape, &err), err);
    space *legal = space_build(&asked, &err);
    assert_ok(legal, err);

    rng rng = {0};
    size_t count = 0;
    config drawn = *problem_default(&asked);
    for (int i = 0; i < DRAWS; i++) {
        plan *built = plan_build(&asked, &drawn, &built_in->steps, &err);
        assert_ok(built, err);
        count += assert_turns_are_kept(built);
        plan_free(built);
        assert_true(space_sample(legal, &rng, &drawn));
    }
    assert_true(count > 0);
    space_free(legal);
    family_free(built_in);
}

static void a_ring_never_lets_a_warpgroup_get_two_turns_ahead(void **state) {
    (void)state;
    assert_no_plan_hangs("qr", "batch=1,m=544,n=2000");
    assert_no_plan_hangs("qr", "batch=1,m=40000,n=96");
    assert_no_plan_hangs("qr_form_q", "batch=16,n=512");
    assert_no_plan_hangs("qr_apply_q", "batch=16,n=96,columns=512");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_ring_never_lets_a_warpgroup_get_two_turns_ahead)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
