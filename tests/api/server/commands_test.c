/* best, export, import and backup, on a database and through a server. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

/* A file with the results of a machine that has tuned this one shape. */
static const char *exported_elsewhere(const char *folder, const char *shape, double time_us) {
    const char *machine = test_format("%s/%s-%g.db", folder, shape, time_us);
    const char *path = test_format("%s.jsonl", machine);
    family *tile = fixture_tile(folder);
    fixture_tune(machine, tile, H100, shape, "BLOCK=64,SCALE=0.5", time_us);
    family_free(tile);
    assert_exit(run_tuner("export", "--db", machine, "--format=jsonl", "--trials", "-o", path), 0);
    return path;
}

static void best_prints_the_configuration_and_where_it_comes_from(void **state) {
    (void)state;
    const char *folder = test_folder();
    assert_string_equal(assert_exit(run_tuner("import", exported_elsewhere(folder, "n=8", 2.5)), 0).out,
                        "new winners: 1; challengers that lost: 0; new trials: 1\n");
    assert_string_equal(assert_exit(run_tuner("best", "tile", "--shape", "N = 2^3", "--gpu=h100"), 0).out,
                        "BLOCK=64,VECTOR=1,SCALE=0.5\nexact: 2.50 us at m=1,n=8,layout=row on " H100_NAME
                        "; verified\n");

    family_free(fixture_tile_with(folder, "// edited", ""));
    assert_contains(assert_exit(run_tuner("best", test_format("%s/tile", folder), "--shape=n=8", "--gpu=h100"), 0).out,
                    "; not verified here; stale");
}

static void reading_a_missing_database_creates_none(void **state) {
    (void)state;
    const char *folder = test_folder();
    setenv("XDG_DATA_HOME", folder, true);
    unsetenv("TUNER_DB");
    process_result untuned = assert_exit(run_tuner("best", "sum", "--shape=n=1000", "--cc=8.0"), 0);
    assert_contains(untuned.out, "\ndefault: ");
    assert_contains(assert_exit(run_tuner("export", "--format=jsonl"), 0).err, "there is no database at");
    assert_exit(run_tuner("export"), 0);
    assert_contains(assert_exit(run_tuner("backup", test_format("%s/copy.db", folder)), 1).err, "there is no database");
    assert_contains(assert_exit(run_tuner("import", test_write(folder, "notes.txt", "hello\n")), 1).err,
                    "notes.txt:1: ");
    assert_contains(assert_exit(run_tuner("import", folder), 1).err, "Is a directory");
    assert_int_not_equal(access(test_format("%s/tuner", folder), F_OK), 0);
}

static void wrong_usage_is_status_2_and_wrong_input_1(void **state) {
    (void)state;
    const char *folder = test_folder();
    test_database_create();
    assert_contains(assert_exit(run_tuner("best", "sum"), 2).err, "--shape is missing");
    assert_contains(assert_exit(run_tuner("best", "sum", "--shape=n=1", "--cc=hopper"), 2).err, "--cc: ");
    assert_contains(assert_exit(run_tuner("best", "sum", "--db=x", "--server=y"), 2).err, "either --db or --server");
    assert_contains(assert_exit(run_tuner("best", "sum", "--server=file:///x"), 2).err, "not a server's URL");
    assert_contains(assert_exit(run_tuner("export", "--format=xml"), 2).err, "the formats are header, cuda, ");
    assert_contains(assert_exit(run_tuner("export", "--trials"), 2).err, "holds no trials");
    assert_contains(assert_exit(run_tuner("best", "sum", "--shape=k=1"), 1).err, "no dimension \"k\"");
    assert_contains(assert_exit(run_tuner("export", "--gpu=A100"), 1).err, "none of the GPU models");

    const char *notes = test_write(folder, "notes.txt", "not a database at all\n");
    assert_contains(assert_exit(run_tuner("best", "sum", "--shape=n=1", "--db", notes), 1).err, "is not a database");
    assert_contains(assert_exit(run_tuner("serve", "--listen=0", "--db", notes), 1).err, "is not a database");
    assert_string_equal(test_read(notes), "not a database at all\n");
}

