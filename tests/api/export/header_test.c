#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "api/export/export.h"
#include "kernels/plan/plan.h"
#include "tests/db/fixture.h"
#include "tests/support/compiler.h"
#include "tests/support/families.h"

#define AWKWARD_GPU "\"GPU\" */ \\ ?\?/ <script>\n\xC2\xB5"

static const char user_program[] =
    "#include <stdio.h>\n"
    "#include \"tuned.h\"\n"
    "#include \"tuned.h\"\n"
    "#include \"other.h\"\n"
    "#define SHOW_TILE(BLOCK, VECTOR, SCALE) printf(\"(%d %d %.1f)\", BLOCK, VECTOR, SCALE);\n"
    "#define TEXT(...) #__VA_ARGS__\n"
    "#define EXPANDED(...) TEXT(__VA_ARGS__)\n"
    "#define SHOW_ODD(TYPE, WIDE, FLAG) printf(\"(%s)\", EXPANDED(TYPE##_SOURCE));\n"
    "static void ask(const char *name, int capability, int64_t n) {\n"
    "    tuner_gpu gpu = {name, capability, 0, 0};\n"
    "    tuner_tile_config config = {0, 0, 0.0};\n"
    "    tuner_match match = tuner_tile_best(&gpu, 1, n, TUNER_TILE_LAYOUT_ROW, &config);\n"
    "    printf(\"%d:%d \", (int)match, config.BLOCK);\n"
    "}\n"
    "int main(void) {\n"
    "    tuner_odd_config odd;\n"
    "    tuner_gpu awkward = {\"\\\"GPU\\\" */ \\\\ ?\\?/ <script>\\n\\xC2\\xB5\", 0, 0, 0};\n"
    "    ask(\"" H100_NAME "\", 0, 2147483904);\n"
    "    ask(\"" H100_NAME "\", 0, 256);\n"
    "    ask(\"" H100_NAME "\", 0, 255);\n"
    "    ask(\"" H100_NAME "\", 0, -1);\n"
    "    ask(\"NVIDIA H100 PCIe\", 90, 256);\n"
    "    ask(\"H100\", 0, 256);\n"
    "    TUNER_TILE_FOR_EACH_CONFIG(SHOW_TILE)\n"
    "    TUNER_ODD_FOR_EACH_CONFIG(SHOW_ODD)\n"
    "    printf(\" %d\", (int)tuner_odd_best(&awkward, 3, TUNER_ODD_CLASS_A_1, &odd));\n"
    "    printf(\" %d %lld %d\", odd.TYPE == TUNER_ODD_TYPE_PAIR_INT__FLOAT_, (long long)odd.int_, odd.FLAG);\n"
    "    printf(\" %d\\n\", (int)tuner_bare_best(NULL, NULL));\n"
    "    return 0;\n"
    "}\n";

static void write_headers(const char *folder) {
    family *tile = fixture_tile(folder);
    family *odd = fixture_family(
        "odd",
        "`shape`: {`config`: {}, `class`: {`choices`: [`a`, `A`]}},"
        "`parameters`: {`TYPE`: [`half`, `pair<int, float>`, `never`], `int`: [1, 8589934592], `FLAG`: [false, true]},"
        "`constraints`: [`TYPE != 'never'`, `config > 1 or TYPE == '*/ ?\?/'`]");
    family *bare = fixture_family("bare", "`shape`: {}, `parameters`: {}");
    fixture_tune(NULL, tile, H100, "n=2147483904", "BLOCK=256,VECTOR=4,SCALE=0.5", 1);
    fixture_tune(NULL, odd, fixture_environment(AWKWARD_GPU, 80, 1), "config=3,class=A",
                 "TYPE=pair<int, float>,int=8589934592,FLAG=true", 1);
    fixture_tune(NULL, bare, H100, "", "", 1);

    assert_exit(run_tuner("export", "--family=tile", "--family=odd", "-o", test_format("%s/tuned.h", folder)), 0);
    assert_exit(run_tuner("export", "--family=bare", "--family=scan", "-o", test_format("%s/other.h", folder)), 0);
    family_free(tile);
    family_free(odd);
    family_free(bare);
}

