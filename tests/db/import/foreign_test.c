/* Other tuners' results in, and T4 and CSV out. The files here are made up. */
#include "db/import/foreign/foreign.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "db/import/import.h"
#include "tests/db/fixture.h"
#include "tests/support/process.h"

#define CACHE_HEAD(objective)                                                                                          \
    "{`device_name`: `Card`, `kernel_name`: `blur<float>`, `problem_size`: [64, 4096], `objective`: `" objective       \
    "`,\n"                                                                                                             \
    " `tune_params_keys`: [`block`, `ratio`], `tune_params`: {`block`: [32, 64, 128], `ratio`: [0.5, 1]}, `cache`: "   \
    "{\n"
#define CACHE_RECORDS                                                                                                  \
    "`32,0.5`: {`block`: 32, `ratio`: 0.5, `time`: 0.25, `times`: [0.2, 0.3], `energy`: 9, `GB/s`: 4, `merit`: 1},\n"  \
    "`32,1`: {`block`: 32, `ratio`: 1, `time`: `CompilationFailedConfig`},\n"                                          \
    "`64,1`: {`block`: 64, `ratio`: 1, `time`: `2`, `energy`: 3, `GB/s`: 0.5, `merit`: 2, `power`: NaN},\n"
#define LAST_RECORD "`128,1`: {`block`: 128, `ratio`: 1, `time`: 1.25e-1, `note`: {`\xC3\xA9}`: [true, -Infinity]}}"
#define WISDOM_HEAD "{`key`: `gemm`, `objective`: `time`, `tunable_parameters`: [`tile`]}\n"

static const char *write_file(const char *content) {
    return test_write(test_format("%s.files", getenv("TUNER_DB")), "results.json", test_json(content));
}

static const char *wisdom_line(const char *tile, const char *size, const char *gpu, const char *time) {
    return test_format("{`config`: [%s], `problem_size`: %s, `environment`: {`device_name`: `%s`}, `time`: %s}\n", tile,
                       size, gpu, time);
}

#define import(...) assert_exit(run_tuner("import", __VA_ARGS__), 0)
#define refusal(...) assert_exit(run_tuner("import", __VA_ARGS__), 1).err
#define best_blur() fixture_best(NULL, "blur_float", "Card", "x=64,y=4096")

static void a_cache_is_served_unverified_and_a_repeat_changes_nothing(void **state) {
    (void)state;
    test_folder();
    const char *path = write_file(CACHE_HEAD("time") CACHE_RECORDS LAST_RECORD "}}");
    process_result result = import(path);
    assert_contains(result.out, "new winners: 1; challengers that lost: 0; new trials: 4");
    assert_string_equal(result.err, "");
    assert_contains(best_blur(), "`config`:{`block`:128,`ratio`:1.0},`match`:`exact`,`verified`:false");
    assert_contains(best_blur(), "`time_us`:125.0");

    const char *before = fixture_export(NULL, "jsonl", true);
    assert_exit(run_program("gzip", path), 0);
    assert_contains(import(test_format("%s.gz", path)).out, "new winners: 0; challengers that lost: 0; new trials: 0");
    assert_string_equal(fixture_export(NULL, "jsonl", true), before);

    assert_exit(run_program("truncate", "-s", "-9", test_format("%s.gz", path)), 0);
    assert_contains(refusal(test_format("%s.gz", path)), "gzip data is cut short");
}

/* Gives the warnings. */
static const char *import_here(const char *content, import_summary *summary) {
    FILE *in = fmemopen((void *)content, strlen(content), "r");
    FILE *lines = tmpfile();
    text warnings = {0};
    error err;
    store *store = store_open(NULL, STORE_WRITE, &err);
    assert_ok(store && foreign_convert(in, "cache.json", &(import_hints){0}, lines, &warnings, &err), err);
    rewind(lines);
    assert_ok(import_read(store, lines, "cache.json", summary, &err), err);

    const char *kept = test_keep(&warnings);
    store_close(store);
    fclose(lines);
    fclose(in);
    return kept;
}

static void a_cache_cut_at_any_byte_gives_every_whole_record(void **state) {
    (void)state;
    test_folder();
    const char *whole = test_json(CACHE_HEAD("time") CACHE_RECORDS LAST_RECORD ",");
    import_summary summary = {0};
    for (size_t length = strlen(CACHE_HEAD("time") CACHE_RECORDS) - 2; length <= strlen(whole); length++) {
        size_t records = length + 1 < strlen(whole) ? 3 : 4;
        assert_contains(import_here(test_format("%.*s", (int)length, whole), &summary),
                        test_format("never closed, as after an interrupted run; its %zu whole", records));
        assert_contains(best_blur(), records == 3 ? "`block`:32" : "`block`:128");
    }

    assert_contains(refusal(write_file(CACHE_HEAD("time") "`1`: {`block: 1},\n" CACHE_RECORDS)), "results.json:3:");
}

