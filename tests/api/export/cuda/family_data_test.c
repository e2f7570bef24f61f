/* The planner that is pasted into an export must make, of the exported data, the very plans that tuner verified. */
#include "api/export/cuda/family_data.h"
#include "api/export/header/header.h"

#include "api/export/cuda/runtime_code.h"
#include "base/embedded.h"
#include "base/rng.h"
#include "kernels/manifest/catalog.h"
#include "kernels/plan/plan.h"
#include "kernels/space/space.h"
#include "tests/api/export/cuda/print_plan.h"
#include "tests/support/compiler.h"
#include "tests/support/families.h"

extern const embedded_file runtime_sources[];

typedef struct {
    text code;
    text samples; /* The rows of a table in C++. */
    text expected;
} comparison;

static void add_variant(comparison *comparison, const problem *problem, const config *config) {
    static size_t count;
    bindings bound = {0};
    problem_bind(problem, config, &bound);

    text slots = {0};
    data_writer writer = {.definitions = &comparison->code};
    text_printf(&comparison->code, "namespace sample_%zu {\n", ++count);
    value list = value_list(bound.slots, (uint32_t)(SLOT_FIRST_SCALAR + problem->family->scalar_count));
    data_append_value(&writer, &list, &slots);
    data_writer_free(&writer);
    text_printf(&comparison->code, "const value slots = %s;\n}\n", test_keep(&slots));
    text_printf(&comparison->samples, "{&of_%s::spec, sample_%zu::slots},\n", problem->family->name, count);

    error err;
    plan *built = plan_build(problem, config, &problem->family->steps, &err);
    print_plan(built, &comparison->expected);
    plan_free(built);
}

/* A few legal configurations at each of its shapes. */
static void add_family(comparison *comparison, const char *name_or_path) {
    error err;
    family *opened = catalog_open(name_or_path, &err);
    if (!opened) {
        fail_msg("%s", err.message);
        return;
    }
    text spec = {0};
    data_writer writer = {.definitions = &comparison->code};
    text_printf(&comparison->code, "namespace of_%s {\n", opened->name);
    data_append_spec(&writer, opened, &spec);
    data_writer_free(&writer);
    text_printf(&comparison->code, "const plan_spec spec = %s;\n}\n", test_keep(&spec));

    rng rng = {1};
    for (size_t i = 0; i < opened->shape_count; i++) {
        problem problem = {opened, opened->shapes[i], gpu_typical(90)};
        space *legal = space_build_for_search(&problem, &err);
        assert_ok(legal, err);
        for (int sample = 0; sample < 3; sample++) {
            config chosen;
            assert_true(space_sample(legal, &rng, &chosen));
            add_variant(comparison, &problem, &chosen);
        }
        space_free(legal);
    }
    family_free(opened);
}

static void assert_same_plans(comparison *comparison) {
    text header = {0};
    error err;
    header_append_rule(&header);
    text_append(&header, embedded_find(runtime_sources, "cuda/parts/interface.cuh")->data);
    assert_ok(runtime_code_begin(&header, &err), err);
    text_printf(&header,
                RUNTIME_OPENING "%s%s\nstruct sample { const plan_spec *spec; value slots; };\n"
                                "const sample samples[] = {\n%s};\n" RUNTIME_CLOSING
                                "namespace exported = TUNER_RUNTIME;\n",
                test_read("tests/api/export/cuda/print_plan.h"), text_string(&comparison->code),
                text_string(&comparison->samples));
    runtime_code_end(&header);

    const char *folder = test_folder();
    test_write(folder, "plans.h", header.data);
    const char *program = test_format("%s/program", folder);
    assert_exit(run_program("g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-Og", "-I", folder, "-isystem",
                            test_format("%s/include", TUNER_BUILD_CUDA_HOME), "tests/api/export/cuda/print_plans.cc",
                            "-o", program),
                0);

    const char *expected = test_write(folder, "expected", comparison->expected.data);
    assert_exit(run_program("diff", expected, test_write(folder, "found", assert_exit(run_program(program), 0).out)),
                0);
    text_free(&header);
    text_free(&comparison->code);
    text_free(&comparison->samples);
    text_free(&comparison->expected);
}

