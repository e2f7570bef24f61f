/* Tunes kernels as users bring them. Built twice: for the test driver, and for a real GPU. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/support/families.h"
#include "tests/support/gpu.h"
#include "tests/support/own_kernels.h"

/* Six elements, from files of both kinds, through a constant in a namespace. */
static const char *write_weighing(float last_expected) {
    const char *folder = own_folder();
    write_elements(folder, "x.npy", "<f4", (float[]){1, 2, 3, 4, 5, 6}, 6 * sizeof(float));
    write_elements(folder, "taps.raw", NULL, (float[]){10, 20, 30, 40}, 4 * sizeof(float));
    write_elements(folder, "y.npy", "<f4", (float[]){10, 40, 90, 160, 50, last_expected}, 6 * sizeof(float));
    test_write(
        folder, "family.json",
        test_json(
            "{`format`: 1, `name`: `weigh`, `source`: `borrowed.cu`, `parameters`: {`BLOCK`: [32, 64]}, `shapes`: [{}],"
            " `buffers`: {`x`: {`type`: `f32`, `count`: 6, `role`: `input`, `fill`: {`file`: `x.npy`}},"
            "   `taps`: {`type`: `f32`, `count`: 4, `role`: `input`, `fill`: {`file`: `taps.raw`}},"
            "   `y`: {`type`: `f32`, `count`: 6, `role`: `output`, `expected`: {`file`: `y.npy`}}},"
            " `steps`: [{`kernel`: `filters::weigh`, `grid`: 1, `block`: `BLOCK`, `args`: [`x`, `y`, {`i32`: 6}],"
            "   `constants`: {`filters::taps`: `taps`}}]}"));
    return folder;
}

static void files_give_the_inputs_the_constants_and_the_expected_output(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_weighing(120);
    process_result result = assert_exit(run_tuner("tune", folder), 0);
    assert_contains(result.out, "2 ok");
    assert_lacks(result.out, "default configuration");
    assert_contains(assert_exit(run_tuner("explain", folder), 0).out, "filters::weigh");

    assert_contains(assert_exit(run_tuner("tune", write_weighing(121)), 1).out, "y[5] is 120, expected 121");
}

static void the_default_can_be_the_reference_and_the_result_says_so(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(negate_manifest(
        "{`reference`: `default`, `parameters`: {`FAULT`: [`none`, `far_off`, `half_written`], `US`: [20]}}"));
    const char *table = assert_exit(run_tuner("tune", folder), 0).out;
    assert_contains(table, "1 ok, 2 wrong");
    assert_contains(table, "checked against the default configuration's");

    json_t *answer = run_tuner_json("best", folder, "--shape", "n=1000");
    assert_string_equal(json_string_value(json_object_get(answer, "reference")), "default");
    json_decref(answer);

    folder = write_family(
        negate_manifest("{`reference`: `default`, `parameters`: {`FAULT`: [`half_written`], `US`: [20]}}"));
    assert_contains(assert_exit(run_tuner("tune", folder), 1).err, "the reference, which is the default configuration");
}

static void a_t1_problem_is_tuned_in_kernel_tuners_dialect(void **state) {
    (void)state;
    choose_gpu();
    const char *path = write_kernel_tuner_problem(own_folder(), "{}");
    assert_contains(assert_exit(run_tuner("tune", path), 0).out, "5 ok ");
    assert_contains(assert_exit(run_tuner("best", "shift", "--shape", "x=1000", "--json"), 0).out, "\"exact\"");
    assert_contains(assert_exit(run_tuner("export", "--family", path), 0).out, "tuner_shift_best");
}

static void a_t1_problem_is_tuned_in_ktts_dialect(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = own_folder();
    const char *table = assert_exit(run_tuner("tune", write_ktt_problem(folder, "{}")), 0).out;
    assert_contains(table, "2 ok ");
    assert_lacks(table, "default configuration");

    const char *path = write_ktt_problem(folder, "{`ReferenceArguments`: [{`TargetName`: `y`, `FillValue`: 0.5}]}");
    assert_contains(assert_exit(run_tuner("tune", path), 1).out, "y[1] is 9, expected 0.5");
}

static void init_writes_a_family_that_tunes(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = test_format("%s/my kernel", test_folder());
    assert_contains(assert_exit(run_tuner("init", folder), 0).out, "my_kernel");
    assert_contains(assert_exit(run_tuner("tune", folder, "--shape", "n=1001", "--trials", "1"), 0).out, "1 ok ");

    test_write(folder, "kernel.cu", "// Mine.\n");
    assert_contains(assert_exit(run_tuner("init", folder), 1).err, "is already there");
    assert_string_equal(test_read(test_format("%s/kernel.cu", folder)), "// Mine.\n");
}

