#include <stdlib.h>
#include <string.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"

/* With no database, unless one is named. */
#define export_submission(family, board, ...)                                                                          \
    run_program("env", "-u", "TUNER_DB", "XDG_DATA_HOME=/nonexistent", TUNER_BINARY, "export", "--format=submission",  \
                "--family", family, "--leaderboard", board __VA_OPT__(, ) __VA_ARGS__)

static const char *python(void) {
    assert_non_null(getenv("TUNER_TOOLCHAIN"));
    return test_format("%s/torch/bin/python", getenv("TUNER_TOOLCHAIN"));
}

static void each_built_in_family_keeps_its_boards_rules(void **state) {
    (void)state;
    static const struct {
        const char *family, *board, *tested, *timed;
    } rows[] = {
        {"scan", "prefixsum_v2", "n=1025", "n=268435456"},
        {"sum", "vectorsum_v2", "n=1023", "n=52428800"},
        {"grayscale", "grayscale_v2", "height=128,width=128", "height=16384,width=16384"},
        {"qr", "qr_v2", "\"batch=16,", "\"batch=640,"},
    };
    const char *folder = test_folder();
    for (size_t i = 0; i < 2 * COUNT_OF(rows); i++) {
        const char *gpu = i % 2 ? "B200" : "H100";
        const char *file = assert_exit(export_submission(rows[i / 2].family, rows[i / 2].board, "--gpu", gpu), 0).out;
        assert_true(string_starts_with(
            file, test_format("#!POPCORN leaderboard %s\n#!POPCORN gpu %s\n", rows[i / 2].board, gpu)));
        assert_null(strcasestr(file, "stream"));
        assert_true(strlen(file) < 1000000);
        assert_contains(file, rows[i / 2].tested);
        assert_contains(file, rows[i / 2].timed);
        assert_exit(run_program(python(), "-Werror", "-m", "py_compile", test_write(folder, "submission.py", file)), 0);
    }
}

static const char *family_with_source(const char *source) {
    const char *folder = write_family("{`format`: 1, `name`: `own`, `source`: `own.cu`, `shape`: {`size`: {}},"
                                      " `parameters`: {`B`: [32]}, `reference`: `default`,"
                                      " `buffers`: {`y`: {`type`: `f32`, `count`: `size`, `role`: `output`}},"
                                      " `steps`: [{`kernel`: `k`, `grid`: 1, `block`: `B`, `args`: [`y`]}]}");
    test_write(folder, "own.cu", source);
    return folder;
}

static void a_source_stays_as_it_is_but_for_comments_with_the_word(void **state) {
    (void)state;
    const char *code = "const char *s = R\"(\"\"\" \\n \xc3\xa9\t\r)\"; // kept \"\n";
    const char *family = family_with_source(
        test_format("// Streams\n#define A 1 /* up\nSTREAM */ + 2\n%s__global__ void k(float *y) {} // \"", code));
    const char *path = test_write(family, "s.py", assert_exit(export_submission(family, "prefixsum_v2"), 0).out);

    const char *script = "import ast, sys; tree = ast.parse(open(sys.argv[1]).read());"
                         "[files] = [n.value for n in tree.body if ast.unparse(n).startswith('FILES')];"
                         "sys.stdout.buffer.write(ast.literal_eval(files)[0][1])";
    assert_string_equal(
        assert_exit(run_program(python(), "-c", script, path), 0).out,
        test_format("%10s\n#define A 1%17s+ 2\n%s__global__ void k(float *y) {} // \"\n", "", "", code));
    assert_contains(test_read(path), "size=1023");
}

static void checks_that_have_the_word_are_left_out(void **state) {
    (void)state;
    const char *steps = "[{`source`: `check.cu`, `kernel`: `c`, `grid`: 1, `block`: 1, `args`: [`x`, `y`]}]";
    const char *family = write_family(negate_manifest(test_format(
        "{`reference`: %s, `cases`: [{`name`: `plain`}, {`name`: `special`, `steps`: %s}]}", steps, steps)));
    test_write(family, "check.cu", "__global__ void c(float *upstream, float *y) {}\n");

    const char *file = assert_exit(export_submission(family, "own"), 0).out;
    assert_contains(file, "\"agrees with the default\"");
    assert_contains(file, "{\"name\":\"plain\"");
    assert_lacks(file, "{\"name\":\"special\"");
}