static void the_objective_picks_the_winner(void **state) {
    (void)state;
    test_folder();
    import(write_file(CACHE_HEAD("GB/s") CACHE_RECORDS));
    assert_contains(best_blur(), "`block`:32");

    test_folder();
    import(write_file(CACHE_HEAD("energy") CACHE_RECORDS));
    assert_contains(best_blur(), "`block`:64");
    import(write_file(CACHE_HEAD("energy") "`a`: {`block`: 32, `ratio`: 0.5, `time`: 0.1, `energy`: 4}}}"));
    assert_contains(best_blur(), "`block`:64");
    import(write_file(CACHE_HEAD("energy") "`a`: {`block`: 128, `ratio`: 1, `energy`: 2}, `b`: {`block`: 64, `ratio`: "
                                           "0.5, `__error__`: `InvalidConfig`}}}"));
    assert_contains(best_blur(), "`block`:128");
    assert_contains(best_blur(), "`time_us`:null");
    assert_contains(assert_exit(run_tuner("explain", "blur_float", "--shape=x=64,y=4096"), 0).out, "none was recorded");

    test_folder();
    const char *path = write_file(CACHE_HEAD("merit") CACHE_RECORDS);
    assert_contains(refusal(path), "--best lowest or --best highest");
    import(path, "--best", "highest");
    assert_contains(best_blur(), "`block`:64");
}

static void flags_supply_what_t4_lacks(void **state) {
    (void)state;
    test_folder();
    const char *path = write_file(
        "{`results`: [{`configuration`: {`b`: 1}, `times`: {`compilation_time`: 9, `runtimes`: [7]}, `invalidity`: "
        "`correct`,"
        "  `objectives`: [`TotalDuration`], `measurements`: [{`name`: `TotalDuration`, `value`: 8, `unit`: ``}]},"
        " {`configuration`: {`b`: 2}, `times`: {`runtimes`: [0.001, 0.003]}, `invalidity`: `correct`, `correctness`: "
        "0},"
        " {`configuration`: {`b`: 3}, `times`: {`compilation`: 1, `runtimes`: [1, 3]}, `invalidity`: `correct`},"
        " {`configuration`: {`b`: 4}, `times`: {}, `invalidity`: `runtime`, `measurements`: [{`name`: `time`, `value`: "
        "`RuntimeFailedConfig`}]}]}");
    assert_contains(refusal(path), "results.json: the file names no kernel; supply a name with --family");
    assert_contains(refusal(path, "--family", "add"), "--gpu");
    assert_contains(refusal(path, "--family", "add", "--gpu", "Card"), "--shape");
    assert_contains(refusal(path, "--family", "sum", "--gpu", "Card", "--shape", "x=1"),
                    "results.json: these results do not fit the family sum");

    import(path, "--family", "add", "--gpu", "Card", "--shape", "X = 1_048_576");
    assert_contains(import(path, "--family", "add", "--gpu", "Card", "--shape", "x=2^20").out, "new trials: 0");
    assert_contains(fixture_best(NULL, "add", "Card", "x=1048576"), "`config`:{`b`:1},`match`:`exact`");
    const char *table = fixture_export(NULL, "csv", true);
    assert_contains(table, ",1,cold,ok,8.0,");
    assert_contains(table, ",2,cold,wrong,,");
    assert_contains(table, ",3,cold,ok,2000.0,");
    assert_contains(table, ",4,cold,crashed,,");
}

static void quoted_sizes_padded_names_and_nan_read_like_the_clean_forms(void **state) {
    (void)state;
    test_folder();
    import(write_file(test_format(WISDOM_HEAD "%s%s", wisdom_line("1", "[64, 2]", "Card", "NaN"),
                                  wisdom_line("2", "[`64`, `2`]", " Card ", "1"))));
    assert_contains(fixture_best(NULL, "gemm", "Card", "x=64,y=2"), "`gpu`:`Card`,");
    assert_contains(fixture_best(NULL, "gemm", "Card", "x=64,y=2"), "{`tile`:2},`match`:`exact`");
    assert_contains(fixture_export(NULL, "csv", true), "gemm,Card,0,64,2,1,1,cold,crashed,");
}

static void a_result_is_dated_in_its_zone(void **state) {
    (void)state;
    test_folder();
    import(write_file(CACHE_HEAD("Time") "`32,1`: {`block`: 32, `ratio`: 1, `time`: 2,"
                                         " `timestamp`: `2026-01-31 12:00:00.5+02:00`}}}"));
    assert_contains(fixture_export(NULL, "csv", false), ",2000.0,0.0,0,false,2026-01-31T10:00:00.000000Z");
}

