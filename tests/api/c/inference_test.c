#include "tests/api/c/calls.h"

#define ARRAY_OF(type, ...) ((tuner_array){type, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__}})

/* The shape, or the error's message. */
#define INFER(family, known, ...)                                                                                      \
    infer(family, known, (tuner_array[]){__VA_ARGS__}, COUNT_OF(((tuner_array[]){__VA_ARGS__})))

static const char *infer(const char *family, const char *known, const tuner_array *inputs, size_t count) {
    tuner_results *results = open_results(NULL);
    char *shape = NULL;
    tuner_error told;
    tuner_status status = tuner_infer_shape(results, family, known, inputs, count, &shape, &told);
    assert_int_equal(status, shape ? TUNER_OK : TUNER_ERROR_INVALID);

    const char *kept = test_format("%s", shape ? shape : told.message);
    tuner_free(shape);
    tuner_close(results);
    return kept;
}

static const char *family_with(const char *dimensions, const char *inputs) {
    return write_family(test_format("{`format`: 1, `name`: `f`, `shape`: {%s},"
                                    " `buffers`: {%s, `y`: {`type`: `u8`, `count`: 1, `role`: `output`}},"
                                    " `steps`: [{`memset`: `y`}], `reference`: [{`memset`: `y`}]}",
                                    dimensions, inputs));
}

static void extents_give_dimensions_and_must_agree(void **state) {
    (void)state;
    const char *product = family_with("`batch`: {}, `m`: {}, `k`: {`max`: 100}",
                                      "`a`: {`type`: `f32`, `count`: [`batch`, `m`, `k`], `role`: `input`},"
                                      "`b`: {`type`: `f32`, `count`: [`k`, `k`], `role`: `inout`}");
    tuner_array b = ARRAY_OF("f32", 7, 7);

    assert_string_equal(INFER(product, NULL, ARRAY_OF("f32", 2, 5, 7), b), "batch=2,m=5,k=7");
    assert_string_equal(INFER(product, NULL, ARRAY_OF("f32", 5, 7), b), "batch=1,m=5,k=7");
    assert_contains(INFER(product, NULL, ARRAY_OF("f32", 5, 6), b), "b has the extents [7, 7], but should have [6, 6]");
    assert_contains(INFER(product, NULL, ARRAY_OF("f32", 3, 2, 5, 7), b), "a has the extents [3, 2, 5, 7]");
    assert_contains(INFER(product, "m=4", ARRAY_OF("f32", 5, 7), b), "should have [1, 4, 7]");
    assert_contains(INFER(product, NULL, ARRAY_OF("f64", 5, 7), b), "a has the type f64, but should have f32");
    assert_contains(INFER(product, NULL, ARRAY_OF("f32", 0, 7), b), "make m 0, but it must be at least 1");
    assert_contains(INFER(product, NULL, ARRAY_OF("f32", 5, 101), b), "make k 101, but it must be at most 100");
    assert_contains(INFER(product, NULL, ARRAY_OF("f32", -5, 7), b), "extents from 0");
    assert_contains(INFER(product, NULL, b), "its inputs are (a, b), but 1 were given");
}

static void a_formula_is_solved_when_it_has_one_answer(void **state) {
    (void)state;
    const char *flat = family_with("`m`: {}, `n`: {}", "`a`: {`type`: `u8`, `count`: `m * (n + 2)`, `role`: `input`}");
    assert_string_equal(INFER(flat, "m=3", ARRAY_OF("u8", 3, 10)), "m=3,n=8");
    assert_string_equal(INFER(flat, "m=1", ARRAY_OF("u8", 2147483906)), "m=1,n=2147483904");
    assert_contains(INFER(flat, NULL, ARRAY_OF("u8", 3, 10)), "do not tell m");
    assert_contains(INFER(flat, "m=3", ARRAY_OF("u8", 31)), "[31], but should have [33]");

    const char *packed = family_with("`n`: {}", "`a`: {`type`: `u8`, `count`: `cdiv(n, 8)`, `role`: `input`}");
    assert_contains(INFER(packed, NULL, ARRAY_OF("u8", 4)), "do not tell n");
    assert_string_equal(INFER(packed, "n=30", ARRAY_OF("u8", 4)), "n=30");
}

static void choices_follow_the_arrays_and_then_the_defaults(void **state) {
    (void)state;
    const char *image = family_with("`n`: {}, `order`: {`choices`: [`first`, `last`], `default`: `last`},"
                                    "`element`: {`choices`: [`f32`, `u8`]}, `passes`: {`default`: 2}",
                                    "`a`: {`type`: `element`, `role`: `input`,"
                                    "      `count`: [`3 if order == 'first' else n`, `n if order == 'first' else 3`]}");
    assert_string_equal(INFER(image, NULL, ARRAY_OF("u8", 3, 9)), "n=9,order=first,element=u8,passes=2");
    assert_string_equal(INFER(image, NULL, ARRAY_OF("f32", 3, 3)), "n=3,order=last,element=f32,passes=2");
    assert_string_equal(INFER(image, "order=first", ARRAY_OF("f32", 3, 3)), "n=3,order=first,element=f32,passes=2");
    assert_contains(INFER(image, NULL, ARRAY_OF("u8", 9, 4)), "[9, 4], but should have [9, 3]");

    const char *undecided =
        family_with("`mode`: {`choices`: [`fast`, `exact`]}", "`a`: {`type`: `u8`, `count`: 1, `role`: `input`}");
    assert_contains(INFER(undecided, NULL, ARRAY_OF("u8", 1)), "fit both mode=fast and mode=exact");
}

static void a_family_with_ranks_is_taken_to_run_alone(void **state) {
    (void)state;
    test_folder();
    assert_string_equal(
        INFER("mask_iou", NULL, ARRAY_OF("f32", 15, 256, 128), ARRAY_OF("f32", 15), ARRAY_OF("i64", 15)),
        "masks=15,height=256,width=128,world=1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(extents_give_dimensions_and_must_agree),
        cmocka_unit_test(a_formula_is_solved_when_it_has_one_answer),
        cmocka_unit_test(choices_follow_the_arrays_and_then_the_defaults),
        cmocka_unit_test(a_family_with_ranks_is_taken_to_run_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
