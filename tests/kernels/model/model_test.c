/* Shapes, configurations and GPUs, as people type them. */
#include "kernels/model/config.h"
#include "kernels/model/gpu.h"
#include "kernels/model/shape.h"
#include "tests/support/families.h"

static int set_up(void **state) {
    *state =
        load_family("{`format`: 1, `name`: `typed`, `shape`: {`n`: {`max`: `2**40`}, `batch`: {`min`: 0, `default`: 1},"
                    " `layout`: {`choices`: [`hwc`, `chw`], `default`: `hwc`}}, `default`: {`BLOCK`: 128},"
                    " `parameters`: {`BLOCK`: [64, 128], `RATIO`: [0.5, 1], `FAST`: [false, true],"
                    " `TYPE`: [`float`, `pair<int, int>`]}}");
    return 0;
}

static int tear_down(void **state) {
    family_free(*state);
    return 0;
}

/* Gives the clean form, or the error's message. */
static const char *reread(const family *family, const char *typed, bool is_shape) {
    shape dimensions;
    config chosen;
    text clean = {0};
    error err;
    if (is_shape && shape_parse(family, typed, &dimensions, &err)) {
        shape_format(family, &dimensions, &clean);
    } else if (!is_shape && config_parse(family, typed, &chosen, &err)) {
        config_format(family, &chosen, &clean);
    }

    const char *kept = test_format("%s", clean.data ? clean.data : err.message);
    text_free(&clean);
    return kept;
}

static void every_spelling_of_a_shape_is_the_same_shape(void **state) {
    static const char *const spellings[] = {
        "n=1048576",   "N = 1_048_576",   "n=2^20",       "n=2**20,",
        "n=1024*1024", "n=1<<20,batch=1", "n=1.048576e6", " layout=HWC , n=0x100000\r\n"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_string_equal(reread(*state, spellings[i], true), "n=1048576,batch=1,layout=hwc");
    }
    assert_string_equal(reread(*state, "n=2^31+256,batch=0,layout=chw", true), "n=2147483904,batch=0,layout=chw");
}

static void a_wrong_shape_says_why(void **state) {
    static const char *const rows[][2] = {
        {"batch=2", "the shape lacks n"},
        {"n=1,m=2", "typed has no dimension \"m\"; it has n, batch, layout"},
        {"n=1,N=2", "n is given twice"},
        {"n=0", "n must be at least 1, not 0"},
        {"n=2^41", "n must be at most 1099511627776"},
        {"n=1.5", "n must be a whole number"},
        {"n=1.000", "n must be a whole number"},
        {"n=64k", "not \"64k\""},
        {"n=", "n must be a whole number"},
        {"n=1,048,576", "group digits with _"},
        {"1024", "expected NAME=VALUE"},
        {"n=1,layout=nhwc", "it is one of hwc, chw"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_contains(reread(*state, rows[i][0], true), rows[i][1]);
    }
}

static void a_configuration_takes_defaults_and_listed_values_only(void **state) {
    assert_string_equal(reread(*state, "", false), "BLOCK=128,RATIO=0.5,FAST=false,TYPE=float");
    assert_string_equal(reread(*state, "TYPE=pair<int, int>, RATIO=1, FAST=True, BLOCK=64", false),
                        "BLOCK=64,RATIO=1.0,FAST=true,TYPE=pair<int, int>");
    assert_string_equal(reread(*state, "BLOCK=96", false), "BLOCK cannot be 96; its values are 64, 128");
    assert_contains(reread(*state, "BLOCK=nan", false), "BLOCK cannot be nan");
    assert_contains(reread(*state, "BLOK=64", false), "did you mean \"BLOCK\"?");
}

static void a_compute_capability_has_several_spellings(void **state) {
    (void)state;
    static const char *const right[] = {"9.0", "90", "sm_90", "sm_90a"};
    static const char *const wrong[] = {"", "9", "9.", "9.00", "sm_", "hopper", "-90"};
    int capability = 0;
    error err;
    for (size_t i = 0; i < COUNT_OF(right); i++) {
        assert_ok(gpu_parse_capability(right[i], &capability, &err), err);
        assert_int_equal(capability, 90);
    }
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(gpu_parse_capability(wrong[i], &capability, &err));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_shape_is_the_same_shape),
        cmocka_unit_test(a_wrong_shape_says_why),
        cmocka_unit_test(a_configuration_takes_defaults_and_listed_values_only),
        cmocka_unit_test(a_compute_capability_has_several_spellings),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
