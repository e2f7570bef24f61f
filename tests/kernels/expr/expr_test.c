#include "kernels/expr/expr.h"

#include "tests/support/testing.h"

/* With n = 7, zero = 0 and layout = 'chw'. Gives the value as text, or the error's message. */
static const char *evaluate(const char *source) {
    arena nodes = {0};
    const scope *names = NULL;
    bindings slots = {.slots = {value_int(7), value_int(0), value_string("chw")}};
    error err;
    assert_ok(scope_add_slot(&names, "n", 0, &nodes, &err) && scope_add_slot(&names, "zero", 1, &nodes, &err) &&
                  scope_add_slot(&names, "layout", 2, &nodes, &err),
              err);

    value result;
    text spelt = {0};
    const expr *parsed = expr_parse(source, names, &nodes, &err);
    if (parsed && expr_evaluate(parsed, &slots, &nodes, &result, &err)) {
        value_format(result, &spelt);
    } else {
        text_append(&spelt, err.message);
    }

    const char *kept = test_keep(&spelt);
    arena_free(&nodes);
    return kept;
}

static void results_are_pythons(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"1 + 2 * n", "15"},
        {"n / 2", "3.5"},
        {"n\u00A0 \u00A0+ 1", "8"},
        {"[len([' for x in (']) for before in range(2)]", "[1, 1]"},
        {"-n // 2", "-4"},
        {"-n % 3", "2"},
        {"n % -3", "-2"},
        {"n % 2.5", "2.0"},
        {"-7.5 // 2", "-4.0"},
        {"[-4.0 % 2, -0.0 // 2, abs(-0.0)]", "[0.0, -0.0, 0.0]"},
        {"(2 ** 53 + 1) / 3", "3002399751580331.0"},
        {"+(-9223372036854775807 - 1)", "-9223372036854775808"},
        {"[n] * (n > 0)", "[7]"},
        {"max([[n]])", "[7]"},
        {"-2 ** 2", "-4"},
        {"2 ** 3 ** 2", "512"},
        {"2 ** -1", "0.5"},
        {"(-1) ** 9000000000000000001", "-1"},
        {"1 << 62 >> 61 | 4 ^ 1 & n", "7"},
        {"~n", "-8"},
        {"32 <= n * 2 <= 1024", "false"},
        {"1 < n < 8 != 9", "true"},
        {"2**53 + 1 > 2.0**53", "true"},
        {"zero and 1 // zero", "0"},
        {"zero or 'none'", "none"},
        {"not n == 3", "true"},
        {"1 // zero if zero else n", "7"},
        {"layout == 'chw' and layout != 1", "true"},
        {"n in (1, 7) and layout not in ['hwc']", "true"},
        {"True + True", "2"},
        {"0x10 + 1_000 + 1e1", "1026.0"},
        {"list(range(32, 128 + 1, 32))", "[32, 64, 96, 128]"},
        {"range(n, 0, -3)", "[7, 4, 1]"},
        {"range(5, 2)", "[]"},
        {"[1] + [2 * i for i in range(1, n) if i % 2]", "[1, 2, 6, 10]"},
        {"[[j for j in range(i)] for i in range(3)]", "[[], [0], [0, 1]]"},
        {"[n for n in range(n - 5)] * 2", "[0, 1, 0, 1]"},
        {"(n,)[-1] + (n)", "14"},
        {"min(n, 3, 5) + max([1, 2.5]) + sum(i for i in range(4)) + len([0]) + abs(-1)", "13.5"},
        {"int(-2.7) + float(1)", "-1.0"},
        {"[cdiv(n, 2), cdiv(zero, 2), cdiv(-n, 2), round_up(n, 4)]", "[4, 0, -3, 8]"},
        {"-9223372036854775807 - 1", "-9223372036854775808"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(evaluate(rows[i][0]), rows[i][1]);
    }
}

static void mistakes_are_named(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"2 ** 63", "does not fit in 64 bits"},
        {"n << 61", "does not fit in 64 bits"},
        {"(-9223372036854775807 - 1) // -1", "does not fit in 64 bits"},
        {"9223372036854775808", "does not fit in 64 bits"},
        {"int(1e19)", "does not fit in 64 bits"},
        {"1e308 * 10", "not a finite number"},
        {"n % zero", "division by zero"},
        {"layout + 1", "arithmetic needs numbers, not a string"},
        {"layout < 1", "cannot order a string and an integer"},
        {"[1][n]", "index 7 is outside a list of 1"},
        {"layuot == 'chw'", "\"layuot\" is not defined here; did you mean \"layout\"?"},
        {"cdvi(n, 2)", "did you mean \"cdiv\"?"},
        {"cdiv(n)", "cdiv() cannot take 1 arguments"},
        {"n > 1 && n < 9", "write \"and\" for \"&&\""},
        {"n \u2013 1", "write \"-\" for \"\u2013\""},
        {"[n for 1 in [2]]", "expected a name after for"},
        {"n = 7", "expected an operator, found \"=\""},
        {"(n + 1", "expected ), found the end"},
        {"", "expected a value, found the end"},
        {"1024f", "\"1024f\" is not a number"},
        {"'chw", "closing quote"},
        {"range(10 ** 12)", "more than 1048576 items"},
        {"sum(sum(range(10 ** 4)) for i in range(10 ** 6))", "takes more than"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_contains(evaluate(rows[i][0]), rows[i][1]);
    }
}

static void depth_is_bounded(void **state) {
    (void)state;
    static const char *const pieces[] = {"(", "-", "not ", "n + ", "2 ** ", "n if n else ", "[", "abs("};
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        text source = {0};
        for (int repeat = 0; repeat < 5000; repeat++) {
            text_append(&source, pieces[i]);
        }
        assert_contains(evaluate(text_string(&source)), "nested more than 200 deep");
        text_free(&source);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_are_pythons),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(depth_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
