/* Opening results and looking up, which needs no GPU. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/api/c/calls.h"
#include "tests/db/fixture.h"
#include "tests/support/compiler.h"

static const char *look_up(tuner_results *results, const char *family, const char *shape, const char *options) {
    char *json = NULL;
    assert_succeeds(tuner_lookup, results, family, shape, options, &json);
    const char *kept = test_format("%s", json);
    tuner_free(json);
    return kept;
}

static void a_database_and_its_export_answer_as_the_command_line_does(void **state) {
    (void)state;
    const char *add = write_add_family();
    store_winner(add, &(gpu_model){H100_NAME, 90, 132, 232448}, "n=64", "TIMES=2");
    const char *paths[] = {NULL, getenv("TUNER_DB"), test_write(add, "exported", fixture_export(NULL, "jsonl", false))};
    const char *shapes[] = {"n=64", "n=128", "n=65"};

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        tuner_results *results = open_results(paths[i]);
        for (size_t j = 0; j < COUNT_OF(shapes); j++) {
            json_t *expected = run_tuner_json("best", "add", "--shape", shapes[j], "--gpu", "h100");
            json_t *got = json_loads(look_up(results, j == 0 ? add : "add", shapes[j], "gpu=h100"), 0, NULL);
            assert_true(json_equal(got, expected));
            json_decref(got);
            json_decref(expected);
        }
        assert_contains(look_up(results, "add", "n=64", "cc=9.0"), "similar_gpu");
        assert_contains(look_up(results, "add", "n=64", "gpu=h100, l2=warm"), "default");
        tuner_close(results);
    }
}

/* A damaged record shows which questions read it. */
static void an_exact_answer_reads_only_its_own_shape_of_a_large_export(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *tile = fixture_tile(folder);
    run run = fixture_begin(NULL, tile, H100);
    error err;
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
    for (int n = 1; n <= 700; n++) {
        fixture_win(&run, test_format("m=%d,n=%d", 1 + n % 2, n), n % 3 ? "BLOCK=64" : "BLOCK=256", 10);
    }
    fixture_fail(&run, "m=1,n=12", "BLOCK=256");
    assert_ok(store_end(run.store, true, &err), err);
    fixture_end(&run);
    family_free(tile);

    char *lines = test_format("%s", fixture_export(NULL, "jsonl", false));
    tuner_results *database = open_results(NULL);
    const char *shapes[] = {"m=2,n=1", "m=1,n=6", "m=1,n=60", "m=1,n=12", "m=2,n=6", "m=1,n=9000"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        tuner_results *exported = open_results(test_write(folder, "whole", lines));
        assert_string_equal(look_up(exported, "tile", shapes[i], "gpu=h100"),
                            look_up(database, "tile", shapes[i], "gpu=h100"));
        tuner_close(exported);
    }
    tuner_close(database);

    *strchr(strstr(lines, "\"n\":700"), '\n') = '?';
    assert_fails(TUNER_ERROR_INVALID, "joined:", tuner_open, test_write(folder, "joined", lines), &database);
    *strchr(strstr(lines, "\"n\":700"), '?') = '\n';

    strstr(strstr(lines, "\"n\":700"), "config")[-1] = '?';
    tuner_results *damaged = open_results(test_write(folder, "damaged", lines));
    assert_contains(look_up(damaged, "tile", "m=1,n=6", "gpu=h100"), "exact");
    assert_fails(TUNER_ERROR_INVALID, "damaged:", tuner_lookup, damaged, "tile", "m=1,n=700", "gpu=h100",
                 &(char *){NULL});
    tuner_close(damaged);
}

/* SQLite removes the log when the last connection closes. */
static void no_connection_outlasts_a_call_so_an_application_may_fork(void **state) {
    (void)state;
    store_winner(write_add_family(), &(gpu_model){H100_NAME, 90, 132, 232448}, "n=64", "TIMES=2");
    const char *log = test_format("%s-wal", fixture_database());
    tuner_results *results = open_results(NULL);
    assert_int_not_equal(access(log, F_OK), 0);
    assert_contains(look_up(results, "add", "n=64", "gpu=h100"), "exact");
    assert_int_not_equal(access(log, F_OK), 0);

    char *json = NULL;
    unlink(fixture_database());
    assert_fails(TUNER_ERROR_NOT_FOUND, "tuner.db: No such file", tuner_lookup, results, "sum", "n=1", "cc=9.0", &json);
    tuner_close(results);
}

static void the_gpu_at_hand_is_the_default(void **state) {
    (void)state;
    load_test_driver();
    const char *add = write_add_family();
    store_winner(add, &(gpu_model){H100_NAME, 90, TEST_DRIVER_SM_COUNT, 232448}, "n=64", "TIMES=2");
    tuner_results *results = open_results(NULL);

    assert_contains(look_up(results, "add", "n=64", NULL), "\"gpu\":\"Test Driver GPU\"");
    assert_contains(look_up(results, "add", "n=64", "device=0"), "similar_gpu");

    setenv("TEST_DRIVER_GPU", "H100", true); /* A driver's name is never an abbreviation. */
    assert_contains(look_up(results, "add", "n=64", NULL), "similar_gpu");

    setenv("TEST_DRIVER_GPU", "", true);
    assert_contains(look_up(results, "add", "n=64", NULL), "exact");
    assert_fails(TUNER_ERROR_UNAVAILABLE, "no GPU", tuner_prepare, results, add, "n=64", NULL, &(tuner_plan *){NULL});
    tuner_close(results);
}

