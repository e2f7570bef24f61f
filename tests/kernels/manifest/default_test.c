#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "tests/support/families.h"

static family *family_with(const char *members) {
    return load_family(
        change_manifest("{`format`: 1, `name`: `f`, `shape`: {`n`: {}, `m`: {`default`: `2 * n`, `max`: 10000}},"
                        " `parameters`: {`A`: [64, 16, 32], `KIND`: [`warp`, `tile`, `n`], `WIDE`: [false, true]},"
                        " `define`: {`small`: `n < 20`}}",
                        members));
}

static const char *default_at(const family *family, int64_t n, int capability) {
    text spelt = {0};
    config_format(family, problem_default(&(problem){family, {{n, n}}, gpu_typical(capability)}), &spelt);
    return test_keep(&spelt);
}

static void a_list_gives_its_first_entry_that_is_meant_and_legal(void **state) {
    (void)state;
    family *loaded = family_with("{`constraints`: [`not WIDE or n % 2 == 0`], `default`: ["
                                 " {`if`: `small`, `KIND`: `warp`},"
                                 " {`if`: `compute_capability >= 90`, `WIDE`: true, `A`: 16},"
                                 " {`KIND`: `tile`, `A`: 32}]}");
    assert_string_equal(default_at(loaded, 4, 90), "A=32,KIND=warp,WIDE=false");
    assert_string_equal(default_at(loaded, 40, 90), "A=16,KIND=tile,WIDE=true");
    assert_string_equal(default_at(loaded, 41, 90), "A=32,KIND=tile,WIDE=false");
    assert_string_equal(default_at(loaded, 40, 80), "A=32,KIND=tile,WIDE=false");
    family_free(loaded);
}

static void a_computed_number_is_rounded_up_to_a_listed_one(void **state) {
    (void)state;
    family *loaded = family_with("{`default`: {`A`: `n`, `KIND`: `n`, `WIDE`: `sm_count > 120`}}");
    assert_string_equal(default_at(loaded, 16, 90), "A=16,KIND=n,WIDE=true");
    assert_string_equal(default_at(loaded, 17, 80), "A=32,KIND=n,WIDE=false");
    assert_string_equal(default_at(loaded, 1000, 80), "A=64,KIND=n,WIDE=false");
    family_free(loaded);
}

static void one_question_asked_twice_has_two_outcomes(void **state) {
    (void)state;
    family *loaded = family_with("{`default`: {`A`: `16 if n < 9 else 32`, `KIND`: `'warp' if n < 9 else 'tile'`}}");
    assert_int_equal(loaded->default_count, 2);
    assert_string_equal(default_at(loaded, 8, 90), "A=16,KIND=warp,WIDE=false");
    assert_string_equal(default_at(loaded, 9, 90), "A=32,KIND=tile,WIDE=false");
    family_free(loaded);
}

static void a_dimension_follows_earlier_ones_unless_it_is_given(void **state) {
    (void)state;
    family *loaded = family_with("{}");
    shape found;
    error err;
    assert_ok(shape_parse(loaded, "n=7", &found, &err), err);
    assert_int_equal(found.values[1], 14);
    assert_ok(shape_parse(loaded, "m=3,n=7", &found, &err), err);
    assert_int_equal(found.values[1], 3);
    assert_false(shape_parse(loaded, "n=6000", &found, &err));
    assert_string_equal(err.message, "m was left out, and is then \"2 * n\": m must be at most 10000, not 12000");
    family_free(loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_gives_its_first_entry_that_is_meant_and_legal),
        cmocka_unit_test(a_computed_number_is_rounded_up_to_a_listed_one),
        cmocka_unit_test(one_question_asked_twice_has_two_outcomes),
        cmocka_unit_test(a_dimension_follows_earlier_ones_unless_it_is_given),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
