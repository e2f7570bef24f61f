/* The evaluator against a real Python: the same type and the same bits, or an error from both. */
#include "kernels/expr/expr.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tests/properties/expressions.h"
#include "tests/support/process.h"

enum {
    CASES = 5000
};

static const char *const numbers[] = {"a", "b", "c", "d", "e", "f", "x", "y"};

typedef struct {
    arena arena;
    const scope *names;
    bindings bindings;
} variables;

/* Small integers, then integers of any width, then fractions. */
static value draw_value(rng *rng, size_t position) {
    if (position < 4) {
        return value_int(draw_between(rng, -9, 9));
    }
    int64_t bits = (int64_t)rng_next(rng) >> draw_between(rng, 0, position == 4 ? 8 : 60);
    return position < 6 ? value_int(bits) : value_float(ldexp((double)bits, draw_between(rng, -64, 0)));
}

/* Appends the line that assigns them in Python. */
static void draw_variables(rng *rng, variables *drawn, text *script) {
    error err;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        assert_ok(scope_add_slot(&drawn->names, numbers[i], i, &drawn->arena, &err), err);
        drawn->bindings.slots[i] = draw_value(rng, i);
        text_printf(script, "%s = ", numbers[i]);
        value_format(drawn->bindings.slots[i], script);
        text_append(script, "; ");
    }
    assert_ok(scope_add_slot(&drawn->names, "layout", COUNT_OF(numbers), &drawn->arena, &err), err);
    drawn->bindings.slots[COUNT_OF(numbers)] = value_string("column");
    text_append(script, "layout = 'column'\n");
}

/* In the words of evaluate.py. */
static const char *describe(value result) {
    switch (result.kind) {
    case VALUE_FLOAT:
        return test_format("float %.17g", result.real);
    case VALUE_STRING:
        return test_format("str of %zu", strlen(result.string));
    case VALUE_LIST:
        return test_format("list of %u", result.count);
    default:
        return test_format("%s %" PRId64, result.kind == VALUE_BOOL ? "bool" : "int", result.integer);
    }
}

static const char *evaluate(const char *source, const variables *given, error *err) {
    arena nodes = {0};
    bindings bindings = given->bindings;
    value result;
    const expr *parsed = expr_parse(source, given->names, &nodes, err);
    bool ok = parsed && expr_evaluate(parsed, &bindings, &nodes, &result, err);
    const char *described = ok ? describe(result) : "error";
    arena_free(&nodes);
    return described;
}

static void compare_with_python(rng *rng) {
    variables given = {0};
    text script = {0};
    draw_variables(rng, &given, &script);
    int assignments_length = (int)script.length;

    const char *sources[CASES];
    for (size_t i = 0; i < CASES; i++) {
        vocabulary words = {numbers, COUNT_OF(numbers), "layout", .bare = i % 2};
        sources[i] = draw_expression(rng, &words, draw_between(rng, 1, 4));
        text_printf(&script, "%s\n", sources[i]);
    }
    const char *path = test_write(test_folder(), "expressions", script.data);
    char *lines = test_format("%s", assert_exit(run_program("python3", "tests/properties/evaluate.py", path), 0).out);

    size_t errors = 0;
    for (size_t i = 0; i < CASES; i++) {
        error err = {0};
        const char *found = evaluate(sources[i], &given, &err);
        const char *expected = strsep(&lines, "\n");
        assert_non_null(expected);
        if (!string_equal(found, expected)) {
            fail_case("%.*s%s\nPython: %s\ntuner:  %s %s", assignments_length, script.data, sources[i], expected, found,
                      err.message);
        }
        errors += string_equal(found, "error");
    }
    assert_in_range(errors, CASES / 20, CASES / 2);
    text_free(&script);
    arena_free(&given.arena);
}

static void an_expression_means_what_it_does_in_python(void **state) {
    (void)state;
    property_check(compare_with_python, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(an_expression_means_what_it_does_in_python)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