static void defaults_follow_the_shape_and_the_gpu(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *shaped = fixture_family(
        "shaped", "`shape`: {`n`: {}, `m`: {`default`: `2 * n`, `max`: 900}}, `parameters`: {`A`: [1, 2, 3, 4, 5]},"
                  "`constraints`: [`A != 2 or m % 2 == 0`, `A != 5 or n == 300`], `prune`: [`A == 1`],"
                  "`default`: [{`if`: `m > 10`, `A`: `2 if compute_capability >= 90 else 3`}, {`A`: 4}]");
    fixture_tune(NULL, shaped, H100, "n=300", "A=5", 1);
    assert_exit(run_tuner("export", "--family=shaped", "-o", test_format("%s/tuned.h", folder)), 0);
    family_free(shaped);

    const char *program =
        "#include <stdio.h>\n#include \"tuned.h\"\n"
        "#define ASK(form, ...) match = tuner_shaped_##form(__VA_ARGS__, &config); "
        "printf(\"%d:%d \", (int)match, config.A);\n"
        "int main(void) {\n"
        "    tuner_gpu h100 = {\"" H100_NAME "\", 0, 0, 0}, other = {\"other\", 80, 0, 0};\n"
        "    tuner_shaped_config config = {0};\n"
        "    tuner_match match;\n"
        "    ASK(best, &h100, 451) ASK(best, &h100, 300) ASK(best_full, &h100, 300, 600)\n"
        "    ASK(best, &h100, 5) ASK(best, &h100, 6) ASK(best, &other, 6) ASK(best_full, &h100, 6, 11)\n"
        "    tuner_shaped_answer answer = {0};\n"
        "    while (tuner_shaped_next(&h100, 6, NULL, &answer)) printf(\"%d\", answer.config.A);\n"
        "    return 0;\n}\n";
    assert_string_equal(assert_exit(run_program(compiler_build(LANGUAGE_C99, folder, program, NULL)), 0).out,
                        "0:0 1:5 1:5 4:4 4:2 4:3 4:3 234");
    assert_contains(assert_exit(run_tuner("best", "shaped", "--shape=n=6", "--json"), 0).out, "\"A\":2");
}

/* Which default answers depends on the constraints, so this compares the header's checks with the evaluator's. */
static void many_choices_share_one_check(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *many = fixture_family(
        "many", "`shape`: {`n`: {}}, `parameters`: {`A`: `range(1, 7)`, `KIND`: [`x`, `y`], `SCALE`: [0.5, 2.0]},"
                "`define`: {`parts`: `n // A`}, `constraints`: [`parts * A == n`, `KIND == 'x' or parts * SCALE < 5`],"
                "`default`: {`A`: `n % 3`, `KIND`: `'y' if n % 2 == 0 else 'x'`, `SCALE`: `n / 30`}");
    fixture_tune(NULL, many, H100, "n=1", "A=1", 1);
    const char *header = assert_exit(run_tuner("export", "--family=many"), 0).out;
    assert_contains(header, "tuner_int(config->A)");
    test_write(folder, "tuned.h", header);

    text expected = {0};
    for (int64_t n = 1; n <= 30; n++) {
        problem asked = {many, {{n}}, A100.gpu};
        const config *first = problem_default(&asked);
        bool is_legal = problem_allows(&asked, first, NULL);
        text_printf(&expected, "%d%d ", is_legal ? first->index[0] + 1 : 0, is_legal ? first->index[1] : 0);
    }
    family_free(many);

    const char *program = "#include <stdio.h>\n#include \"tuned.h\"\n"
                          "int main(void) {\n"
                          "    for (int n = 1; n <= 30; n++) {\n"
                          "        tuner_many_config config = {0, TUNER_MANY_KIND_X, 0};\n"
                          "        tuner_many_best(NULL, n, &config);\n"
                          "        printf(\"%d%d \", config.A, (int)config.KIND);\n"
                          "    }\n"
                          "    return 0;\n}\n";
    assert_string_equal(assert_exit(run_program(compiler_build(LANGUAGE_CPP11, folder, program, NULL)), 0).out,
                        test_keep(&expected));
}

static void check_language(language language) {
    if (!compiler_exists(language)) {
        skip();
    }
    const char *folder = test_folder();
    write_headers(folder);
    assert_string_equal(assert_exit(run_program(compiler_build(language, folder, user_program, NULL)), 0).out,
                        "1:256 2:256 4:128 0:0 3:256 4:128 (128 1 1.0)(256 4 0.5)(half)(pair<int, float>)"
                        " 1 1 8589934592 1 4\n");
}

static void it_serves_as_c99(void **state) {
    (void)state;
    check_language(LANGUAGE_C99);
}

static void it_serves_as_cpp11(void **state) {
    (void)state;
    check_language(LANGUAGE_CPP11);
}

static void it_serves_as_cuda(void **state) {
    (void)state;
    check_language(LANGUAGE_CUDA);
}

static void an_empty_database_gives_the_defaults_of_the_built_in_families(void **state) {
    (void)state;
    const char *folder = test_folder();
    test_write(folder, "tuned.h", fixture_export(NULL, "header", false));
    const char *source = "#include \"tuned.h\"\nint main(void) { return (int)tuner_scan_best(NULL, 1000, NULL); }\n";
    assert_exit(run_program(compiler_build(LANGUAGE_C99, folder, source, "-O2")), 4);
}

