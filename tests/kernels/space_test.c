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

static uint64_t count_by_brute_force(const problem *problem) {
    uint64_t count = 0;
    for (int number = 0; number < 10000; number++) {
        config digits = {{(uint16_t)(number % 10), (uint16_t)(number / 10 % 10), (uint16_t)(number / 100 % 10),
                          (uint16_t)(number / 1000)}};
        error why;
        count += problem_allows(problem, &digits, &why);
    }
    return count;
}

static const char *random_constraint(rng *rng) {
    static const char *const joins[] = {"+", "*", "%", "-", "//"};
    static const char *const tests[] = {"<", "!=", ">=", "< n and 2 <", "== 0 or 7 =="};
    char names[3];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        names[i] = "ABCDn3"[rng_below(rng, 6)];
    }
    return test_format("`%c %s %c %s %c`", names[0], joins[rng_below(rng, 5)], names[1], tests[rng_below(rng, 5)],
                       names[2]);
}

static void assert_lists_each_once(const problem *problem, const space *space) {
    bool seen[10000] = {false};
    for (uint64_t i = 0; i < space_size(space); i++) {
        config listed = space_at(space, i);
        int number = listed.index[0] + 10 * listed.index[1] + 100 * listed.index[2] + 1000 * listed.index[3];
        error why;
        assert_ok(problem_allows(problem, &listed, &why), why);
        assert_false(seen[number]);
        seen[number] = true;
    }
}

static void a_space_is_what_brute_force_finds(void **state) {
    (void)state;
    rng rng = {1};
    int nonempty = 0;
    for (int round = 0; round < 60; round++) {
        const char *first = random_constraint(&rng);
        family *loaded = family_of(4, test_format("%s, %s", first, random_constraint(&rng)));
        problem asked = problem_of(loaded);
        error err;
        space *built = space_build(&asked, &err);

        assert_int_equal(built ? space_size(built) : 0, count_by_brute_force(&asked));
        if (built) {
            assert_lists_each_once(&asked, built);
            nonempty++;
        }
        space_free(built);
        family_free(loaded);
    }
    assert_in_range(nonempty, 20, 59);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_space_is_what_brute_force_finds),
        cmocka_unit_test(huge_products_are_pruned_multiplied_or_sampled),
        cmocka_unit_test(an_empty_space_names_the_constraint_that_emptied_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
