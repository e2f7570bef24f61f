/* Variants that misbehave, and plans that are awkward to run. Built twice: for the test driver, and for a real GPU. */
#include <stdlib.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"

static process_result tune(const char *folder) {
    return assert_exit(run_tuner("tune", folder, "--strategy", "exhaustive", "--jobs", "2", "--no-profile"), 0);
}

/* The one configuration without a fault is also the slowest. */
static const char *write_faulty(const char *faults, const char *more) {
    return write_family(negate_manifest(test_format(
        "{`parameters`: {`FAULT`: [`none`, %s], `US`: [60, 10]}, `constraints`: [`(FAULT == 'none') == (US == 60)`]%s}",
        faults, more)));
}

static void a_null_write_crashes_only_its_own_trial(void **state) {
    (void)state;
    choose_gpu();
    const char *folder =
        write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`, `null_write`], `US`: [80, 60, 40, 20]},"
                                     " `constraints`: [`(FAULT == 'null_write') == (US == 60)`]}"));

    const char *table = tune(folder).out;
    assert_contains(table, "3 ok, 1 crashed");
    assert_contains(table, "FAULT=none,US=20");
    assert_trial(folder, "FAULT=null_write,US=60", OUTCOME_CRASHED, "CUDA_ERROR_ILLEGAL_ADDRESS");
}

static void a_hung_kernel_times_out_and_is_gone_before_the_next_trial(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(negate_manifest("{`parameters`: {`FAULT`: [`hang`, `none`], `US`: [20]}}"));
    const char *log = test_format("%s/contexts", folder);
    setenv("TEST_DRIVER_LOG", log, true);

    assert_exit(run_tuner("tune", folder, "--timeout", "1.5s"), 0);
    assert_trial(folder, "FAULT=hang", OUTCOME_TIMEOUT, "still running after 1.5 s");
    assert_trial(folder, "FAULT=none", OUTCOME_OK, "");
    assert_false(stored_trial(folder, "FAULT=none").timing.disturbed);
#ifndef ON_REAL_GPU
    assert_string_equal(test_read(log), "alone\nalone\n");
#endif
}

static void a_compile_that_fails_or_never_ends_stops_only_itself(void **state) {
    (void)state;
    choose_gpu();
    const char changes[] =
        "{`parameters`: {`FAULT`: [`none`], `US`: [20], `COMPILE_FOREVER`: [0%s], `COMPILE_ERROR`: [0, 1]},"
        " `constraints`: [`COMPILE_FOREVER + COMPILE_ERROR < 2`],"
        " `macros`: [`COMPILE_FOREVER`, `COMPILE_ERROR`]}";
    const char *folder = write_family(negate_manifest(test_format(changes, "")));
    tune(folder);
    assert_trial(folder, "COMPILE_ERROR=1", OUTCOME_COMPILE_ERROR, "asked not to compile");

    /* The others are cached by now, so a short limit is fair even on a busy machine. */
    test_write(folder, "family.json", negate_manifest(test_format(changes, ", 1")));
    assert_contains(assert_exit(run_tuner("tune", folder, "--compile-timeout", "500ms"), 0).out,
                    "1 ok, 1 compile_error, 1 timeout");
    assert_trial(folder, "COMPILE_FOREVER=1", OUTCOME_TIMEOUT, "still compiling");
}

static void an_in_place_kernel_always_starts_from_the_original_input(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(
        "{`format`: 1, `name`: `in_place`, `source`: `plumbing.cu`, `parameters`: {`US`: [40, 20, 30]}, `shapes`: [{}],"
        " `buffers`: {`x`: {`type`: `f32`, `count`: 64, `role`: `inout`, `fill`: {`formula`: `1`}}},"
        " `steps`: [{`kernel`: `double_in_place`, `grid`: 2, `block`: 32, `args`: [`x`, {`i64`: `US`}]}],"
        " `reference`: [{`kernel`: `add<1>`, `grid`: 2, `block`: 32, `args`: [`x`, `x`, {`f32`: 1}, {`i64`: 0}]}]}");

    const char *table = tune(folder).out;
    assert_contains(table, "3 ok ");
    assert_contains(table, "US=20");
}

static void a_wrong_output_never_wins_and_is_named(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_faulty("`half_written`, `not_a_number`, `infinite`, `far_off`, `right_at_first`", "");

    assert_contains(tune(folder).out, "1 ok, 5 wrong  FAULT=none,US=60");
    assert_trial(folder, "FAULT=half_written,US=10", OUTCOME_WRONG, "y[500] is nan, expected -1");
    assert_trial(folder, "FAULT=not_a_number,US=10", OUTCOME_WRONG, "y[77] is nan, expected -1");
    assert_trial(folder, "FAULT=infinite,US=10", OUTCOME_WRONG, "y[77] is inf, expected -1");
    assert_trial(folder, "FAULT=far_off,US=10", OUTCOME_WRONG, "y[77] is 500, expected -1");
    assert_trial(folder, "FAULT=right_at_first,US=10", OUTCOME_WRONG, "y[77] is 500, expected -1");
}

/* An integer output full of 0xFF would pass for the -1 that is expected here. */
static void integers_and_halves_are_poisoned_and_checked_too(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_faulty("`half_written`", ", `shapes`: [{`n`: 1000, `type`: `int`}]");
    tune(folder);
    assert_trial(folder, "FAULT=half_written,US=10", OUTCOME_WRONG, "y[500] is 0, expected -1");

    folder = write_faulty("`far_off`", ", `shapes`: [{`n`: 1000, `type`: `half`}]");
    tune(folder);
    assert_trial(folder, "FAULT=far_off,US=10", OUTCOME_WRONG, "y[77] is 500, expected -1");
}

static void a_write_outside_the_output_or_to_an_input_is_wrong(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_faulty("`past_the_end`, `before_the_start`, `changed_input`", "");

    assert_contains(tune(folder).out, "1 ok, 3 wrong  FAULT=none,US=60");
    assert_trial(folder, "FAULT=past_the_end,US=10", OUTCOME_WRONG, "it wrote y[1000], outside");
    assert_trial(folder, "FAULT=before_the_start,US=10", OUTCOME_WRONG, "it wrote y[-1], outside");
    assert_trial(folder, "FAULT=changed_input,US=10", OUTCOME_WRONG, "it changed an input: x[77] is -1, expected 1");
}

static void a_checker_judges_every_case(void **state) {
    (void)state;
    choose_gpu();
    const char *folder =
        write_faulty("`far_off_on_zero`, `half_written`",
                     ", `reference`: [], `cases`: [{`name`: `ones`}, {`name`: `zeros`, `fill`: {`x`: `zeros`}}],"
                     " `checker`: [{`kernel`: `negation_residual`, `grid`: 8, `block`: 128, `args`: [`x`, `y`, {`i64`: "
                     "`n`}, `excess`]}],"
                     " `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`, `fill`: {`constant`: 1.001}},"
                     "   `y`: {`type`: `f32`, `count`: `n`, `role`: `output`}, `excess`: {`type`: `f32`, `count`: `n`, "
                     "`role`: `residual`},"
                     "   `runs`: {`type`: `i32`, `count`: 1, `role`: `scratch`}}");

    assert_contains(tune(folder).out, "1 ok, 2 wrong");
    assert_trial(folder, "FAULT=far_off_on_zero,US=10", OUTCOME_WRONG,
                 "excess[77] is 1000, and the checker's bound is 1 (case zeros)");
    assert_trial(folder, "FAULT=half_written,US=10", OUTCOME_WRONG, "excess[500] is nan");
}

static void shared_memory_goes_up_to_the_limit_and_no_further(void **state) {
    (void)state;
    choose_gpu();
    const char *folder =
        write_family("{`format`: 1, `name`: `shared`, `source`: `plumbing.cu`, `shapes`: [{}],"
                     " `parameters`: {`SIZE`: [`classic`, `fits`, `static_overflows`, `above`]},"
                     " `define`: {`bytes`: `49152 if SIZE == 'classic' else shared_memory_limit +"
                     " (-16 if SIZE == 'fits' else 0 if SIZE == 'static_overflows' else 1)`},"
                     " `buffers`: {`x`: {`type`: `f32`, `count`: 4, `role`: `input`}, `y`: {`type`: `f32`, `count`: 4, "
                     "`role`: `output`}},"
                     " `steps`: [{`kernel`: `through_shared`, `grid`: 1, `block`: 1, `shared`: `bytes`,"
                     "   `args`: [`x`, `y`, {`i32`: `bytes // 4 - 1`}]}],"
                     " `reference`: [{`copy`: `x`, `to`: `y`}]}");

    tune(folder);
    assert_trial(folder, "SIZE=classic", OUTCOME_OK, "");
    assert_trial(folder, "SIZE=fits", OUTCOME_OK, "");
    assert_trial(folder, "SIZE=static_overflows", OUTCOME_OVER_LIMIT, "16 static and");
    assert_trial(folder, "SIZE=above", OUTCOME_OVER_LIMIT, "shared memory");
}