static void a_file_that_holds_no_results_is_named(void **state) {
    (void)state;
    const char *folder = test_folder();
    tuner_results *results = NULL;

    assert_fails(TUNER_ERROR_NOT_FOUND, "absent: No such file", tuner_open, test_format("%s/absent", folder), &results);
    assert_fails(TUNER_ERROR_INVALID, "is a folder", tuner_open, folder, &results);
    assert_fails(TUNER_ERROR_INVALID, "notes:1: ", tuner_open, test_write(folder, "notes", "Some notes.\n"), &results);
    assert_fails(TUNER_ERROR_INVALID, "cut short", tuner_open,
                 test_write(folder, "cut", test_json("{`type`: `tuner`, `format`: 1}\n")), &results);
    assert_fails(TUNER_ERROR_INVALID, "tuner_open: results is NULL", tuner_open, NULL, NULL);
    assert_null(results);
    tuner_close(results);
}

static void a_wrong_question_is_named(void **state) {
    (void)state;
    const char *add = write_add_family();
    tuner_results *results = open_results(NULL);
    char *json = NULL;

    assert_fails(TUNER_ERROR_NOT_FOUND, "\"nothing\"", tuner_lookup, results, "nothing", "n=1", "cc=9.0", &json);
    assert_fails(TUNER_ERROR_INVALID, "lacks n", tuner_lookup, results, add, NULL, "cc=9.0", &json);
    assert_fails(TUNER_ERROR_INVALID, "no option \"card\"", tuner_lookup, results, add, "n=1", "card=1", &json);
    assert_fails(TUNER_ERROR_INVALID, "not \"-1\"", tuner_lookup, results, add, "n=1", "device=-1", &json);
    assert_fails(TUNER_ERROR_INVALID, "not both", tuner_lookup, results, add, "n=1", "device=0,cc=9.0", &json);
    assert_fails(TUNER_ERROR_INVALID, "family is NULL", tuner_lookup, results, NULL, "n=1", NULL, &json);
    assert_null(json);
    tuner_close(results);
}

static void the_library_exports_its_header_and_neither_prints_nor_exits(void **state) {
    (void)state;
    const char *library = "api/c/libtuner.so.0";
    const char *header = test_read("api/c/tuner.h");
    char *exported = test_format("%s", assert_exit(run_program("nm", "-Dj", "--defined-only", library), 0).out);
    size_t count = 0;
    for (char *symbol = strtok(exported, "\n"); symbol; symbol = strtok(NULL, "\n")) {
        if (!string_starts_with(symbol, "TUNER_")) {
            assert_contains(header, test_format("%.*s(", (int)strcspn(symbol, "@"), symbol));
            count++;
        }
    }
    assert_int_equal(count, 15);

    const char *imported = assert_exit(run_program("nm", "-Dj", "--undefined-only", library), 0).out;
    const char *forbidden[] = {"exit", "_exit", "abort", "stdout", "stderr", "puts", "printf", "perror", "signal"};
    for (size_t i = 0; i < COUNT_OF(forbidden); i++) {
        assert_lacks(imported, test_format("\n%s@", forbidden[i]));
    }
}

static void the_header_is_c99_and_cpp11_beside_an_exported_one(void **state) {
    (void)state;
    const char *folder = write_add_family();
    store_winner(folder, &(gpu_model){H100_NAME, 90, 132, 232448}, "n=64", "TIMES=2");
    test_write(folder, "tuner.h", test_read("api/c/tuner.h"));
    test_write(folder, "tuned.h", assert_exit(run_tuner("export", "--family", "add"), 0).out);

    const char *source = "#include \"tuner.h\"\n#include \"tuned.h\"\nint main(void) { return TUNER_OK; }\n";
    assert_exit(run_program(compiler_build(LANGUAGE_C99, folder, source, NULL)), 0);
    assert_exit(run_program(compiler_build(LANGUAGE_CPP11, folder, source, NULL)), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_database_and_its_export_answer_as_the_command_line_does),
        cmocka_unit_test(an_exact_answer_reads_only_its_own_shape_of_a_large_export),
        cmocka_unit_test(no_connection_outlasts_a_call_so_an_application_may_fork),
        cmocka_unit_test(the_gpu_at_hand_is_the_default),
        cmocka_unit_test(a_file_that_holds_no_results_is_named),
        cmocka_unit_test(a_wrong_question_is_named),
        cmocka_unit_test(the_library_exports_its_header_and_neither_prints_nor_exits),
        cmocka_unit_test(the_header_is_c99_and_cpp11_beside_an_exported_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
