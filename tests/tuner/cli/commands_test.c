/* The commands that need no GPU, and what any command does with bad input. */
#include <stdlib.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"

static void wrong_usage_exits_with_two_and_says_why(void **state) {
    (void)state;
    test_folder();
    static const char *const rows[][5] = {
        {"did you mean \"tune\"?", "tnue"},
        {"FAMILY is missing", "tune"},
        {"\"scan\" is one word too many", "tune", "sum", "scan"},
        {"there is no option --trails; did you mean \"trials\"?", "tune", "sum", "--trails", "3"},
        {"there is no option --tri", "tune", "sum", "--tri", "3"},
        {"--budget needs a value", "tune", "sum", "--budget"},
        {"--budget takes a time such as", "tune", "sum", "--budget", "soon"},
        {"--budget takes a time such as", "tune", "sum", "--budget", "-5s"},
        {"--trials takes a whole number from 1", "tune", "sum", "--trials", "0"},
        {"--seed is given twice", "tune", "sum", "--seed=1", "--seed=2"},
        {"--json takes no value", "list", "--json=yes"},
        {"psychic", "tune", "sum", "--strategy", "psychic"},
        {"is not a compute capability", "check", "sum", "--arch", "hopper"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        process_result result = assert_exit(run_tuner(rows[i][1], rows[i][2], rows[i][3], rows[i][4]), 2);
        assert_contains(result.err, rows[i][0]);
        assert_string_equal(result.out, "");
    }
    assert_false(test_database_exists());
    assert_contains(assert_exit(run_tuner("tune", "--help"), 0).out, "--budget TIME");
}

static void bad_input_exits_with_one_and_changes_nothing(void **state) {
    (void)state;
    use_test_driver();
    const char *folder = write_family(negate_manifest("{}"));
    assert_contains(assert_exit(run_tuner("tune", "sun"), 1).err, "did you mean \"sum\"?");
    assert_contains(assert_exit(run_tuner("tune", folder, "--shape", "n=-1"), 1).err, "n must be at least 1");
    assert_contains(assert_exit(run_tuner("tune", folder, "--device", "3"), 1).err, "there is no GPU 3");
    assert_false(test_database_exists());

    const char *notes = test_write(folder, "notes.txt", "These are my notes, and no database at all.\n");
    assert_contains(assert_exit(run_tuner("tune", folder, "--db", notes), 1).err, "notes.txt");
    assert_string_equal(test_read(notes), "These are my notes, and no database at all.\n");
}

static void with_no_gpu_tune_says_what_works(void **state) {
    (void)state;
    use_test_driver();
    test_folder();
    setenv("TEST_DRIVER_GPU", "", true);

    const char *message = assert_exit(run_tuner("tune", "sum"), 1).err;
    assert_contains(message, "no GPU was found");
    assert_contains(message, "`check` compiles a family");
    assert_false(test_database_exists());

    assert_contains(assert_exit(run_tuner("doctor"), 0).out, "This machine can check families, serve");
    use_test_driver();
    assert_contains(assert_exit(run_tuner("doctor"), 0).out, "0: Test Driver GPU, compute capability 9.0, 2 SMs");
}

static void space_and_render_show_the_variants(void **state) {
    (void)state;
    const char *folder =
        write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: [1, 2, 3]}, `constraints`: [`n % US == "
                                     "0`, `US < 3 or compute_capability >= 90`]}"));

    assert_string_equal(assert_exit(run_tuner("space", folder, "--count"), 0).out, "2\n");
    assert_string_equal(assert_exit(run_tuner("space", folder, "--shape", "n=9"), 0).out,
                        "FAULT=none,US=1\nFAULT=none,US=3\n");
    assert_string_equal(assert_exit(run_tuner("space", folder, "--shape", "n=9", "--arch", "sm_80", "--count"), 0).out,
                        "1\n");

    assert_contains(assert_exit(run_tuner("render", folder, "--shape", "n=300", "--config", "US=3"), 0).out,
                    "negate<float>(x, y, i64 300, i32 0, i64 3, runs) grid=3 block=128");
    assert_contains(assert_exit(run_tuner("render", folder, "--config", "US=3"), 1).err,
                    "\"n % US == 0\" does not hold");
}

static void check_finds_the_one_value_that_does_not_compile(void **state) {
    (void)state;
    const char *folder = write_family(negate_manifest(
        "{`parameters`: {`FAULT`: [`none`], `US`: [1], `COMPILE_ERROR`: [0, 1]}, `macros`: [`COMPILE_ERROR`]}"));

    assert_contains(assert_exit(run_tuner("check", folder, "--variants", "0"), 0).out, "negate is sound for sm_90");
    const char *message = assert_exit(run_tuner("check", folder), 1).err;
    assert_contains(message, "COMPILE_ERROR=1");
    assert_contains(message, "faults.cu(");
    assert_contains(message, "asked not to compile");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrong_usage_exits_with_two_and_says_why),
        cmocka_unit_test(bad_input_exits_with_one_and_changes_nothing),
        cmocka_unit_test(with_no_gpu_tune_says_what_works),
        cmocka_unit_test(space_and_render_show_the_variants),
        cmocka_unit_test(check_finds_the_one_value_that_does_not_compile),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
