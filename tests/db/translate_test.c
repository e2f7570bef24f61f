/* Translated constraints, compiled and run, against the evaluator that the other doors use. */
#include <inttypes.h>
#include <string.h>

#include "base/embedded.h"
#include "base/rng.h"
#include "db/header/translate.h"
#include "tests/db/compiler.h"
#include "tests/db/fixture.h"

extern const embedded_file header_parts[];

static const int64_t extents[] = {0, 1, 2, 3, 7, 12, 64, 1023, 1024, 2147483904, (INT64_C(1) << 53) + 1, INT64_MAX};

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
};

static const char *random_expression(rng *rng, int depth) {
    static const char *const leaves[] = {"m", "n",  "n", "B",   "-m",   "(-n - 1)", "0",
                                         "1", "-1", "3", "0.5", "-2.5", "64"};
    static const char *const forms[] = {
        "(# + #)",    "(# - #)",        "(# * #)",         "(# / #)",       "(# // #)",  "(# % #)",
        "((#) ** #)", "(# << #)",       "(# >> #)",        "(# & #)",       "(# | #)",   "(# ^ #)",
        "(# < #)",    "(# >= #)",       "(# == #)",        "(# and #)",     "(# or #)",  "(not #)",
        "(~#)",       "abs(#)",         "int(#)",          "float(#)",      "min(#, #)", "max(#, #)",
        "cdiv(#, #)", "round_up(#, #)", "(# if # else #)", "(# in [#, #])", "[#, #][#]",
    };
    if (depth == 0) {
        return leaves[rng_below(rng, COUNT_OF(leaves))];
    }

    const char *result = "";
    for (const char *at = forms[rng_below(rng, COUNT_OF(forms))]; *at; at++) {
        result = *at == '#' ? test_format("%s%s", result, random_expression(rng, (int)rng_below(rng, (uint64_t)depth)))
                            : test_format("%s%c", result, *at);
    }
    return result;
}

static family *family_with(const char *constraint) {
    return fixture_family(
        "f", test_format("`shape`: {`m`: {`min`: 0}, `n`: {`min`: 0}, `layout`: {`choices`: [`row`, `column`]}},"
                         "`parameters`: {`B`: [4]}, `constraints`: [`%s`]",
                         constraint));
}

static problem problem_at(const family *family, size_t index) {
    size_t count = COUNT_OF(extents);
    return (problem){family, {{extents[index % count], extents[index / count], (int64_t)(index % 5 % 2)}}, H100.gpu};
}

/* Appends a function that prints the constraint's truth at every shape, and what it should print. */
static void add_case(const char *constraint, size_t number, text *source, text *expected) {
    family *family = family_with(constraint);
    arena arena = {0};
    translation left;
    error err;
    assert_ok(
        translate_constraint(family, &family->default_config, family->constraints[0].condition, &arena, &left, &err),
        err);
    text_printf(source, "static int holds_%zu(const int64_t *shape) { (void)shape; return tuner_holds(%s); }\n", number,
                left.code ? left.code : test_format("tuner_int(%d)", left.holds));

    for (size_t i = 0; i < COUNT_OF(extents) * COUNT_OF(extents); i++) {
        problem problem = problem_at(family, i);
        text_append(expected, problem_allows(&problem, &family->default_config, &err) ? "1" : "0");
    }
    text_append(expected, "\n");
    arena_free(&arena);
    family_free(family);
}

static void append_main(size_t case_count, text *source) {
    text_append(source, "static const int64_t shapes[][3] = {");
    for (size_t i = 0; i < COUNT_OF(extents) * COUNT_OF(extents); i++) {
        const int64_t *values = (int64_t[]){extents[i % COUNT_OF(extents)], extents[i / COUNT_OF(extents)]};
        text_printf(source, "{%" PRId64 ", %" PRId64 ", %zu},", values[0], values[1], i % 5 % 2);
    }
    text_append(source,
                "};\nstatic void show(int (*holds)(const int64_t *)) {\n"
                "    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) putchar('0' + holds(shapes[i]));\n"
                "    putchar('\\n');\n}\nint main(void) {\n");
    for (size_t i = 0; i < case_count; i++) {
        text_printf(source, "    show(holds_%zu);\n", i);
    }
    text_append(source, "    return 0;\n}\n");
}

static void a_translation_agrees_with_the_evaluator(void **state) {
    (void)state;
    enum {
        CASES = 600,
        LINE = COUNT_OF(extents) * COUNT_OF(extents) + 1
    };
    const char *folder = test_folder();
    test_write(folder, "arithmetic.h", embedded_find(header_parts, "header/arithmetic.h")->data);

    text source = {0};
    text expected = {0};
    text_printf(
        &source,
        "#include <stdio.h>\n#include \"arithmetic.h\"\n"
        "static const struct { int compute_capability, sm_count, shared_memory_limit; } gpu[] = {{90, 132, %d}};\n",
        H100.gpu.shared_memory_limit);
    rng rng = {7};
    const char *constraints[CASES];
    for (size_t i = 0; i < CASES; i++) {
        constraints[i] = i < COUNT_OF(written) ? written[i]
                                               : test_format(i % 2 ? "n * 0 == 0 and %s" : "n * 0 == 0 and %s %% 3 < 1",
                                                             random_expression(&rng, 3));
        add_case(constraints[i], i, &source, &expected);
    }
    append_main(CASES, &source);

    const char *found = assert_exit(run_program(compiler_build(LANGUAGE_CPP11, folder, source.data, "-ftrapv")), 0).out;
    assert_int_equal(strlen(found), expected.length);
    for (size_t i = 0; i < expected.length; i++) {
        if (found[i] != expected.data[i]) {
            shape shape = problem_at(NULL, i % LINE).shape;
            fail_msg("%s at m=%" PRId64 ", n=%" PRId64, constraints[i / LINE], shape.values[0], shape.values[1]);
        }
    }
    text_free(&source);
    text_free(&expected);
}

static void what_c_cannot_say_is_refused_by_name(void **state) {
    (void)state;
    const char *refused[] = {"sum([i for i in range(n)]) < 9", "len([d for d in [m, n] if d > 1]) == 1",
                             "[m, n] == [1, 2]"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        test_folder();
        family *family = family_with(refused[i]);
        fixture_tune(NULL, family, H100, "m=1,n=2,layout=row", "", 1);
        assert_contains(assert_exit(run_tuner("export"), 1).err,
                        test_format("the constraint \"%s\" of f cannot go into a header", refused[i]));
        family_free(family);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_translation_agrees_with_the_evaluator),
        cmocka_unit_test(what_c_cannot_say_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