static void what_a_board_would_refuse_is_refused(void **state) {
    (void)state;
    const char *family = family_with_source("__global__ void k(float *y) {\n    float upStream;\n}\n");
    assert_contains(assert_exit(export_submission(family, "prefixsum_v2"), 1).err, "own.cu:2: GPU MODE refuses");

    family = family_with_source(test_format("//%1000000s\n__global__ void k(float *y) {}\n", ""));
    assert_contains(assert_exit(export_submission(family, "prefixsum_v2"), 1).err, "at most 1 MB");

    family = family_with_source("__global__ void k(float *y) {}\n");
    assert_contains(assert_exit(export_submission(family, "downstream", "--shape=size=4"), 1).err, "\"downstream\"");
    assert_contains(assert_exit(export_submission(family, "a\nimport os", "--shape=size=4"), 2).err, "only letters");
    assert_contains(assert_exit(export_submission(family, "qr_v2"), 2).err, "--shape");
    assert_contains(assert_exit(export_submission(family, "new_board"), 2).err, "--shape");
    assert_contains(assert_exit(export_submission("sum", "prefixsum_v2"), 2).err, "is scan, not sum");
    assert_contains(assert_exit(export_submission("sum", "vectorsum_v2", "--gpu=T5"), 1).err, "none of H100");
    assert_contains(assert_exit(run_tuner("export", "--format=submission", "sum"), 2).err, "needs --leaderboard");
    assert_contains(assert_exit(run_tuner("export", "--leaderboard=qr_v2"), 2).err, "goes with");
}

static void write_submission(const char *folder, const char *name, const char *manifest, const char *board,
                             const char *gpu) {
    const char *database = test_format("--db=%s/gpu.db", folder);
    const char *family = write_family(manifest);
    test_write(folder, test_format("%s.py", name),
               assert_exit(export_submission(family, board, database, "--gpu", gpu), 0).out);
}

static void it_runs_and_its_local_mode_tells_right_from_wrong(void **state) {
    (void)state;
    use_test_driver();
    const char *folder = test_folder();
    const char *tuned = negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: [40, 20]}}");
    assert_exit(run_tuner("tune", write_family(tuned), test_format("--db=%s/gpu.db", folder)), 0);

    write_submission(folder, "negate", tuned, "prefixsum_v2", "Test Driver");
    write_submission(folder, "right", tuned, "own", "Test Driver");
    write_submission(folder, "other_gpu", tuned, "own", "B200");
    assert_contains(test_read(test_format("%s/right.py", folder)), "\"exact\",\"config\":\"FAULT=none,US=20\"");

    const char *faults[] = {"half_written", "far_off", "changed_input"};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const char *changes = test_format("{`name`: `faulty`, `parameters`: {`FAULT`: [`%s`], `US`: [1]}}", faults[i]);
        write_submission(folder, faults[i], negate_manifest(changes), "own", "Test Driver");
    }

    const char *add = "`grid`: 2, `block`: 32, `kernel`: `add";
    const char *lanes = test_format(
        "{`format`: 1, `name`: `lanes`, `source`: `plumbing.cu`, `shape`: {`n`: {}}, `shapes`: [{`n`: 64}],"
        " `parameters`: {`B`: [1]}, `reference`: `default`, `buffers`: {"
        "  `x`: {`type`: `f32`, `count`: `n`, `role`: `input`, `fill`: {`formula`: `cdiv(i, 2) + n`}},"
        "  `y`: {`type`: `f32`, `count`: `n`, `role`: `output`}, `z`: {`type`: `f32`, `count`: `n`, `role`: `output`},"
        "  `t`: {`type`: `f32`, `count`: `n`, `role`: `scratch`}},"
        " `steps`: [{%s<2>`, `lane`: 1, `id`: `first`, `args`: [`x`, `t`, {`f32`: 0.25}, {`i64`: 100}]},"
        "  {`for`: `turn`, `in`: `range(3)`, `steps`: ["
        "   {%s<1>`, `after`: [`first`], `args`: [`t`, `t`, {`f32`: `-1 - turn / 2`}, {`i64`: 0}]}]},"
        "  {`copy`: `t`, `to`: `y`}, {`memset`: `z`}, {`copy`: {`buffer`: `y`, `offset`: 32}, `to`: `z`, `count`: "
        "32}]}",
        add, add);
    write_submission(folder, "lanes", lanes, "own", "Test Driver");

    assert_exit(run_program("env", test_format("LD_PRELOAD=%s", sanitizer_runtime()),
                            "ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0",
                            test_format("CUDA_HOME=%s", TUNER_BUILD_CUDA_HOME), python(), "-Xfaulthandler",
                            "tests/api/export/submission/on_test_driver.py", folder),
                0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_built_in_family_keeps_its_boards_rules),
        cmocka_unit_test(a_source_stays_as_it_is_but_for_comments_with_the_word),
        cmocka_unit_test(checks_that_have_the_word_are_left_out),
        cmocka_unit_test(what_a_board_would_refuse_is_refused),
        cmocka_unit_test(it_runs_and_its_local_mode_tells_right_from_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