static void sizes_neither_overflow_nor_mix_and_later_files_add_to_earlier(void **state) {
    (void)state;
    test_folder();
    import(write_file(test_format("\xEF\xBB\xBF# Tuned.\r// On a 19\" rack.\n" WISDOM_HEAD "\r\n%s%s",
                                  wisdom_line("1", "[64, 4096]", "Card", "1"),
                                  wisdom_line("2", "[2048, 2048, 1024]", "Card", "1"))));
    import(write_file(test_format(WISDOM_HEAD "%s%s", wisdom_line("3", "[4096, 64]", "Card", "1"),
                                  wisdom_line("4", "[64, 4096]", "Card", "2"))));

    assert_contains(fixture_best(NULL, "gemm", "Card", "x=64,y=4096"), "{`tile`:1},`match`:`exact`");
    assert_contains(fixture_best(NULL, "gemm", "Card", "x=2048,y=2048,z=1024"), "{`tile`:2},`match`:`exact`");
    assert_contains(fixture_best(NULL, "gemm", "Card", "x=4096,y=64"), "{`tile`:3},`match`:`exact`");
    assert_contains(fixture_best(NULL, "gemm", "Card", "x=4000,y=60"), "{`tile`:3},`match`:`nearest_shape`");
}

static void whole_numbers_with_a_point_are_integers_and_the_default_ignores_the_order(void **state) {
    (void)state;
    const char *lines[] = {test_format(WISDOM_HEAD "%s%s", wisdom_line("768.0", "[1]", "Card", "1"),
                                       wisdom_line("32", "[1]", "Card", "2")),
                           test_format(WISDOM_HEAD "%s", wisdom_line("1024.0", "[2]", "Card", "1"))};
    for (int first = 0; first < 2; first++) {
        test_folder();
        import(write_file(lines[first]));
        import(write_file(lines[!first]));
        assert_contains(fixture_best(NULL, "gemm", "Card", "x=1"), "{`tile`:768},`match`:`exact`");
        assert_contains(fixture_best(NULL, "gemm", "Other", "x=1"), "{`tile`:1024},`match`:`default`");
        assert_contains(fixture_export(NULL, "header", false), "    int tile;");
    }
}