static void a_mangled_kernel_runs_freshly_compiled_and_from_the_cache(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(
        "{`format`: 1, `name`: `mangled`, `source`: `plumbing.cu`, `parameters`: {`ITEMS`: [2]}, `shapes`: [{}],"
        " `buffers`: {`x`: {`type`: `f16`, `count`: 64, `role`: `input`}, `y`: {`type`: `f16`, `count`: 64, `role`: "
        "`output`}},"
        " `steps`: [{`kernel`: `a::b::k<half, ITEMS>`, `grid`: 1, `block`: 32, `args`: [`x`, `y`]}],"
        " `reference`: [{`copy`: `x`, `to`: `y`}]}");

    assert_contains(tune(folder).out, "for 1 kernels (0 more were cached)");
    const char *again = assert_exit(run_tuner("tune", folder, "--fresh"), 0).out;
    assert_contains(again, "1 new trials");
    assert_contains(again, "for 0 kernels (1 more were cached)");
}

static void a_size_beyond_32_bits_stays_exact(void **state) {
    (void)state;
    choose_gpu();
    const char manifest[] =
        "{`format`: 1, `name`: `wide`, `source`: `plumbing.cu`, `shape`: {`n`: {}}, `shapes`: [{`n`: 2147483904}],"
        " `parameters`: {`INDEX`: [`long long`, `int`]}, `define`: {`runs`: `cdiv(n, 2**20)`},"
        " `buffers`: {`ends`: {`type`: `i64`, `count`: `runs`, `role`: `output`}},"
        " `steps`: [{`kernel`: `mark_ends<INDEX>`, `grid`: `runs`, `block`: 1, `args`: [`ends`, {`%s`: `n`}]}],"
        " `reference`: [{`kernel`: `mark_ends<long long>`, `grid`: `runs`, `block`: 1, `args`: [`ends`, {`i64`: "
        "`n`}]}]}";
    const char *folder = write_family(test_format(manifest, "i64"));

    assert_contains(assert_exit(run_tuner("tune", folder, "--json"), 0).out, "\"n\": 2147483904");
    assert_trial(folder, "INDEX=long long", OUTCOME_OK, "");
    assert_trial(folder, "INDEX=int", OUTCOME_WRONG, "ends[2047] is -2147483648, expected 2147483648");

    folder = write_family(test_format(manifest, "i32"));
    assert_contains(assert_exit(run_tuner("tune", folder), 1).err, "argument 2: 2147483904 does not fit in i32");
}

