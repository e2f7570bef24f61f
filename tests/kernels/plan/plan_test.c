#include "kernels/model/shape.h"
#include "kernels/plan/describe.h"
#include "kernels/plan/fingerprint.h"
#include "kernels/plan/limits.h"
#include "tests/support/families.h"

/* The steps of `negate` with these changes, a line each, or the message of what is wrong with them. */
static const char *render(const char *changes, const char *typed_shape) {
    family *loaded = load_family(negate_manifest(changes));
    problem asked = {.family = loaded, .gpu = gpu_typical(90)};
    error err;
    assert_ok(shape_parse(loaded, typed_shape, &asked.shape, &err), err);

    text lines = {0};
    plan *built = plan_build(&asked, &loaded->default_config, &loaded->steps, &err);
    bool ok = built && plan_check_limits(built, &asked.gpu, &err);
    for (size_t i = 0; ok && i < built->steps.count; i++) {
        plan_describe_step(built, i, &lines);
        text_append(&lines, "\n");
    }

    const char *kept = test_format("%s", ok ? text_string(&lines) : err.message);
    text_free(&lines);
    plan_free(built);
    family_free(loaded);
    return kept;
}

static void loops_conditions_and_lanes_flatten(void **state) {
    (void)state;
    const char *steps =
        "{`steps`: [{`memset`: `runs`, `value`: 255},"
        " {`for`: `k`, `in`: `range(0, n, 4)`, `let`: {`rest`: `n - k - 4`, `LAST`: `rest <= 0`}, `steps`: ["
        "  {`kernel`: `panel<US, LAST, Kind::type>`, `grid`: [1, 2], `block`: 32, `id`: `panel`,"
        "   `after`: [`update`], `args`: [{`buffer`: `y`, `offset`: `k`}, {`bool`: `LAST`}]},"
        "  {`lane`: 1, `steps`: [{`kernel`: `update`, `grid`: `max(rest, 0)`, `block`: 32, `id`: `update`,"
        "   `after`: [`panel`], `args`: [{`f32`: `rest / 4`}]}]},"
        "  {`if`: `LAST`, `copy`: {`buffer`: `x`, `offset`: 1}, `to`: `y`}]}]}";

    assert_string_equal(render(steps, "n=6"), "memset(255 to runs) bytes=4\n"
                                              "panel<20, false, Kind::float>(y, false) grid=1x2 block=32\n"
                                              "update(f32 0.5) grid=2 block=32 lane=1 after=2\n"
                                              "panel<20, true, Kind::float>(y+4, true) grid=1x2 block=32 after=3\n"
                                              "copy(x+1 to y) bytes=20\n");
}

static void a_grid_beyond_32_bit_sizes_is_exact(void **state) {
    (void)state;
    assert_contains(render("{}", "n=2^31+256"), "i64 2147483904, i32 0, i64 20, runs) grid=16777218 block=128");
}

static void what_cannot_be_launched_is_named(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"`grid`: `n / 3`, `block`: 1", "the grid: expected an integer, found 333.3"},
        {"`grid`: `-n`, `block`: 1", "the grid is -1000, but must be at least 0"},
        {"`grid`: [1, 65536], `block`: 1", "an extent of the grid is 65536, and the GPU allows 65535"},
        {"`grid`: 1, `block`: [32, 33]", "threads in a block is 1056"},
        {"`grid`: 3, `block`: 1, `cluster`: 2", "not a whole number of clusters"},
        {"`grid`: 1, `block`: 1, `args`: [{`u8`: `n`}]", "argument 1: 1000 does not fit in u8"},
        {"`grid`: 1, `block`: 1, `args`: [{`u64`: -1}]", "-1 does not fit in u64"},
        {"`grid`: 1, `block`: 1, `args`: [{`buffer`: `x`, `offset`: `n + 1`}]", "x: the offset is 1001"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_contains(render(test_format("{`steps`: [{`kernel`: `k`, %s}]}", rows[i][0]), "n=1000"), rows[i][1]);
    }
    assert_contains(render("{`steps`: [{`copy`: `x`, `to`: `runs`}]}", "n=2"), "a copy of 8 bytes overruns runs");
    assert_contains(render("{`steps`: [{`for`: `k`, `in`: `range(n)`, `steps`: [{`memset`: `runs`}]}]}", "n=1e5"),
                    "more than 65536 steps");
    assert_contains(render("{}", "n=2^62"), "the buffer x: it would be larger than the limit");
}

static digest fingerprint(const char *changes) {
    family *loaded = load_family(negate_manifest(changes));
    problem asked = {loaded, loaded->shapes[0], gpu_typical(90)};
    digest result;
    error err;
    assert_ok(variant_fingerprint(&asked, &loaded->default_config, &result, &err), err);
    family_free(loaded);
    return result;
}

static void a_fingerprint_covers_the_variant_and_its_check_alone(void **state) {
    (void)state;
    static const char *const harmless[] = {
        "{`description`: `Other words`, `work`: {`flops`: `n`}, `constraints`: [`US > 0`]}",
        "{`parameters`: {`UNUSED`: [1, 2], `US`: [10, 20], `FAULT`: [`none`, `hang`]}, `default`: {`US`: 20}}",
    };
    static const char *const telling[] = {
        "{`parameters`: {`FAULT`: [`none`], `US`: [21]}}",
        "{`options`: [`--use_fast_math`]}",
        "{`macros`: [`US`]}",
        "{`source`: `plumbing.cu`}",
        "{`shapes`: [{`n`: 999}]}",
        "{`tolerance`: {`relative`: 1e-3}}",
        "{`cases`: [{`name`: `default`, `fill`: {`x`: `normal`}}]}",
        "{`reference`: [{`copy`: `x`, `to`: `y`}]}",
    };

    digest original = fingerprint("{}");
    for (size_t i = 0; i < COUNT_OF(harmless); i++) {
        assert_string_equal(fingerprint(harmless[i]).hex, original.hex);
    }
    for (size_t i = 0; i < COUNT_OF(telling); i++) {
        assert_string_not_equal(fingerprint(telling[i]).hex, original.hex);
    }
}

/* Evaluated at each use, the last of these would take 2^40 operations. */
static void a_definition_is_evaluated_once_for_each_turn_that_it_sees(void **state) {
    (void)state;
    const char *lets = "`d0`: `k + 1`";
    for (int i = 1; i <= 40; i++) {
        lets = test_format("%s, `d%d`: `max(d%d, d%d)`", lets, i, i - 1, i - 1);
    }
    const char *plan =
        render(test_format("{`steps`: [{`let`: {`widths`: `[i + n for i in range(2)]`}, `steps`: ["
                           " {`for`: `k`, `in`: `widths`, `let`: {%s, `all`: `[d40 * j for j in widths]`},"
                           "  `steps`: [{`kernel`: `k<d40>`, `grid`: `sum(all)`, `block`: `d40`}]}]}]}",
                           lets),
               "n=4");
    assert_contains(plan, "k<5>() grid=45");
    assert_contains(plan, "k<6>() grid=54");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_conditions_and_lanes_flatten),
        cmocka_unit_test(a_grid_beyond_32_bit_sizes_is_exact),
        cmocka_unit_test(what_cannot_be_launched_is_named),
        cmocka_unit_test(a_fingerprint_covers_the_variant_and_its_check_alone),
        cmocka_unit_test(a_definition_is_evaluated_once_for_each_turn_that_it_sees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
