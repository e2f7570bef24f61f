#include "kernels/space/space.h"

#include "kernels/model/config.h"
#include "tests/support/families.h"

/* Of the parameters A, B, C..., each with the values 0 to 9. */
static family *family_of(int parameter_count, const char *constraints) {
    const char *parameters = "";
    for (int i = 0; i < parameter_count; i++) {
        parameters = test_format("%s`%c`: `range(10)`,", parameters, 'A' + i);
    }
    return load_family(
        test_format("{`format`: 1, `name`: `f`, `shape`: {`n`: {}}, `parameters`: {%s}, `constraints`: [%s]}",
                    parameters, constraints));
}

static problem problem_of(const family *family) {
    return (problem){family, {{12}}, gpu_typical(90)};
}

/* The size, which is 0 for a space that is only sampled. Its samples must be legal and differ. */
static uint64_t size_of(int parameter_count, const char *constraints) {
    family *loaded = family_of(parameter_count, constraints);
    problem asked = problem_of(loaded);
    error err;
    space *built = space_build(&asked, &err);
    assert_ok(built, err);

    rng rng = {7};
    config samples[8];
    bool differ = false;
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        assert_true(space_sample(built, &rng, &samples[i]));
        assert_true(space_contains(built, &samples[i]));
        differ |= !config_equal(&samples[i], &samples[0]);
    }
    assert_true(differ);

    uint64_t size = space_size(built);
    space_free(built);
    family_free(loaded);
    return size;
}

/* Trying all 10^12 combinations would exhaust the search's effort, and leave the space merely sampled. */
static void huge_products_are_pruned_multiplied_or_sampled(void **state) {
    (void)state;
    assert_int_equal(size_of(12, "`A == L == B == K == C == J == D == I == E == H == F == G`"), 10);
    assert_int_equal(size_of(12, "`A < B`"), 450000000000);
    assert_int_equal(size_of(12, "`(A + B + C + D + E + F + G + H + I + J + K + L) % 2 == 0`"), 0);
}

static void an_empty_space_names_the_constraint_that_emptied_it(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"`A > 4`, `B > A`, `B < 3`, `A + B > 0`", "the constraint \"B < 3\" leaves none"},
        {"`A > 1 and B < 0`, `A < 1`", "the constraint \"A > 1 and B < 0\" leaves none"},
        {"`A > 0`, `n > 100`, `B > 0`", "the constraint \"n > 100\" leaves none"},
        {"`A > 0`, `A + 'x' > 0`", "\"A + 'x' > 0\" cannot be evaluated: arithmetic needs numbers"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        family *loaded = family_of(3, rows[i][0]);
        problem asked = problem_of(loaded);
        error err;
        assert_null(space_build(&asked, &err));
        assert_contains(err.message, rows[i][1]);
        family_free(loaded);
    }
}

static void pruning_narrows_only_the_search_and_never_to_nothing(void **state) {
    (void)state;
    family *loaded = load_family("{`format`: 1, `name`: `f`, `shape`: {`n`: {}}, `constraints`: [`A > 1`],"
                                 " `parameters`: {`A`: `range(10)`, `B`: `range(10)`},"
                                 " `prune`: [`A < 5`, `A > n`, `B == A`]}");
    problem asked = problem_of(loaded);
    error err;
    space *legal = space_build(&asked, &err);
    space *searched = space_build_for_search(&asked, &err);
    assert_ok(legal && searched, err);
    assert_int_equal(space_size(legal), 80);
    assert_int_equal(space_size(searched), 3);

    const config pruned = {{7, 7}};
    assert_true(problem_allows(&asked, &pruned, NULL) && space_contains(legal, &pruned));
    assert_false(space_contains(searched, &pruned));
    assert_true(space_contains(searched, &(config){{3, 3}}));
    space_free(legal);
    space_free(searched);
    family_free(loaded);

    loaded = load_family(
        "{`format`: 1, `name`: `f`, `shape`: {`n`: {}}, `parameters`: {`A`: [1, 2]}, `prune`: [`A < 'x'`]}");
    asked = problem_of(loaded);
    assert_null(space_build_for_search(&asked, &err));
    assert_contains(err.message, "\"A < 'x'\" cannot be evaluated");
    family_free(loaded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(huge_products_are_pruned_multiplied_or_sampled),
        cmocka_unit_test(an_empty_space_names_the_constraint_that_emptied_it),
        cmocka_unit_test(pruning_narrows_only_the_search_and_never_to_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