/* Scratch is poisoned before each check, so a step that runs before its turn reads NaN. */
static void lanes_overlap_only_as_far_as_after_allows(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(
        "{`format`: 1, `name`: `lanes`, `source`: `plumbing.cu`, `parameters`: {`WAITS`: [true, false]}, `shapes`: "
        "[{}],"
        " `buffers`: {`x`: {`type`: `f32`, `count`: 64, `role`: `input`, `fill`: `integers`},"
        "   `y`: {`type`: `f32`, `count`: 96, `role`: `output`}, `t`: {`type`: `f32`, `count`: 64, `role`: `scratch`}},"
        " `steps`: [{`memset`: {`buffer`: `y`, `offset`: 64}, `lane`: 2},"
        "   {`for`: `k`, `in`: `[0, 32]`, `steps`: ["
        "     {`kernel`: `add<1>`, `id`: `first`, `lane`: 1, `urgent`: true, `grid`: 1, `block`: 32,"
        "      `args`: [{`buffer`: `x`, `offset`: `k`}, {`buffer`: `t`, `offset`: `k`}, {`f32`: 2}, {`i64`: 200}]},"
        "     {`if`: `WAITS`, `after`: [`first`], `copy`: {`buffer`: `t`, `offset`: `k`},"
        "      `to`: {`buffer`: `y`, `offset`: `k`}, `count`: 32},"
        "     {`if`: `not WAITS`, `copy`: {`buffer`: `t`, `offset`: `k`}, `to`: {`buffer`: `y`, `offset`: `k`}, "
        "`count`: 32}]}],"
        " `reference`: [{`memset`: `y`},"
        "   {`kernel`: `add<2>`, `grid`: 2, `block`: 32, `args`: [`x`, `y`, {`f32`: 1}, {`i64`: 0}]}]}");

    tune(folder);
    assert_trial(folder, "WAITS=true", OUTCOME_OK, "");
    assert_trial(folder, "WAITS=false", OUTCOME_WRONG, "is nan");
}

