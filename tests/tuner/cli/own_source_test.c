/* `tuner init --from`, `tuner bench` and `tuner apply`. */
#include <math.h>
#include <sys/stat.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"

static const char program[] =
    "#include <sizes.cuh>\n"
    "using real = double;\n"
    "constexpr int WARP_SIZE = 32, ELSEWHERE = 5;\n"
    "namespace n { template <typename T, int ROWS, int COLS = 8, bool FAST = true>\n"
    "__global__ void __launch_bounds__(256) tile(const T *__restrict__ in, real out[], std::size_t count, float2 "
    "shift) {\n"
    "    out[WARP_SIZE] = in[DEPTH];\n"
    "} }\n"
    "__global__ void other() { const int local = ELSEWHERE; }\n"
    "static void launch(const float *x, double *y, int n, float by, unsigned threads, cudaStream_t stream = 0) {\n"
    "    const int rows = 4;\n"
    "    n::tile<float, rows><<<n, threads, 0, stream>>>(x, y, n, {by, by});\n"
    "}\n"
    "int main() { const int size = 100; launch(0, 0, size, 1, 32); }\n";

static const char *write_program(void) {
    const char *folder = test_folder();
    test_write(folder, "inc/sizes.cuh", "#define DEPTH 3\n");
    test_write(folder, "src/my \"prog\".cu", program);
    return folder;
}

#define init_from(folder, ...)                                                                                         \
    run_tuner("init", "--from", test_format("%s/src/my \"prog\".cu", folder), "-I", test_format("%s/inc", folder),     \
              __VA_ARGS__)

static void a_draft_of_the_only_launcher_is_sound_once_its_blanks_are_filled(void **state) {
    (void)state;
    const char *folder = write_program();
    const char *family = test_format("%s/drafted", folder);
    assert_contains(assert_exit(init_from(folder, family), 0).out,
                    "kernels    n::tile, other\nlaunchers  launch\n"
                    "constants  WARP_SIZE = 32, ELSEWHERE = 5, launch::rows = 4, DEPTH = 3\n");

    const char *path = test_format("%s/family.json", family);
    static const char *const parts[] = {
        "`include`: [`../inc`]",
        "`shape`: {`n`: {}}",
        "`scalars`: {`by`: 1.0}",
        "`threads`: [128, 256, 512],\n    `rows`: [2, 4, 8],\n    `DEPTH`: [3, 6, 12]\n",
        "`macros`: [`launch::rows`, `DEPTH`]",
        "`x`: {`type`: `f32`, `count`: `TODO`, `role`: `input`}",
        "`y`: {`type`: `f64`, `count`: `TODO`, `role`: `TODO`}",
        "{`call`: `launch`, `args`: [`x`, `y`, {`i32`: `n`}, {`f32`: `by`}, {`u32`: `threads`}]}",
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(test_read(path), test_json(parts[i]));
    }
    assert_contains(assert_exit(run_tuner("check", family), 1).err, "\"count\" is still TODO");
    assert_contains(assert_exit(init_from(folder, family), 1).err, "is already there");

    assert_exit(run_program("sed", "-i", test_json("s/`count`: `TODO`/`count`: 64/; s/`TODO`/`output`/"), path), 0);
    assert_contains(assert_exit(run_tuner("render", family), 0).out, "call launch(x, y, i32 1024, f32 1.0, u32 256)");
}

static void a_kernels_template_parameters_are_drafted_as_parameters(void **state) {
    (void)state;
    const char *folder = write_program();
    const char *family = test_format("%s/drafted", folder);
    assert_contains(assert_exit(init_from(folder, family, "--kernel", "tiel"), 1).err,
                    "no kernel or host function \"tiel\"");
    assert_exit(init_from(folder, family, "--kernel", "tile"), 0);

    const char *draft = test_read(test_format("%s/family.json", family));
    assert_contains(draft, test_json("`ROWS`: `TODO`,\n    `COLS`: [4, 8, 16],\n    `FAST`: [true, false],"));
    assert_contains(draft,
                    test_json("{`kernel`: `n::tile<float, ROWS, COLS, FAST>`, `grid`: `TODO`, `block`: `TODO`,"));
    assert_contains(draft, test_json("[`in`, `out`, {`u64`: `count`}, {`f32x2`: [`TODO`, `TODO`]}]"));
    assert_contains(draft, test_json("`out`: {`type`: `f64`"));
}

/* Gives the manifest. `chosen` may be NULL. */
static const char *draft_of(const char *content, const char *chosen, const char *listing) {
    const char *folder = test_folder();
    const char *path = test_write(folder, "k.cu", content);
    const char *family = test_format("%s/drafted", folder);
    process_result drafted = chosen ? run_tuner("init", "--from", path, family, "--kernel", chosen)
                                    : run_tuner("init", "--from", path, family);
    assert_contains(assert_exit(drafted, 0).out, listing);
    return test_read(test_format("%s/family.json", family));
}