static void a_failed_export_destroys_nothing(void **state) {
    (void)state;
    const char *folder = test_folder();
    assert_exit(run_tuner("import", exported_elsewhere(folder, "n=8", 1)), 0);
    const char *header = test_write(folder, "tuned.h", "yesterday's\n");
    assert_exit(run_tuner("export", "--family=nothing", "-o", header), 1);
    assert_string_equal(test_read(header), "yesterday's\n");

    assert_contains(assert_exit(run_tuner("export", "-o", fixture_database()), 2).err, "the database itself");
    assert_contains(assert_exit(run_tuner("export", "-o", "/dev/full"), 1).err, "No space left");
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM winners"), "1");
}

static void several_files_are_imported_together_or_not_at_all(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *good = exported_elsewhere(folder, "n=8", 1);
    const char *cut = exported_elsewhere(folder, "n=16", 1);
    assert_int_equal(truncate(cut, (off_t)strlen(test_read(cut)) - 9), 0);

    assert_contains(assert_exit(run_tuner("import", good, cut), 1).err, test_format("%s:7: ", cut));
    served server = serve(token_option(folder));
    assert_exit(run_tuner("import", good, cut, "--server", server.url, token_option(folder)), 1);
    served_stop(server);
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM runs"), "0");

    assert_exit(run_program("sh", "-c", "cat \"$1\" | \"$0\" import -", TUNER_BINARY, good), 0);
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM winners"), "1");
}

static void machines_upload_at_once_twice_and_after_a_shallow_search(void **state) {
    (void)state;
    enum {
        MACHINES = 8
    };
    const char *folder = test_folder();
    const char *token = token_option(folder);
    served server = serve(token);
    const char *files[MACHINES];
    process uploads[2 * MACHINES];
    for (int i = 0; i < MACHINES; i++) {
        files[i] = exported_elsewhere(folder, test_format("n=%d", i), 2);
    }
    for (int i = 0; i < 2 * MACHINES; i++) {
        uploads[i] = start_tuner("import", files[i / 2], "--server", server.url, token);
    }
    for (int i = 0; i < 2 * MACHINES; i++) {
        assert_exit(process_finish(uploads[i]), 0);
    }
    assert_contains(assert_status(http_get(server, "/v1/families"), 200), test_format("`winners`:%d}", MACHINES));
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), test_format("%d", MACHINES));

    assert_contains(
        assert_exit(run_tuner("import", exported_elsewhere(folder, "n=0", 3), "--server", server.url, token), 0).out,
        "new winners: 0; challengers that lost: 1; new trials: 1");
    assert_contains(assert_exit(run_tuner("best", "tile", "--shape=n=0", "--gpu=h100", "--server", server.url), 0).out,
                    "2.00 us");
    assert_string_equal(assert_exit(run_tuner("export", "--server", test_format("%s/", server.url)), 0).out,
                        fixture_export(NULL, "header", false));
    assert_contains(assert_exit(run_tuner("export", "--server", server.url, "--family=tyle"), 1).err,
                    "did you mean \"tile\"?");

    const char *copy = test_format("%s/copy.db", folder);
    assert_exit(run_tuner("backup", copy), 0);
    assert_string_equal(fixture_export(copy, "jsonl", true), fixture_export(NULL, "jsonl", true));
    served_stop(server);
}

static void eight_processes_write_a_database_while_it_is_served(void **state) {
    (void)state;
    const char *folder = test_folder();
    served server = serve(token_option(folder));
    const char *files[8];
    process writers[COUNT_OF(files)];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        files[i] = exported_elsewhere(folder, test_format("n=%zu", i), 2);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        writers[i] = start_tuner("import", files[i]);
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_status(http_get(server, "/v1/families"), 200);
        assert_exit(process_finish(writers[i]), 0);
    }
    http_await(server, "/v1/families", "`winners`:8}");
    assert_lacks(served_stop(server), "locked");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(best_prints_the_configuration_and_where_it_comes_from),
        cmocka_unit_test(reading_a_missing_database_creates_none),
        cmocka_unit_test(wrong_usage_is_status_2_and_wrong_input_1),
        cmocka_unit_test(a_failed_export_destroys_nothing),
        cmocka_unit_test(several_files_are_imported_together_or_not_at_all),
        cmocka_unit_test(machines_upload_at_once_twice_and_after_a_shallow_search),
        cmocka_unit_test(eight_processes_write_a_database_while_it_is_served),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