static void the_same_winners_give_the_same_bytes(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *other = test_format("%s/other.db", folder);
    family *tile = fixture_tile(folder);
    fixture_tune(NULL, tile, H100, "n=8", "BLOCK=64", 1);
    fixture_tune(NULL, tile, A100, "n=16", "BLOCK=256", 2);
    fixture_tune(other, tile, A100, "n=16", "BLOCK=128,VECTOR=4", 9);
    fixture_tune(other, tile, A100, "n=16", "BLOCK=256", 7);
    fixture_tune(other, tile, H100, "n=8", "BLOCK=64", 8);
    assert_string_equal(fixture_export(NULL, "header", false), fixture_export(other, "header", false));

    const char *one_gpu = assert_exit(run_tuner("export", "--family=tile", "--gpu=a100"), 0).out;
    assert_lacks(one_gpu, "H100");
    assert_lacks(one_gpu, "X(64,");
    assert_contains(one_gpu, "X(256, 1, 1.0)");
    family_free(tile);
}

/* Of a manifest that is read now, in the current locale. */
static const char *compiler_option(void) {
    family *scaled = load_family(
        negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: [20], `SCALE`: `[0.5]`}, `macros`: [`SCALE`]}"));
    error err;
    plan *built =
        plan_build(&(problem){scaled, scaled->shapes[0], H100.gpu}, &scaled->default_config, &scaled->steps, &err);
    assert_ok(built, err);
    const char *option = test_format("%s", built->options[built->option_count - 1]);
    plan_free(built);
    family_free(scaled);
    return option;
}

static void a_french_locale_changes_no_byte(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *tile = fixture_tile(folder);
    fixture_tune(NULL, tile, H100, "n=8", "SCALE=0.5", 1.5);
    const char *expected[] = {fixture_export(NULL, "header", false), fixture_export(NULL, "jsonl", true),
                              fixture_best(NULL, "tile", NULL, "n=12")};

    assert_exit(run_program("localedef", "-i", "fr_FR", "-f", "UTF-8", test_format("%s/fr_FR.UTF-8", folder)), 0);
    setenv("LOCPATH", folder, true);
    assert_non_null(setlocale(LC_NUMERIC, "fr_FR.UTF-8"));
    unsetenv("LOCPATH");
    assert_string_equal(test_format("%.1f", 0.5), "0,5");
    const char *found[] = {fixture_export(NULL, "header", false), fixture_export(NULL, "jsonl", true),
                           fixture_best(NULL, "tile", NULL, "n=12")};
    fixture_tune(NULL, tile, H100, "n=8", "SCALE=0.5", 1.25);
    const char *config_count = fixture_sql(NULL, "SELECT count(DISTINCT config) FROM trials");
    const char *option = compiler_option();
    setlocale(LC_NUMERIC, "C");

    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_string_equal(found[i], expected[i]);
    }
    assert_string_equal(config_count, "1");
    assert_string_equal(option, "-DSCALE=0.5");
    family_free(tile);
}

static void names_that_would_collide_are_refused(void **state) {
    (void)state;
    test_folder();
    family *lower = fixture_family("mine", "`shape`: {}, `parameters`: {}");
    family *upper = fixture_family("MINE", "`shape`: {}, `parameters`: {}");
    fixture_tune(NULL, lower, H100, "", "", 1);
    fixture_tune(NULL, upper, H100, "", "", 1);

    process_result refused = assert_exit(run_tuner("export"), 1);
    assert_contains(refused.err, "TUNER_MINE_REVISION would be defined twice");
    assert_string_equal(refused.out, "");
    family_free(lower);
    family_free(upper);
}

static void what_c_cannot_say_is_refused_by_name(void **state) {
    (void)state;
    const char *refused[] = {"sum([i for i in range(n)]) < 9", "[d for d in [m, n] if d > 1][0] == 1",
                             "[m, n] == [1, 2]"};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        test_folder();
        family *family = fixture_family(
            "f", test_format("`shape`: {`m`: {}, `n`: {}}, `parameters`: {}, `constraints`: [`%s`]", refused[i]));
        fixture_tune(NULL, family, H100, "m=1,n=2", "", 1);
        assert_contains(assert_exit(run_tuner("export"), 1).err,
                        test_format("the constraint \"%s\" of f cannot go into a header", refused[i]));
        family_free(family);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_serves_as_c99),
        cmocka_unit_test(it_serves_as_cpp11),
        cmocka_unit_test(it_serves_as_cuda),
        cmocka_unit_test(an_empty_database_gives_the_defaults_of_the_built_in_families),
        cmocka_unit_test(the_same_winners_give_the_same_bytes),
        cmocka_unit_test(a_french_locale_changes_no_byte),
        cmocka_unit_test(names_that_would_collide_are_refused),
        cmocka_unit_test(what_c_cannot_say_is_refused_by_name),
        cmocka_unit_test(defaults_follow_the_shape_and_the_gpu),
        cmocka_unit_test(many_choices_share_one_check),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
