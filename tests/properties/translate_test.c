/* Constraints as a header has them, compiled and run, against the evaluator that the command line uses. */
#include "api/export/header/translate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/embedded.h"
#include "tests/db/fixture.h"
#include "tests/properties/expressions.h"
#include "tests/support/compiler.h"

extern const embedded_file export_parts[];

static const int64_t extents[] = {0, 1, 2, 3, 7, 12, 64, 1023, 1024, 2147483904, (INT64_C(1) << 53) + 1, INT64_MAX};

enum {
    CASES = 600,
    SHAPES = COUNT_OF(extents) * COUNT_OF(extents)
};

static const char *const written[] = {
    "32 <= B * n <= 1024",
    "n % ((B * 3) / 8) == 0",
    "n // -3 * -3 + n % -3 == n",
    "cdiv(n, B) * B == round_up(n, B) and cdiv(m, 2.5) < 4",
    "n * n * n > 0",
    "m == 0 or n / m > 1.5",
    "n + 1 > 9007199254740992.0",
    "layout == 'column' and n % B == 0 or layout < 'd' and m",
    "n in [1, 7, B * 16] and m not in (0, n)",
    "n in range(3, m, 4) or m in range(n) or n in range(m, 0, -1)",
    "n in [2 ** i for i in range(B * 3)]",
    "[1, m, 3][n - 2] > 1",
    "B in ([4, 8] if n > 7 else [1])",
    "sum([d % 2 for d in [m, n] + [B]]) == 1",
    "max(m, n, 5) - min([m, n]) < len([m, 1 // n])",
    "len(list([d for d in (m, n) if B > 2])) == 2 and n",
    "sum([i * n for i in range(B) if i % 2]) < 50",
    "B * 1024 * n <= shared_memory_limit and compute_capability >= 90 and n < 2 * sm_count",
    "int(n / 2) == abs(-n) >> 1 and float(m) ** 0.5 < 3",
    "B == 4 or len(range(n))",
    "min([s for s in [8, 16, 2] if s >= n]) + max([0.5] + [m // s for s in [0, 3, B] if s < n - 1 and s])",
    "sum(m // s for s in [0, 2, 5] if s >= n) * len([1 // s for s in [0, 1, 7] if s > m - 2])",
    "max(s for s in [1, 2] if s // n)",
    "both * sum(both + i for i in [n, 1]) if n else least",
    "n > 3 or min([n] + [1 // (B - 4)])",
};

static const char program_start[] =
    "#include <stdio.h>\n"
    "#include \"arithmetic.h\"\n"
    "static const struct { int compute_capability, sm_count, shared_memory_limit; } gpu[] = {{90, 132, 232448}};\n"
    "static void show(tuner_value a) {\n"
    "    if (a.kind == TUNER_IS_INT) printf(\"%lld\\n\", (long long)a.integer);\n"
    "    else if (a.kind == TUNER_IS_REAL) printf(\"%a\\n\", a.real + 0.0);\n"
    "    else puts(\"invalid\");\n"
    "}\n";

static shape shape_at(size_t index) {
    return (shape){{extents[index % COUNT_OF(extents)], extents[index / COUNT_OF(extents)], (int64_t)(index % 5 % 2)}};
}

/* In the words of `show`. The sign of a zero decides no constraint. */
static void append_value(const family *family, size_t shape_index, bool truth_only, text *out) {
    bindings bindings;
    problem_bind(&(problem){family, shape_at(shape_index), H100.gpu}, &family->default_config, &bindings);
    arena lists = {0};
    value result;
    error ignored;
    bool valid = expr_evaluate(family->constraints[0].condition, &bindings, &lists, &result, &ignored);

    if (truth_only) {
        text_printf(out, "%d\n", valid && value_truth(result));
    } else if (!valid) {
        text_append(out, "invalid\n");
    } else if (result.kind == VALUE_FLOAT) {
        text_printf(out, "%a\n", result.real + 0.0);
    } else {
        text_printf(out, "%" PRId64 "\n", result.integer);
    }
    arena_free(&lists);
}