static void one_bad_file_keeps_all_out(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *good =
        test_write(folder, "good", test_json(test_format(WISDOM_HEAD "%s", wisdom_line("1", "[1]", "Card", "1"))));
    static const char *const rows[][2] = {
        {WISDOM_HEAD "{`config`: [1, 2]}", "line 2: \"config\" must list a value for each"},
        {"{`key`: `gemm`, `tunable_parameters`: [`other`]}\n{`config`: [1], `problem_size`: 1, `time`: 1, "
         "`environment`: {`device_name`: `C`}}",
         "another name with --family"},
        {CACHE_HEAD("time") "`k`: {`block`: 1, `time`: 1}}}", "the record \"k\": it lacks the parameter ratio"},
        {CACHE_HEAD("time") "`k`: {`block`: `*/ x`, `ratio`: 1, `time`: 1}}}", "the value \"*/ x\" of block"},
        {"{`format`: 1}", "this is not a JSON Lines export of tuner's, T4 results"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_contains(refusal(good, write_file(rows[i][0])), rows[i][1]);
        assert_lacks(fixture_export(NULL, "jsonl", true), "gemm");
    }
}

static void what_was_verified_here_keeps_its_place(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    import(write_file(test_format(WISDOM_HEAD "%s", wisdom_line("1", "[1]", H100_NAME, "1"))));
    fixture_tune(NULL, tile, H100, "n=8", "BLOCK=64", 50);
    const char *exported = fixture_export(NULL, "t4", true);
    const char *revision = fixture_sql(NULL, "SELECT digest FROM current_revisions WHERE family = 'tile'");

    json_t *changed = json_loads(exported, 0, NULL);
    json_t *result = json_array_get(json_object_get(changed, "results"), 1);
    json_t *faster = json_deep_copy(result);
    json_object_set_new(result, "invalidity", json_string("runtime"));
    json_object_set_new(json_object_get(faster, "configuration"), "BLOCK", json_integer(256));
    json_object_set_new(json_array_get(json_object_get(faster, "measurements"), 0), "value", json_real(0.001));
    json_array_append_new(json_object_get(changed, "results"), faster);
    const char *path = write_file("");
    assert_int_equal(json_dump_file(changed, path, 0), 0);
    json_decref(changed);

    assert_contains(import(path).out, "new winners: 0");
    assert_contains(fixture_best(NULL, "tile", "H100", "n=8"),
                    "{`BLOCK`:64,`VECTOR`:1,`SCALE`:1.0},`match`:`exact`,`verified`:true");
    assert_contains(fixture_best(NULL, "gemm", "H100", "x=1"), "`exact`");
    assert_string_equal(fixture_sql(NULL, "SELECT digest FROM current_revisions WHERE family = 'tile'"), revision);
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM gpus"), "1");

    test_folder();
    import(write_file(fixture_backticks(exported)));
    assert_contains(fixture_best(NULL, "tile", "H100", "n=8,m=1,layout=row"), "`BLOCK`:64");
    family_free(tile);
}

static void csv_keeps_text_as_text(void **state) {
    (void)state;
    test_folder();
    import(write_file(test_format(WISDOM_HEAD "%s%s", wisdom_line("`-a,b`", "[5]", "=1+\\`1\\`", "0.5"),
                                  wisdom_line("true", "[6]", "Card", "1"))));
    assert_string_equal(
        fixture_export(NULL, "csv", false),
        "family,gpu,sm_count,shape.x,shape.y,shape.z,config.tile,l2,outcome,time_us,spread_us,samples,verified,at\r\n"
        "gemm,\"'=1+\"\"1\"\"\",0,5,1,1,\"'-a,b\",cold,ok,500.0,0.0,0,false,1970-01-01T00:00:00.000000Z\r\n"
        "gemm,Card,0,6,1,1,true,cold,ok,1000.0,0.0,0,false,1970-01-01T00:00:00.000000Z\r\n");
}

static void a_french_locale_changes_no_byte(void **state) {
    (void)state;
    const char *folder = test_folder();
    assert_exit(run_program("localedef", "-i", "fr_FR", "-f", "UTF-8", test_format("%s/fr_FR.UTF-8", folder)), 0);
    setenv("LOCPATH", folder, true);
    assert_non_null(setlocale(LC_NUMERIC, "fr_FR.UTF-8"));
    unsetenv("LOCPATH");

    const char *exports[2];
    for (size_t i = 0; i < COUNT_OF(exports); i++) {
        test_folder();

        import_here(test_json(CACHE_HEAD("GB/s") CACHE_RECORDS), &(import_summary){0});
        exports[i] = test_format("%s%s%s", fixture_export(NULL, "csv", true), fixture_export(NULL, "t4", true),
                                 fixture_export(NULL, "jsonl", true));
        setlocale(LC_NUMERIC, "C");
    }
    assert_contains(exports[0], ",32,0.5,cold,ok,250.0,");
    assert_string_equal(exports[0], exports[1]);
}

static void published_files_are_imported_and_exported_as_valid_t4(void **state) {
    (void)state;
    const char *corpus = getenv("TUNER_CORPUS");
    if (!corpus || !corpus[0]) {
        skip();
    }

    const char *path = test_format("%s/all.json", test_folder());
    const char script[] = "number=0; for file in \"$1\"/formats/{t4,kt_cache,wisdom}/*; do number=$((number + 1));"
                          " \"$2\" import \"$file\" --family \"file_$number\" --gpu Card --shape x=1 || exit; done";
    const char *log = assert_exit(run_program("bash", "-c", script, "import", corpus, TUNER_BINARY), 0).out;
    assert_contains(log, "new winners: 1;");
    assert_lacks(log, "new winners: 0;");

    assert_exit(run_tuner("export", "--format", "t4", "--trials", "-o", path), 0);
    assert_contains(test_read(path), "\"invalidity\":\"compile\"");
    assert_exit(run_program("/usr/bin/python3", "-m", "jsonschema", "--instance", path,
                            test_format("%s/formats/schemas/T4-results-schema.json", corpus)),
                0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cache_is_served_unverified_and_a_repeat_changes_nothing),
        cmocka_unit_test(a_cache_cut_at_any_byte_gives_every_whole_record),
        cmocka_unit_test(the_objective_picks_the_winner),
        cmocka_unit_test(flags_supply_what_t4_lacks),
        cmocka_unit_test(quoted_sizes_padded_names_and_nan_read_like_the_clean_forms),
        cmocka_unit_test(a_result_is_dated_in_its_zone),
        cmocka_unit_test(sizes_neither_overflow_nor_mix_and_later_files_add_to_earlier),
        cmocka_unit_test(whole_numbers_with_a_point_are_integers_and_the_default_ignores_the_order),
        cmocka_unit_test(one_bad_file_keeps_all_out),
        cmocka_unit_test(what_was_verified_here_keeps_its_place),
        cmocka_unit_test(csv_keeps_text_as_text),
        cmocka_unit_test(a_french_locale_changes_no_byte),
        cmocka_unit_test(published_files_are_imported_and_exported_as_valid_t4),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