static void a_draft_follows_the_names_of_types(void **state) {
    (void)state;
    const char *draft =
        draft_of("typedef __nv_bfloat16 bf16; using weight = bf16; typedef std::uint64_t key; typedef float *row;\n"
                 "typedef A B; typedef B A;\n"
                 "#ifdef WIDE\ntypedef double real;\n#else\ntypedef float real;\n#endif\n"
                 "#define HALF\n#if defined(BF16)\nusing X = bf16;\n#elif defined HALF\nusing X = half;\n#else\n"
                 "using X = float;\n#endif\n"
                 "__global__ void k(X *x, dim3 extent, weight *w, key *keys, cufftComplex *z, real *r, row *rows, A "
                 "*a, key seed) {}",
                 NULL, "kernels    k\n");
    static const char *const parts[] = {
        "`w`: {`type`: `bf16`", "`keys`: {`type`: `u64`",  "`z`: {`type`: `f32`",
        "`r`: {`type`: `f32`",  "`rows`: {`type`: `TODO`", "`a`: {`type`: `TODO`",
        "{`u64`: `seed`}",      "`parameters`: {},",       "`x`: {`type`: `f16`",
        "{`u32x3`: [",
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        assert_contains(draft, test_json(parts[i]));
    }
}

static void a_host_function_that_takes_no_memory_is_not_offered(void **state) {
    (void)state;
    const char *draft =
        draft_of("__global__ void k(float *x) {}\n"
                 "void run_test(int n, char **argv, cudaStream_t stream) { k<<<n, 1, 0, stream>>>(0); }",
                 NULL, "launchers  none\n");
    assert_contains(draft, test_json("{`kernel`: `k`"));
}

static void a_draft_keeps_to_its_functions_namespace(void **state) {
    (void)state;
    const char *draft = draft_of("constexpr int TILE = 2, STEP = 6;\n"
                                 "__device__ int step() { return STEP; }\n"
                                 "namespace v1 { constexpr int TILE = 4, OLD = 5; int pad() { return OLD; } }\n"
                                 "namespace v2 { constexpr int TILE = 8; int pad() { return 0; }\n"
                                 "struct Other { int step() { const int STEP = 7; return STEP; } }; }\n"
                                 "__global__ void k(float *x) {}\n"
                                 "void v2::launch(float *x) { k<<<TILE + pad(), step()>>>(x); }",
                                 "launch", "launchers  v2::launch\n");
    assert_contains(draft, test_json("{`STEP`: `STEP`, `v2::TILE`: `TILE`, `v2::Other::step::STEP`: `STEP_`}"));
    assert_contains(draft, test_json("{`call`: `v2::launch`"));
}

static void a_struct_that_is_left_blank_is_named_as_such(void **state) {
    (void)state;
    const char *folder = write_family(
        negate_manifest("{`steps`: [{`kernel`: `k`, `grid`: 1, `block`: 1, `args`: [{`struct`: [`TODO`]}]}]}"));
    assert_contains(assert_exit(run_tuner("check", folder), 1).err, "a struct's members are still TODO");
}

static void a_file_with_no_obvious_choice_asks_for_one(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *family = test_format("%s/drafted", folder);
    const char *two = test_write(folder, "two.cu", "__global__ void a() {}\n__global__ void b(void) {}\n");
    assert_contains(assert_exit(run_tuner("init", "--from", two, family), 2).err, "--kernel NAME");
    assert_contains(assert_exit(run_tuner("init", "--from", test_write(folder, "none.cu", ""), family), 1).err,
                    "no kernel");
    assert_contains(assert_exit(run_tuner("init", "--from", family), 1).err, "drafted");
    assert_contains(assert_exit(run_tuner("init", family, "--kernel", "a"), 2).err, "need --from");
}

static const json_t *entry_at(const json_t *report, size_t index, const char *key) {
    const json_t *entries = json_object_get(json_array_get(json_object_get(report, "results"), 0), "entries");
    return json_object_get(json_array_get(entries, index), key);
}