static void a_tolerance_can_be_relative_to_a_scale(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(
        "{`format`: 1, `name`: `scaled`, `source`: `plumbing.cu`, `parameters`: {`OFF_BY`: [0.9, 1.1]}, `shapes`: [{}],"
        " `buffers`: {`x`: {`type`: `f32`, `count`: 32, `role`: `input`}, `y`: {`type`: `f32`, `count`: 32, `role`: "
        "`output`},"
        "   `scale`: {`type`: `f64`, `count`: 1, `role`: `check`}},"
        " `steps`: [{`kernel`: `add<1>`, `grid`: 1, `block`: 32, `args`: [`x`, `y`, {`f32`: `OFF_BY`}, {`i64`: 0}]}],"
        " `reference`: [{`copy`: `x`, `to`: `y`}, {`kernel`: `scale_of`, `grid`: 1, `block`: 1, `args`: [`scale`, "
        "{`f64`: 1000}]}],"
        " `tolerance`: {`relative`: 1e-3, `of`: `scale`}}");

    tune(folder);
    assert_trial(folder, "OFF_BY=0.9", OUTCOME_OK, "");
    assert_trial(folder, "OFF_BY=1.1", OUTCOME_WRONG, "y[0] is");
}

static void mistakes_of_the_family_stop_the_run(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(negate_manifest("{`reference`: [{`kernel`: `negate_reference<type>`, `grid`: 8, "
                                                      "`block`: 128, `args`: [`x`, `y`, {`i64`: `n - 1`}]}]}"));
    assert_contains(assert_exit(run_tuner("tune", folder), 1).err,
                    "must write every element of each output, but leaves y[999] unwritten");

    folder = write_family(negate_manifest("{`steps`: [{`kernel`: `negate_reference<type>`, `grid`: 8, `block`: 128, "
                                          "`args`: [`x`, `y`, {`i32`: `n`}]}]}"));
    assert_contains(assert_exit(run_tuner("tune", folder), 1).err,
                    "argument 3 has 4 bytes, but the kernel's parameter has 8");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_null_write_crashes_only_its_own_trial),
        cmocka_unit_test(a_hung_kernel_times_out_and_is_gone_before_the_next_trial),
        cmocka_unit_test(a_compile_that_fails_or_never_ends_stops_only_itself),
        cmocka_unit_test(an_in_place_kernel_always_starts_from_the_original_input),
        cmocka_unit_test(a_wrong_output_never_wins_and_is_named),
        cmocka_unit_test(integers_and_halves_are_poisoned_and_checked_too),
        cmocka_unit_test(a_write_outside_the_output_or_to_an_input_is_wrong),
        cmocka_unit_test(a_checker_judges_every_case),
        cmocka_unit_test(shared_memory_goes_up_to_the_limit_and_no_further),
        cmocka_unit_test(a_mangled_kernel_runs_freshly_compiled_and_from_the_cache),
        cmocka_unit_test(a_size_beyond_32_bits_stays_exact),
        cmocka_unit_test(lanes_overlap_only_as_far_as_after_allows),
        cmocka_unit_test(a_tolerance_can_be_relative_to_a_scale),
        cmocka_unit_test(mistakes_of_the_family_stop_the_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
