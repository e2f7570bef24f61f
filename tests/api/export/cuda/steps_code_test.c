/* Exported steps must build the very plans that the tuner verified. */

#include "api/export/cuda/standalone.h"
#include "api/export/cuda/steps_code.h"
#include "api/export/header/spelling.h"
#include "base/rng.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "kernels/plan/plan.h"
#include "kernels/space/space.h"
#include "tests/support/compiler.h"
#include "tests/support/families.h"

typedef struct {
    text code;
    text variants; /* The rows of a table in C++. */
    text expected;
} comparison;

static void print_numbers(const int64_t *numbers, size_t count, text *out) {
    for (size_t i = 0; i < count; i++) {
        text_printf(out, " %lld", (long long)numbers[i]);
    }
}

/* Exported steps spell a truth value as a number. */
static void print_kernel(const char *name, text *out) {
    text_append(out, " ");
    for (size_t length = 0; *name; name += length) {
        length = string_word_length(name) > 0 ? string_word_length(name) : 1;
        const char *word = test_format("%.*s", (int)length, name);
        text_append(out, string_equal(word, "true") ? "1" : string_equal(word, "false") ? "0" : word);
    }
}

static void print_launch(const plan *plan, const plan_launch *launch, text *out) {
    print_kernel(plan->kernels.items[launch->kernel].name, out);
    print_numbers(launch->grid, 3, out);
    print_numbers(launch->block, 3, out);
    print_numbers(launch->cluster, 3, out);
    print_numbers(&launch->shared_bytes, 1, out);
    text_printf(out, " %d%d%d%d", launch->cooperative, launch->persistent, launch->early, launch->urgent);

    for (const plan_argument *given = launch->arguments; given < launch->arguments + launch->argument_count; given++) {
        if (given->kind == ARGUMENT_SCALAR || given->kind == ARGUMENT_BOOL) {
            text_printf(out, " %.17g", value_real(given->scalar));
        } else {
            text_printf(out, " %zu+%zu", given->pointer.buffer, given->pointer.offset_bytes);
        }
        if (given->tensor) {
            print_numbers(given->tensor->extents, given->tensor->rank, out);
        }
    }
}

static void print_plan(const plan *plan, text *out) {
    for (size_t i = 0; i < plan->family->buffer_count; i++) {
        text_printf(out, "%s %zu\n", plan->family->buffers[i].name, plan->buffers[i].bytes);
    }
    for (const plan_step *step = plan->steps.items; step < plan->steps.items + plan->steps.count; step++) {
        text_printf(out, "%d lane %d %d", (int)step->kind, step->lane, step->awaited);
        for (size_t i = 0; i < step->wait_count; i++) {
            text_printf(out, " after %zu", step->waits[i]);
        }
        if (step->kind == STEP_LAUNCH) {
            print_launch(plan, &step->launch, out);
        } else {
            text_printf(out, " %zu+%zu %zu %d", step->to.buffer, step->to.offset_bytes, step->bytes, step->byte);
        }
        text_append(out, "\n");
    }
}

static void add_variant(comparison *comparison, const problem *problem, const config *config) {
    bindings bound = {0};
    problem_bind(problem, config, &bound);
    text_printf(&comparison->variants, "{of_%s::build, {", problem->family->name);
    for (size_t i = 0; i < SLOT_FIRST_SCALAR + problem->family->scalar_count; i++) {
        value slot = bound.slots[i];
        text_printf(&comparison->variants, "{tuner_kind(%d), %lld, %.17g, ",
                    slot.kind == VALUE_STRING ? 3 : 1 + (slot.kind == VALUE_FLOAT),
                    slot.kind == VALUE_STRING || slot.kind == VALUE_FLOAT ? 0 : (long long)slot.integer,
                    slot.kind == VALUE_STRING ? 0 : value_real(slot));
        spell_string(slot.kind == VALUE_STRING ? slot.string : "", &comparison->variants);
        text_append(&comparison->variants, "}, ");
    }
    text_append(&comparison->variants, "}},\n");

    error err;
    plan *built = plan_build(problem, config, &problem->family->steps, &err);
    if (built) {
        print_plan(built, &comparison->expected);
    } else {
        text_append(&comparison->expected, "refused\n");
    }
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
    text_printf(&comparison->code, "namespace of_%s {\n", opened->name);
    steps_code_append(opened, &comparison->code);
    text_append(&comparison->code, "}\n");

    rng rng = {1};
    for (size_t i = 0; i < opened->shape_count; i++) {
        problem problem = {opened, opened->shapes[i], gpu_typical(90)};
        space *legal = space_build(&problem, &err);
        assert_ok(legal, err);
        for (int sample = 0; sample < 3; sample++) {
            config chosen = space_at(legal, rng_below(&rng, space_size(legal)));
            add_variant(comparison, &problem, &chosen);
        }
        space_free(legal);
    }
    family_free(opened);
}

static void assert_same_plans(comparison *comparison) {
    text header = {0};
    standalone_append_planner(&header);
    text_printf(&header,
                "namespace tuner_standalone_1 {\n%s"
                "struct Variant { void (*build)(Plan &); tuner_value slots[%d]; };\n"
                "static const Variant variants[] = {\n%s};\n}\n",
                text_string(&comparison->code), SLOT_FIRST_SCALAR + FAMILY_MAX_SCALARS,
                text_string(&comparison->variants));

    const char *folder = test_folder();
    test_write(folder, "plans.h", header.data);
    const char *program = test_format("%s/program", folder);
    assert_exit(run_program("g++", "-std=c++17", "-Wall", "-Wextra", "-Werror", "-I", folder,
                            "tests/api/export/cuda/print_plans.cc", "-o", program),
                0);

    const char *expected = test_write(folder, "expected", comparison->expected.data);
    assert_exit(run_program("diff", expected, test_write(folder, "found", assert_exit(run_program(program), 0).out)),
                0);
    text_free(&header);
    text_free(&comparison->code);
    text_free(&comparison->variants);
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

static void exported_steps_build_the_tuners_own_plans(void **state) {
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
        cmocka_unit_test(exported_steps_build_the_tuners_own_plans),
        cmocka_unit_test(lists_that_share_their_items_stay_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
