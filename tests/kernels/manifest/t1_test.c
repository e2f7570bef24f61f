#include <stdlib.h>
#include <string.h>

#include "kernels/manifest/manifest.h"
#include "kernels/model/config.h"
#include "kernels/plan/describe.h"
#include "kernels/plan/fingerprint.h"
#include "kernels/space/space.h"
#include "tests/support/own_kernels.h"

static family *load(const char *path) {
    error err;
    family *loaded = manifest_examine(path, NULL, &err);
    assert_ok(loaded, err);
    return loaded;
}

static problem problem_of(const family *family) {
    return (problem){family, family->shapes[0], gpu_typical(90)};
}

static uint64_t count_space(const family *family) {
    error err;
    problem problem = problem_of(family);
    space *legal = space_build(&problem, &err);
    assert_ok(legal, err);
    uint64_t size = space_size(legal);
    space_free(legal);
    return size;
}

/* The options, the buffers and the launch of the default. */
static const char *describe(const char *path) {
    family *loaded = load(path);
    problem problem = problem_of(loaded);
    error err;
    assert_ok(family_check_tunable(loaded, &err), err);
    plan *built = plan_build(&problem, &loaded->default_config, &loaded->steps, &err);
    assert_non_null(built);

    text out = {0};
    for (size_t i = 0; i < built->option_count; i++) {
        text_printf(&out, "%s ", built->options[i]);
    }
    for (size_t i = 0; i < loaded->buffer_count; i++) {
        plan_describe_buffer(built, i, &out);
        text_append(&out, loaded->buffers[i].expected.kind == FILL_ANYTHING ? " unchecked\n" : "\n");
    }
    plan_describe_step(built, 0, &out);

    const char *kept = test_keep(&out);
    plan_free(built);
    family_free(loaded);
    return kept;
}

static void kernel_tuners_dialect_divides_the_problem(void **state) {
    (void)state;
    const char *folder = own_folder();
    const char *plan = describe(write_kernel_tuner_problem(folder, "{}"));
    assert_contains(plan, "shift(y, x, offsets, f32 3.0, i32 1000) grid=8 block=64 constant offsets=offsets");
    assert_contains(plan, "-Dkernel_tuner=1 -Dblock_size_x=64 -Dtile=2 -Dgrid_size_x=8 -Dblock_size_y=1 ");
    assert_contains(plan, "y: f32[1000] inout\nx: f32[1000] input\noffsets: f32[2] input\n");
    assert_lacks(plan, "c++11");

    assert_contains(describe(write_kernel_tuner_problem(folder, "{`ProblemSize`: [1000, 7], `GridDivY`: []}")),
                    "grid=8x7 ");
    assert_contains(describe(write_kernel_tuner_problem(folder, "{`ProblemSize`: [1000, `1 + 1`], `GridDivX`: null}")),
                    "grid=16x2 ");
}

static void an_empty_list_of_divisors_divides_by_the_block(void **state) {
    (void)state;
    const char *folder = own_folder();
    const char *in_blocks_of_four = "`ProblemSize`: [1000, 256], `LocalSize`: {`X`: `block_size_x`, `Y`: 4}";
    assert_contains(
        describe(write_kernel_tuner_problem(folder, test_format("{%s, `GridDivY`: []}", in_blocks_of_four))),
        "grid=8x64 block=64x4 ");
    assert_contains(
        describe(write_kernel_tuner_problem(folder, test_format("{%s, `GridDivX`: []}", in_blocks_of_four))),
        "grid=16x64 block=64x4 ");
    assert_contains(
        describe(write_kernel_tuner_problem(folder, test_format("{%s, `GridDivY`: [1]}", in_blocks_of_four))),
        "grid=8x256 block=64x4 ");
}

static void ktts_dialect_counts_blocks_or_threads(void **state) {
    (void)state;
    const char *folder = own_folder();
    const char *plan = describe(write_ktt_problem(folder, "{}"));
    assert_contains(plan, "shift(y, x, argument_4, f32 2.0, i32 1024) grid=32 block=32 constant offsets=offsets");
    assert_lacks(plan, "kernel_tuner");
    assert_contains(describe(write_ktt_problem(folder, "{`GlobalSizeType`: null, `SharedMemory`: `4 * WIDTH`}")),
                    "grid=1024 block=32 shared=128");
}

static void what_is_written_but_no_result_is_working_space(void **state) {
    (void)state;
    const char *plan = describe(write_ktt_problem(
        own_folder(), "{`Arguments`: [{`Name`: `y`, `Type`: `half2`, `MemoryType`: `Vector`, `Size`: 4},"
                      " {`Name`: `partial`, `Type`: `int`, `memoryType`: `vector`, `length`: 3}, {`Type`: `double`, "
                      "`MemoryType`: `Local`, `Size`: `WIDTH`}]}"));
    assert_contains(plan,
                    "y: f16[8] inout\npartial: i32[3] inout unchecked\nshift(y, partial) grid=32 block=32 shared=256");
}

