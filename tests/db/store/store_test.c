#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "db/store/backup.h"
#include "db/store/timestamp.h"
#include "tests/db/fixture.h"

static digest digest_of_file(const char *path) {
    text content = {0};
    error err;
    assert_ok(file_read(path, SIZE_MAX, &content, &err), err);
    digest result = digest_of(content.data, content.length);
    text_free(&content);
    return result;
}

static void assert_refused_untouched(const char *path, const char *cause) {
    digest before = digest_of_file(path);
    for (store_mode mode = STORE_READ; mode <= STORE_WRITE; mode++) {
        error err;
        assert_null(store_open(path, mode, &err));
        assert_contains(err.message, path);
        assert_contains(err.message, cause);
    }
    assert_string_equal(digest_of_file(path).hex, before.hex);
    assert_int_not_equal(access(test_format("%s-wal", path), F_OK), 0);
}

static void reading_creates_nothing_and_writing_creates_the_folders(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *path = test_format("%s/deep/er/tuner.db", folder);
    error err;
    store *reader = store_open(path, STORE_READ_IF_ANY, &err);
    assert_ok(reader, err);
    assert_false(store_exists(reader));
    store_close(reader);
    assert_false(folder_exists(test_format("%s/deep", folder)));

    store *writer = store_open(path, STORE_WRITE, &err);
    assert_ok(writer, err);
    store_close(writer);
    assert_string_equal(fixture_sql(path, "PRAGMA journal_mode"), "wal");
    assert_string_equal(fixture_sql(path, "PRAGMA user_version"), "3");
}

static void assert_default_path(const char *expected) {
    error err;
    store *store = store_open(NULL, STORE_READ_IF_ANY, &err);
    assert_ok(store, err);
    assert_string_equal(store_path(store), expected);
    store_close(store);
}

static void the_path_comes_from_the_environment(void **state) {
    (void)state;
    const char *folder = test_folder();
    assert_default_path(test_format("%s/tuner.db", folder));

    setenv("TUNER_DB", ":memory:", true);
    assert_default_path("./:memory:");

    unsetenv("TUNER_DB");
    setenv("XDG_DATA_HOME", folder, true);
    assert_default_path(test_format("%s/tuner/tuner.db", folder));
}

static void other_files_are_refused_untouched(void **state) {
    (void)state;
    const char *folder = test_folder();
    assert_refused_untouched(test_write(folder, "notes.txt", "what I measured on Monday\n"), "is not a database");

    const char *foreign = test_format("%s/foreign.db", folder);
    fixture_sql(foreign, "CREATE TABLE trials (x); INSERT INTO trials VALUES (1)");
    assert_refused_untouched(foreign, "another program's");

    error err;
    const char *newer = test_format("%s/newer.db", folder);
    store_close(store_open(newer, STORE_WRITE, &err));
    fixture_sql(newer, "PRAGMA user_version = 99");
    assert_refused_untouched(newer, "newer tuner (schema 99");

    const char *cut = test_format("%s/cut.db", folder);
    store_close(store_open(cut, STORE_WRITE, &err));
    assert_int_equal(truncate(cut, 6000), 0);
    assert_refused_untouched(cut, "damaged");

    assert_null(store_open(folder, STORE_WRITE, &err));
    assert_contains(err.message, "is a folder");
    assert_null(store_open("", STORE_WRITE, &err));
    assert_int_equal(err.code, ERROR_USAGE);
}

static void eight_processes_create_and_write_one_database(void **state) {
    (void)state;
    enum {
        WRITERS = 8,
        SHAPES = 25
    };
    family *tile = fixture_tile(test_folder());
    pid_t writers[WRITERS];
    for (int i = 0; i < WRITERS; i++) {
        writers[i] = fork();
        if (writers[i] == 0) {
            setenv("CMOCKA_TEST_ABORT", "1", true);
            run run = fixture_begin(NULL, tile, H100);
            for (int n = 1; n <= SHAPES; n++) {
                fixture_win(&run, test_format("n=%d", n), "BLOCK=64", 1 + i);
            }
            fixture_end(&run);
            _exit(0);
        }
    }

    for (int i = 0; i < WRITERS; i++) {
        int status = -1;
        waitpid(writers[i], &status, 0);
        assert_int_equal(status, 0);
    }
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), test_format("%d", WRITERS * SHAPES));
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM decisions"), test_format("%d", WRITERS * SHAPES));
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM winners"), test_format("%d", SHAPES));
    assert_string_equal(fixture_sql(NULL, "PRAGMA integrity_check"), "ok");
    family_free(tile);
}