/* Every `sh` block of the page, in a folder that stands for the checkout. */
static void the_tutorials_commands_work(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = test_folder();
    setenv("TEST_DRIVER_FREE_MB", "160", true); /* Room to check the winner at the shape that the page asks about. */
    char here[4096];
    assert_non_null(getcwd(here, sizeof here));
    test_write(folder, "examples/tutorial/smooth.cu", test_read("examples/tutorial/smooth.cu"));
    test_write(folder, "examples/cholesky/cholesky.cu", test_read("examples/cholesky/cholesky.cu"));

    text script = {0};
    text_printf(&script, "set -e\nPATH='%s/tuner/cli':$PATH\ncd '%s'\n", here, folder);
    for (const char *at = test_read("docs/tutorial.md"); (at = strstr(at, "```sh\n"));) {
        at += strlen("```sh\n");
        text_append_bytes(&script, at, (size_t)(strstr(at, "```") - at));
    }
    const char *path = test_write(folder, "tutorial.sh", text_string(&script));
    text_free(&script);
#ifndef ON_REAL_GPU
    assert_exit(run_program("sed", "-i", "s/--shape n=1024/--shape n=128/", path), 0); /* Its graphs are small. */
#endif

    const char *output = assert_exit(run_program("bash", path), 0).out;

    assert_contains(output, "smooth is sound");
    assert_contains(output, "9 ok ");
    assert_contains(output, "tunes: BLOCK_SIZE, ITEMS");
    assert_contains(output, "nearest_shape");
    assert_lacks(strstr(output, "smooth on "), "BLOCK_SIZE=32,ITEMS=1");
    assert_contains(test_read(test_format("%s/families/tuned.h", folder)), "tuner_smooth_best");
    assert_contains(test_read(test_format("%s/families/tuned.cu", folder)), "tuner_smooth_launch");

    assert_contains(output, "launchers  cholesky\nconstants  NB = 32, TILE_COLS = 32\n");
    assert_contains(strstr(output, "cholesky on "), "9 ok ");
    assert_contains(strstr(output, "cholesky at "), "winner");
#ifndef ON_REAL_GPU
    assert_contains(test_read(test_format("%s/families/cholesky.cu", folder)), "constexpr int NB = 64; ");
#endif
}

/* Row r holds 64 times r, and the scale is 1/32. The test driver can only compile it. */
static void a_program_with_cub_halves_and_host_code_is_taken_unchanged(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = own_folder();
    test_write(
        folder, "family.json",
        test_json(
            "{`format`: 1, `name`: `rows`, `source`: `toolkit.cu`, `parameters`: {`THREADS`: [32, 128]}, `macros`: "
            "true,"
            " `buffers`: {`matrix`: {`type`: `f16`, `count`: [8, 64], `role`: `input`, `fill`: {`formula`: `i // 64`}},"
            "   `bias`: {`type`: `f32`, `count`: 1, `role`: `input`, `fill`: {`constant`: 0.5}},"
            "   `sums`: {`type`: `bf16`, `count`: 8, `role`: `output`, `expected`: {`formula`: `2 * i + 0.5`}}},"
            " `steps`: [{`kernel`: `rows::sum<__half>`, `grid`: 8, `block`: `THREADS`,"
            "   `args`: [`matrix`, `sums`, {`f16`: `1 / 32`}, {`u32`: 64}], `constants`: {`rows::bias`: `bias`}}]}"));
#ifdef ON_REAL_GPU
    assert_contains(assert_exit(run_tuner("tune", folder), 0).out, "2 ok ");
#else
    assert_contains(assert_exit(run_tuner("check", folder, "--variants", "0"), 0).out, "rows is sound");
#endif
}

static void the_matrix_multiply_example_works(void **state) {
    (void)state;
    choose_gpu();
    test_folder();
#ifdef ON_REAL_GPU
    json_t *report = run_tuner_json("tune", "examples/matmul", "--shape", "m=131,n=67,k=45", "--shape", "m=1,n=1,k=1",
                                    "--strategy", "random", "--trials", "16");
    for (size_t i = 0; i < 2; i++) {
        const json_t *outcomes = json_object_get(json_array_get(json_object_get(report, "results"), i), "outcomes");
        assert_int_equal(json_integer_value(json_object_get(outcomes, "ok")), 16);
    }
    json_decref(report);
#else
    assert_string_equal(assert_exit(run_tuner("check", "examples/matmul", "--variants", "2"), 0).err, "");
#endif
}

static void the_factorisation_example_works(void **state) {
    (void)state;
    choose_gpu();
    test_folder();
#ifdef ON_REAL_GPU
    assert_contains(assert_exit(run_tuner("tune", "examples/cholesky", "--shape", "n=301"), 0).out, "15 ok ");
#else
    assert_contains(assert_exit(run_tuner("check", "examples/cholesky", "--variants", "0"), 0).out,
                    "cholesky is sound");
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_give_the_inputs_the_constants_and_the_expected_output),
        cmocka_unit_test(the_default_can_be_the_reference_and_the_result_says_so),
        cmocka_unit_test(a_t1_problem_is_tuned_in_kernel_tuners_dialect),
        cmocka_unit_test(a_t1_problem_is_tuned_in_ktts_dialect),
        cmocka_unit_test(init_writes_a_family_that_tunes),
        cmocka_unit_test(the_tutorials_commands_work),
        cmocka_unit_test(a_program_with_cub_halves_and_host_code_is_taken_unchanged),
        cmocka_unit_test(the_matrix_multiply_example_works),
        cmocka_unit_test(the_factorisation_example_works),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