/* `negate` lasts as many microseconds as US says. */
static void bench_times_what_is_right_and_names_what_is_not(void **state) {
    (void)state;
    use_test_driver();
    const char *folder = write_family(negate_manifest(
        "{`parameters`: {`FAULT`: [`none`, `far_off`], `US`: [80, 40, 20, 10]}, `constraints`: [`US > 10`],"
        " `baselines`: {`nothing`: [{`memset`: `y`}], `plain`: [{`kernel`: `negate_reference<float>`, `grid`: 4, "
        "`block`: 256,"
        " `args`: [`x`, `y`, {`i64`: `n`}]}]}}"));
    assert_contains(assert_exit(run_tuner("bench", folder), 0).out, "plain");
    assert_false(test_database_exists());
    assert_exit(run_tuner("tune", folder), 0);

    json_t *report = run_tuner_json("bench", folder, "--config", "US=40", "--config", "FAULT=far_off", "--config",
                                    "US=20", "--config", "US=10");
    static const char *const rows[][2] = {{"default", "ok"},  {"winner, given", "ok"}, {"given", "ok"},
                                          {"given", "wrong"}, {"given", "over_limit"}, {"nothing", "wrong"},
                                          {"plain", "ok"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(json_string_value(entry_at(report, i, "label")), rows[i][0]);
        assert_string_equal(json_string_value(entry_at(report, i, "outcome")), rows[i][1]);
    }
    double fastest_us = json_number_value(entry_at(report, 1, "time_us"));
    assert_int_equal(lround(json_number_value(entry_at(report, 0, "time_us")) - fastest_us), 60);
    assert_int_equal(lround(json_number_value(entry_at(report, 2, "time_us")) - fastest_us), 20);
    assert_contains(json_string_value(entry_at(report, 4, "detail")), "US > 10");
    json_decref(report);

    assert_contains(assert_exit(run_tuner("bench", folder, "--config", "UZ=1"), 1).err, "UZ");
}

static const char *write_constants(const char *steps) {
    const char *folder = test_folder();
    test_write(folder, "my sizes.cuh", "\xEF\xBB\xBF#define A (1 + \\\r\n  1) // Two.\r\n#define SAME 7\r\n#define B");
    test_write(folder, "k.cu",
               "#include \"./my sizes.cuh\"\nconstexpr int C = 1, D{1};\n3\n4\n5\n6\n7\n8\nconst int E = "
               "1;\n10\n11\n12\n13\n14\n15\n16\n"
               "void f() { const int F = 1; }\nvoid g() { const int F = 1; A B C D E G SAME }\n");
    test_write(
        folder, "family.json",
        test_json(test_format(
            "{`format`: 1, `name`: `k`, `source`: `k.cu`, `parameters`: {`P`: [20, 30], `BLOCK`: [32, 64]},"
            " `macros`: {`A`: `P`, `B`: `P`, `C`: `P`, `D`: `P + 1`, `E`: `P`, `g::F`: `P`, `G`: `P`, `SAME`: 7},"
            " `buffers`: {`y`: {`type`: `f32`, `count`: 1, `role`: `output`}}, `reference`: `default`, `steps`: [%s]}",
            steps)));
    return folder;
}

#define STEP "{`kernel`: `k`, `grid`: 1, `block`: `BLOCK`"

static void a_patch_sets_each_constant_and_touches_nothing_else(void **state) {
    (void)state;
    const char *written = write_constants(STEP "}");
    assert_int_equal(chmod(test_format("%s/k.cu", written), 0640), 0);
    const char *notes = assert_exit(run_tuner("apply", written, "--config", "P=30,BLOCK=64", "--write"), 0).err;
    assert_contains(notes, "BLOCK is no constant of the sources; pass 64");
    assert_contains(notes, "build with -DG=30");
    assert_string_equal(test_read(test_format("%s/my sizes.cuh", written)),
                        "\xEF\xBB\xBF#define A 30 // Two.\r\n#define SAME 7\r\n#define B 30");
    const char *source = test_read(test_format("%s/k.cu", written));
    assert_contains(source, "#include \"./my sizes.cuh\"\nconstexpr int C = 30, D{31};\n");
    assert_contains(source, "void f() { const int F = 1; }\nvoid g() { const int F = 30;");
    struct stat status;
    assert_true(stat(test_format("%s/k.cu", written), &status) == 0 && (status.st_mode & ALLPERMS) == 0640);
    assert_string_equal(assert_exit(run_tuner("apply", written, "--config", "P=30"), 0).out, "");

    const char *patched = write_constants(STEP "}");
    const char *script = "t=$PWD/$2; cd \"$1\" && \"$t\" apply . --config P=30 >p.diff && "
                         "GIT_CEILING_DIRECTORIES=${PWD%/*} git apply p.diff && rm p.diff && diff -r . \"$3\"";
    assert_exit(run_program("sh", "-c", script, "-", patched, TUNER_BINARY, written), 0);
}

static void what_no_patch_can_hold_is_refused(void **state) {
    (void)state;
    const char *folder = write_constants(STEP "}, " STEP ", `macros`: {`E`: 2}}");
    assert_contains(assert_exit(run_tuner("apply", folder, "--config", "P=30"), 1).err,
                    "k.cu:9: one step sets this constant to 30 and another to 2");
    assert_contains(assert_exit(run_tuner("apply", "grayscale", "--config", ""), 1).err, "nothing to patch");
    test_database_create();
    assert_contains(assert_exit(run_tuner("apply", folder), 1).err, "tuner tune");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_draft_of_the_only_launcher_is_sound_once_its_blanks_are_filled),
        cmocka_unit_test(a_kernels_template_parameters_are_drafted_as_parameters),
        cmocka_unit_test(a_draft_follows_the_names_of_types),
        cmocka_unit_test(a_host_function_that_takes_no_memory_is_not_offered),
        cmocka_unit_test(a_draft_keeps_to_its_functions_namespace),
        cmocka_unit_test(a_struct_that_is_left_blank_is_named_as_such),
        cmocka_unit_test(a_file_with_no_obvious_choice_asks_for_one),
        cmocka_unit_test(bench_times_what_is_right_and_names_what_is_not),
        cmocka_unit_test(a_patch_sets_each_constant_and_touches_nothing_else),
        cmocka_unit_test(what_no_patch_can_hold_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