static void a_full_disk_is_an_error_that_loses_nothing(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    run run = fixture_begin(NULL, tile, H100);
    trial large = fixture_trial(&run, "n=8", "", OUTCOME_COMPILE_ERROR, 0);
    memset(large.detail, 'x', sizeof large.detail - 1);

    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
    error err = {0};
    int acknowledged = 0;
    while (acknowledged < 1000 && trials_add(&run, &large, &err)) {
        acknowledged++;
    }
    setrlimit(RLIMIT_FSIZE, &usual);

    assert_int_equal(err.code, ERROR_SYSTEM);
    assert_contains(err.message, "free space and quotas");
    assert_ok(trials_add(&run, &large, &err), err);
    fixture_end(&run);
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), test_format("%d", acknowledged + 1));
    assert_string_equal(fixture_sql(NULL, "PRAGMA integrity_check"), "ok");
    family_free(tile);
}

static void an_inner_transaction_rolls_back_alone(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    run run = fixture_begin(NULL, tile, H100);
    error err;
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
    fixture_fail(&run, "n=1", "");
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
    fixture_fail(&run, "n=2", "");
    assert_false(store_end(run.store, false, &err));
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), "0");

    assert_ok(store_end(run.store, true, &err), err);
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), "1");
    fixture_end(&run);
    family_free(tile);
}

static void a_backup_holds_what_was_committed_while_a_writer_is_at_work(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *tile = fixture_tile(folder);
    run run = fixture_begin(NULL, tile, H100);
    fixture_win(&run, "n=8", "BLOCK=64", 5);
    const char *committed = fixture_export(NULL, "jsonl", true);

    error err;
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
    fixture_win(&run, "n=16", "BLOCK=256", 6);
    const char *copy = test_format("%s/copy.db", folder);
    store *reader = store_open(NULL, STORE_READ, &err);
    assert_ok(reader && store_backup(reader, copy, &err), err);
    assert_ok(store_end(run.store, true, &err), err);

    assert_string_equal(fixture_export(copy, "jsonl", true), committed);
    assert_string_equal(fixture_sql(copy, "PRAGMA journal_mode"), "wal");
    assert_false(store_backup(reader, copy, &err));
    assert_contains(err.message, "never replaces");
    test_write(folder, "earlier.db-wal", "the log of a database that was deleted");
    assert_false(store_backup(reader, test_format("%s/earlier.db", folder), &err));
    assert_contains(err.message, "earlier.db-wal exists");
    store_close(reader);
    fixture_end(&run);
    family_free(tile);
}

static void timestamps_read_back(void **state) {
    (void)state;
    int64_t moment = 0;
    assert_true(timestamp_parse("2026-01-31T23:59:59.25Z", &moment));
    assert_int_equal(moment, 1769903999250000);
    assert_string_equal(timestamp_format(moment).text, "2026-01-31T23:59:59.250000Z");
    assert_true(timestamp_parse("2026-02-01 05:29:59.25+05:30", &moment));
    assert_int_equal(moment, 1769903999250000);

    const char *wrong[] = {"2026-02-30T00:00:00Z", "2026-01-31T23:59:59", "1969-12-31T23:59:59Z", "2026-01-31", ""};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        assert_false(timestamp_parse(wrong[i], &moment));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_creates_nothing_and_writing_creates_the_folders),
        cmocka_unit_test(the_path_comes_from_the_environment),
        cmocka_unit_test(other_files_are_refused_untouched),
        cmocka_unit_test(eight_processes_create_and_write_one_database),
        cmocka_unit_test(a_full_disk_is_an_error_that_loses_nothing),
        cmocka_unit_test(an_inner_transaction_rolls_back_alone),
        cmocka_unit_test(a_backup_holds_what_was_committed_while_a_writer_is_at_work),
        cmocka_unit_test(timestamps_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