/* Appends a function that gives the constraint's value, and what that should be at every shape. */
static void add_case(const char *constraint, size_t number, text *source, text *expected) {
    family *family = fixture_family(
        "f", test_format("`shape`: {`m`: {`min`: 0}, `n`: {`min`: 0}, `layout`: {`choices`: [`row`, `column`]}},"
                         "`parameters`: {`B`: [4]}, `define`: {`least`: `min(m, n) // B`, `both`: `least + m // n`}, "
                         "`constraints`: [`%s`]",
                         constraint));
    arena arena = {0};
    translation left;
    translation_block block = {.out = source};
    text_printf(source, "static tuner_value case_%zu(const int64_t *shape) {\n", number);
    error err;
    assert_ok(translate_constraint(family, &family->default_config, family->constraints[0].condition, &block, &arena,
                                   &left, &err) ||
                  error_prefix(&err, "%s", constraint),
              err);
    text_printf(source, "(void)shape; return %s; }\n",
                left.code ? left.code : test_format("tuner_int(%d)", left.holds));

    for (size_t i = 0; i < SHAPES; i++) {
        append_value(family, i, !left.code, expected);
    }
    free(block.named.items);
    arena_free(&arena);
    family_free(family);
}

static void append_main(text *source) {
    text_append(source, "static const int64_t shapes[][3] = {");
    for (size_t i = 0; i < SHAPES; i++) {
        shape each = shape_at(i);
        text_printf(source, "{%" PRId64 ", %" PRId64 ", %" PRId64 "},", each.values[0], each.values[1], each.values[2]);
    }
    text_append(source, "};\nint main(void) {\n");
    for (size_t i = 0; i < CASES; i++) {
        text_printf(source, "    for (int i = 0; i < %d; i++) show(case_%zu(shapes[i]));\n", SHAPES, i);
    }
    text_append(source, "    return 0;\n}\n");
}

static void compare_with_the_evaluator(rng *rng) {
    static const char *const numbers[] = {"m", "n", "n", "B", "(-m)", "(-n - 1)", "sm_count"};
    const vocabulary words = {numbers, COUNT_OF(numbers), "layout", .fixed_lists = true};
    const char *constraints[CASES];
    text source = {0};
    text values = {0};
    text_append(&source, program_start);
    for (size_t i = 0; i < CASES; i++) {
        constraints[i] = i < COUNT_OF(written) ? written[i] : draw_expression(rng, &words, draw_between(rng, 1, 3));
        add_case(constraints[i], i, &source, &values);
    }
    append_main(&source);

    const char *folder = test_folder();
    test_write(folder, "arithmetic.h", embedded_find(export_parts, "kernels/expr/arithmetic.h")->data);
    const char *program = compiler_build(LANGUAGE_CPP11, folder, test_keep(&source), "-ftrapv");
    char *found_lines = test_format("%s", assert_exit(run_program(program), 0).out);
    char *expected_lines = test_keep(&values);
    for (size_t i = 0; i < (size_t)CASES * SHAPES; i++) {
        const char *found = strsep(&found_lines, "\n");
        const char *expected = strsep(&expected_lines, "\n");
        assert_non_null(found);
        if (!string_equal(found, expected)) {
            shape at = shape_at(i % SHAPES);
            fail_case("%s\nat m=%" PRId64 ", n=%" PRId64 ", layout=%s\nthe evaluator: %s\nthe header:    %s",
                      constraints[i / SHAPES], at.values[0], at.values[1], at.values[2] ? "column" : "row", expected,
                      found);
        }
    }
}

static void a_translation_agrees_with_the_evaluator(void **state) {
    (void)state;
    property_check(compare_with_the_evaluator, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_translation_agrees_with_the_evaluator)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