static void what_cannot_be_tuned_is_named_and_still_has_a_space(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"{`Language`: `OpenCL`}", "its language is OpenCL"},
        {"{`KernelFile`: `absent.cu`}", "absent.cu: no such file"},
        {"{`Arguments`: []}", "no Arguments"},
        {"{`GridDivX`: [`tiel`]}", "did you mean \"tile\""},
        {"{`Arguments`: [{`Name`: `y`, `Type`: `custom`, `MemoryType`: `Vector`}]}", "y has the type \"custom\""},
        {"{`Arguments`: [{`Type`: `float`, `MemoryType`: `Vector`, `Size`: 1, `FillType`: `Script`}]}",
         "FillType Script"},
        {"{`ReferenceArguments`: [{`TargetName`: `why`}]}", "\"why\" is none of the vectors"},
        {"{`Arguments`: [{`Type`: `float`, `MemoryType`: `Vector`, `Size`: 1, `AccessType`: `Read only`}]}",
         "the AccessType must be one of ReadOnly|WriteOnly|ReadWrite, not \"Read only\""},
    };
    const char *folder = own_folder();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        family *loaded = load(write_kernel_tuner_problem(folder, rows[i][0]));
        error err;
        assert_false(family_check_tunable(loaded, &err));
        assert_contains(err.message, rows[i][1]);
        assert_true(strtol(strstr(err.message, "problem.json:") + strlen("problem.json:"), NULL, 10) > 1);
        assert_int_equal(count_space(loaded), 5);
        family_free(loaded);
    }
}

static void no_mistyped_value_passes_for_the_default(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"{`GlobalSizeType`: `OpenCL `}", "GlobalSizeType must be one of"},
        {"{`ReferenceArguments`: [{`TargetName`: `y`, `ValidationMethod`: `Relative`}]}", "ValidationMethod must be"},
        {"{`ReferenceArguments`: [{`TargetName`: `y`, `ValidationThreshold`: `n/a`}]}", "Threshold must be a number"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        family *loaded = load(write_ktt_problem(own_folder(), rows[i][0]));
        assert_contains(loaded->untunable, rows[i][1]);
        family_free(loaded);
    }

    family *quoted = load(write_ktt_problem(own_folder(), "{`ProblemSize`: [`64`, `2`]}"));
    assert_int_equal(quoted->shapes[0].values[0], 64);
    assert_int_equal(quoted->shapes[0].values[1], 2);
    family_free(quoted);
}

static void a_space_is_read_as_loosely_as_files_write_it(void **state) {
    (void)state;
    const char format[] = "\xEF\xBB\xBF{`configurationSpace`: {`TuningParameters`: [\r\n"
                          "  {`Name`: `a`, `Type`: `int`, `Values`: [0.5, 1, 2], `Default`: 9}, // Not a value.\r\n"
                          "  {`Name`: `b`, `Values`: `['x', 'y']`}, {`Name`: `b`, `Values`: `%s`},],\r\n"
                          " `Conditions`: [{`Expression`: `%s`}]}}";
    const char *folder = test_folder();
    family *loaded = load(test_write(folder, "t1.json", test_json(test_format(format, "['x', 'y']", "0.5 < a < 2"))));
    assert_int_equal(count_space(loaded), 2);
    assert_true(config_value(loaded, &loaded->default_config, 0).real == 1);
    family_free(loaded);

    error err;
    assert_null(
        manifest_examine(test_write(folder, "t1.json", test_json(test_format(format, "['x']", "a"))), NULL, &err));
    assert_contains(err.message, "t1.json:3: b is listed twice");
    assert_null(
        manifest_examine(test_write(folder, "t1.json", test_json(test_format(format, "['x', 'y']", "c"))), NULL, &err));
    assert_contains(err.message, "t1.json:4: constraint \"c\"");
}

static void a_revision_gives_the_same_variant_without_the_files(void **state) {
    (void)state;
    error err;
    family *loaded = load(write_ktt_problem(own_folder(), "{}"));
    family *recalled = manifest_load_revision(loaded->revision, &err);
    assert_non_null(recalled);

    digest fingerprints[2];
    const problem problems[] = {problem_of(loaded), problem_of(recalled)};
    for (size_t i = 0; i < COUNT_OF(problems); i++) {
        assert_ok(variant_fingerprint(&problems[i], &loaded->default_config, &fingerprints[i], &err), err);
    }
    assert_string_equal(fingerprints[0].hex, fingerprints[1].hex);
    family_free(loaded);
    family_free(recalled);
}

/* Its rows are: file, language, parameters, cartesian, after_conditions. */
static void published_files_give_their_known_counts(void **state) {
    (void)state;
    const char *corpus = getenv("TUNER_CORPUS");
    if (!corpus || !corpus[0]) {
        skip();
    }

    size_t files = 0;
    const char *table = test_read(test_format("%s/formats/t1_space_sizes.csv", corpus));
    for (const char *row = strchr(table, '\n'); row && row[1]; row = strchr(row + 1, '\n'), files++) {
        family *loaded = load(test_format("%s/formats/t1/%.*s", corpus, (int)strcspn(row + 1, ","), row + 1));
        const char *cell = row;
        for (int i = 0; i < 4; i++) {
            cell = strchr(cell, ',') + 1;
        }
        assert_int_equal(count_space(loaded), strtoull(cell, NULL, 10));

        error err;
        problem problem = problem_of(loaded);
        assert_ok(problem_allows(&problem, &loaded->default_config, &err), err);
        assert_false(family_check_tunable(loaded, &err)); /* None comes with its kernel. */
        family_free(loaded);
    }
    assert_true(files > 10);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernel_tuners_dialect_divides_the_problem),
        cmocka_unit_test(an_empty_list_of_divisors_divides_by_the_block),
        cmocka_unit_test(ktts_dialect_counts_blocks_or_threads),
        cmocka_unit_test(what_is_written_but_no_result_is_working_space),
        cmocka_unit_test(what_cannot_be_tuned_is_named_and_still_has_a_space),
        cmocka_unit_test(no_mistyped_value_passes_for_the_default),
        cmocka_unit_test(a_space_is_read_as_loosely_as_files_write_it),
        cmocka_unit_test(a_revision_gives_the_same_variant_without_the_files),
        cmocka_unit_test(published_files_give_their_known_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