/* Every kind of expression, and at n = 3 and n = 300 an argument that has no value or does not fit. */
static const char *write_formulas(void) {
    static const char *const formulas[] = {
        "-n + ~n + abs(5 - n) + int(n / 2) + float(n) / 8",
        "(-n) // 4 + (-n) % 4 + n ** 2 + (n << 3) + (n >> 1) + (n & 6) + (n | 9) + (n ^ 5)",
        "cdiv(n, 4) + round_up(n, 4) + min(n, 6) + max([n, 6]) + sum(range(n)) + len(list(range(n, 0, -2)))",
        "(n < 7) + 2 * (n <= 7) + 4 * (n > 7) + 8 * (n >= 7) + 16 * (n == 7) + 32 * (n != 7) + 64 * (not n % 2)",
        "(n % 2 and 5) + (n % 2 or 9) + (n > 8 and 1 // (n > 8)) + (n if n > 5 else 0.5)",
        "([n, 1] + [2] * n)[-n] + (n in [2, 7]) + 2 * ([n] == [7]) + 4 * (KIND == 'b') + 8 * (KIND < 'b')",
        "sum([i * j for i in range(n % 9) if i % 2] + [len([j for j in range(n) if j < 4])])",
        "1 / (n - 3) + bias",
    };
    const char *arguments = "{`u8`: `n`}, {`bool`: `[i for i in range(n) if i > 5]`}";
    for (size_t i = 0; i < COUNT_OF(formulas); i++) {
        arguments = test_format("%s, {`f64`: `%s`}", arguments, formulas[i]);
    }
    return write_family(test_format(
        "{`format`: 1, `name`: `formulas`, `source`: `plumbing.cu`, `shape`: {`n`: {}}, `scalars`: {`bias`: 0.25},"
        " `parameters`: {`KIND`: [`a`, `b`]}, `shapes`: [{`n`: 2}, {`n`: 3}, {`n`: 7}, {`n`: 12}, {`n`: 300}],"
        " `buffers`: {`y`: {`type`: `'f64' if n > 5 else 'bf16'`, `count`: [2, `n`], `role`: `output`}},"
        " `steps`: [{`for`: `j`, `in`: `range(3)`, `steps`: [{`lane`: `j %% 2`, `id`: `set`, `after`: [`set`],"
        "     `memset`: {`buffer`: `y`, `offset`: `j`}, `value`: `j`, `count`: `j`},"
        "   {`copy`: {`buffer`: `y`, `offset`: `n`}, `to`: `y`, `after`: [`set`]},"
        "   {`kernel`: `k<KIND, j>`, `grid`: [`j`, 2], `block`: [1, 2, 3], `args`: [%s,"
        "     {`tensor_map`: `y`, `extents`: [`n`, 2], `strides`: [`n`], `box`: [1, 1]}]}]}],"
        " `reference`: [{`memset`: `y`}]}",
        arguments));
}

static void exported_families_give_the_tuners_own_plans(void **state) {
    (void)state;
    comparison comparison = {0};
    add_family(&comparison, write_formulas());
    assert_contains(comparison.expected.data, "refused");
    assert_contains(comparison.expected.data, "after");

    add_family(&comparison, "examples/rank_sum");

    catalog built_in;
    error err;
    assert_ok(catalog_list(&built_in, &err), err);
    for (size_t i = 0; i < built_in.count; i++) {
        add_family(&comparison, built_in.names[i]);
    }
    catalog_free(&built_in);
    assert_same_plans(&comparison);
}

/* Unfolded, the constant would have 2^40 items, and so would the square. */
static void lists_that_share_their_items_stay_small(void **state) {
    (void)state;
    const char *definitions = "`square`: `[[n] * n] * n`, `pair_0`: `[7]`";
    for (int i = 1; i <= 40; i++) {
        definitions = test_format("%s, `pair_%d`: `[pair_%d, pair_%d]`", definitions, i, i - 1, i - 1);
    }
    comparison comparison = {0};
    add_family(&comparison,
               write_family(test_format(
                   "{`format`: 1, `name`: `lists`, `source`: `plumbing.cu`, `shape`: {`n`: {}}, `define`: {%s},"
                   " `shapes`: [{`n`: 1048576}], `buffers`: {`y`: {`type`: `i32`, `count`: 1, `role`: `output`}},"
                   " `steps`: [{`kernel`: `k`, `grid`: 1, `block`: 1,"
                   "   `args`: [{`i32`: `square[5][9] + len(pair_40[n %% 2])`}]}], `reference`: [{`memset`: `y`}]}",
                   definitions)));
    assert_contains(comparison.expected.data, " 1048578\n");
    assert_in_range(comparison.code.length, 1, 16384);
    assert_same_plans(&comparison);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exported_families_give_the_tuners_own_plans),
        cmocka_unit_test(lists_that_share_their_items_stay_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
