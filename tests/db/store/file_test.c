/* The database as a file: readers who may not write, a file that is replaced under a writer, and restoring. */
#include <glob.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "db/lookup/snapshot.h"
#include "db/store/backup.h"
#include "db/store/sql.h"
#include "tests/db/fixture.h"
#include "tests/support/process.h"

enum {
    NOBODY = 65534
};

static int set_up(void **state) {
    *state = fixture_tile(test_folder());
    return 0;
}

static int tear_down(void **state) {
    family_free(*state);
    return 0;
}

static const char *beside(const char *suffix) {
    return test_format("%s%s", fixture_database(), suffix);
}

static size_t count_files(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

/* A folder that any user can reach, with $TUNER_DB in it. */
static const char *public_folder(void) {
    char *folder = test_format("/tmp/tuner-test-XXXXXX");
    assert_non_null(mkdtemp(folder));
    setenv("TUNER_DB", test_format("%s/a 100%% #1?.db", folder), true);
    return folder;
}

/* Counts the winners in a new process that may not write to the database: another user's, if this is root. */
static int count_winners_as_guest(const char *folder, mode_t folder_mode) {
    chmod(fixture_database(), 0444);
    chmod(folder, folder_mode);
    process_result result = run_program("/proc/self/exe", "guest");
    chmod(folder, 0755);
    chmod(fixture_database(), 0644);
    assert_string_equal(result.err, "");
    return result.status;
}

static int be_guest(void) {
    /* A sandbox may have no other user. Root without its capabilities heeds a file's mode too. */
    if (setuid(NOBODY) != 0) {
        struct __user_cap_data_struct none[2] = {{0}};
        syscall(SYS_capset, &(struct __user_cap_header_struct){_LINUX_CAPABILITY_VERSION_3, 0}, none);
    }
    error err;
    int64_t count = 255;
    store *store = store_open(NULL, STORE_READ, &err);
    if (!store ||
        !sql_integer(store, SQL_PLAIN("SELECT count(*) FROM winners WHERE interconnect = 'none'"), &count, &err)) {
        fputs(err.message, stderr);
    }
    store_close(store);
    return (int)count;
}

static void reading_needs_no_right_to_write_and_leaves_nothing(void **state) {
    const char *folder = public_folder();
    const char *all = test_format("%s/*", folder);
    fixture_tune(NULL, *state, H100, "n=8", "", 1);
    assert_int_equal(count_winners_as_guest(folder, 0777), 1);
    assert_int_equal(count_winners_as_guest(folder, 0555), 1);
    assert_int_equal(count_files(all), 1);

    run run = fixture_begin(NULL, *state, H100);
    fixture_win(&run, "n=16", "", 1);
    assert_int_equal(count_winners_as_guest(folder, 0555), 2);

    /* A copy of the file and its log, without the log's index. */
    const char *original = fixture_database();
    const char *copy = test_format("%s/copy.db", folder);
    assert_exit(run_program("cp", original, copy), 0);
    assert_exit(run_program("cp", beside("-wal"), test_format("%s-wal", copy)), 0);
    fixture_end(&run);
    setenv("TUNER_DB", copy, true);
    assert_int_equal(count_winners_as_guest(folder, 0777), 2);
    assert_int_equal(count_files(all), 3);
    assert_exit(run_program("rm", "-r", folder), 0);
}

static void an_old_schema_is_read_without_being_migrated(void **state) {
    (void)state;
    const char *folder = public_folder();
    assert_exit(run_program("cp", "tests/releases/0.1.0/tuner.db", fixture_database()), 0);
    assert_int_equal(count_winners_as_guest(folder, 0555), 9);
    assert_exit(run_program("cmp", "tests/releases/0.1.0/tuner.db", fixture_database()), 0);
    assert_exit(run_program("rm", "-r", folder), 0);
}

static void a_reader_that_writers_cannot_see_notices_a_checkpoint(void **state) {
    fixture_tune(NULL, *state, H100, "n=8", "", 1);
    assert_exit(run_program("touch", "-d", "1 minute ago", fixture_database()), 0);
    error err;
    store *reader = store_open(NULL, STORE_READ_COPY, &err);
    assert_ok(reader, err);
    fixture_sql(NULL, "DELETE FROM trials; PRAGMA wal_checkpoint");
    assert_false(sql_integer(reader, SQL_PLAIN("SELECT count(*) FROM trials"), &(int64_t){0}, &err));
    assert_contains(err.message, "try again");
    store_close(reader);
}

static void a_named_database_that_is_missing_is_an_error_for_readers(void **state) {
    (void)state;
    assert_contains(assert_exit(run_tuner("best", "sum", "--shape=n=8"), 1).err, "though $TUNER_DB names it");
    assert_contains(assert_exit(run_tuner("best", "sum", "--shape=n=8", "--db=nowhere.db"), 1).err,
                    "nowhere.db: no such file");
    assert_exit(run_tuner("export"), 1);
    assert_contains(assert_exit(run_program("env", "-u", "TUNER_DB", "-u", "HOME", "-u", "XDG_DATA_HOME", TUNER_BINARY,
                                            "best", "sum", "--shape=n=8"),
                                0)
                        .out,
                    "default");
}

static const char *make_other_database(const family *tile) {
    const char *other = beside(".other");
    run run = fixture_begin(other, tile, A100);
    for (int n = 1; n <= 100; n++) {
        fixture_win(&run, test_format("n=%d", n), "", 1);
    }
    fixture_end(&run);
    return other;
}

static void nothing_is_written_to_a_file_that_was_replaced_or_deleted(void **state) {
    static const char *const commands[] = {"mv", "cp", "rm", "mv"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        test_folder();
        const char *other = make_other_database(*state);
        const char *expected = fixture_export(other, "jsonl", true);
        run run = fixture_begin(NULL, *state, H100);
        fixture_win(&run, "n=8", "", 1);
        trial late = fixture_trial(&run, "n=16", "", OUTCOME_OK, 1);
        assert_exit(run_program(commands[i], other, fixture_database()), 0);
        if (i == 3) {
            assert_lacks(assert_exit(run_tuner("export", "--format=csv"), 0).out,
                         H100_NAME); /* Before the writer knows. */
        }

        error err;
        assert_false(trials_add(&run, &late, &err));
        assert_contains(err.message, "was replaced or deleted");
        store_close(run.store);
        assert_int_equal(count_files(beside("-wal.replaced")), 1);
        if (string_equal(commands[i], "rm")) {
            fixture_import(NULL, expected);
        }
        assert_string_equal(fixture_sql(NULL, "PRAGMA integrity_check"), "ok");
        assert_string_equal(fixture_export(NULL, "jsonl", true), expected);
    }
}

static void the_log_of_a_killed_writer_goes_with_its_own_file_alone(void **state) {
    const char *other = make_other_database(*state);
    const char *expected = fixture_export(other, "jsonl", true);
    fixture_tune(NULL, *state, H100, "n=8", "", 1);
    pid_t writer = fork();
    if (writer == 0) {
        run run = fixture_begin(NULL, *state, H100);
        fixture_win(&run, "n=16", "", 1);
        _exit(0);
    }
    waitpid(writer, NULL, 0);

    assert_exit(run_program("cp", "-a", fixture_database(), beside(".copy")), 0);
    assert_exit(run_program("cp", "-a", beside("-wal"), beside(".copy-wal")), 0);
    assert_contains(fixture_best(beside(".copy"), "tile", NULL, "n=16"), "`exact`");
    assert_int_equal(rename(other, fixture_database()), 0);
    assert_string_equal(fixture_export(NULL, "jsonl", true), expected);
}

static size_t count_served(const snapshot *served) {
    error err;
    return snapshot_find(served, "tile", &err)->rankings[L2_COLD].winner_count;
}

static void a_backup_is_restored_under_a_reader_and_stops_a_later_run(void **state) {
    fixture_tune(NULL, *state, H100, "n=8", "", 1);
    const char *backed_up = fixture_export(NULL, "jsonl", true);
    assert_exit(run_tuner("backup", beside(".backup")), 0);
    run run = fixture_begin(NULL, *state, H100);
    fixture_win(&run, "n=16", "", 1);
    error err;
    snapshot *before = snapshot_load(run.store, NULL, &err);
    assert_int_equal(count_served(before), 2);

    assert_contains(assert_exit(run_tuner("restore", beside(".backup")), 0).out, "tuner.db.before-");
    assert_string_equal(fixture_export(NULL, "jsonl", true), backed_up);
    snapshot *after = snapshot_load(run.store, before, &err);
    assert_int_equal(count_served(after), 1);
    fixture_tune(NULL, *state, H100, "n=32", "", 1);
    assert_false(run_finish(&run, &err));
    assert_contains(err.message, "restored from a backup during this run");
    snapshot_free(before);
    snapshot_free(after);
    store_close(run.store);

    glob_t saved = {0};
    assert_int_equal(glob(beside(".before-*"), 0, NULL, &saved), 0);
    assert_contains(fixture_best(saved.gl_pathv[0], "tile", NULL, "n=16"), "`exact`");
    globfree(&saved);
}

static void restoring_mends_a_damaged_database_and_refuses_a_damaged_backup(void **state) {
    const char *backup = make_other_database(*state);
    const char *expected = fixture_export(backup, "jsonl", true);
    assert_exit(run_tuner("restore", backup), 0);
    assert_int_equal(truncate(fixture_database(), 6000), 0);
    assert_exit(run_tuner("restore", backup), 0);
    assert_string_equal(fixture_export(NULL, "jsonl", true), expected);

    assert_contains(assert_exit(run_tuner("restore", fixture_database()), 2).err, "the database itself");
    assert_contains(assert_exit(run_tuner("restore", beside(".none")), 1).err, "no such file");
    assert_contains(assert_exit(run_tuner("restore", "tests/releases/0.1.0/export.jsonl"), 1).err, "not a database");
    assert_exit(run_program("dd", "if=/dev/zero", test_format("of=%s", backup), "bs=4096", "seek=30", "count=8",
                            "conv=notrunc"),
                0);
    assert_contains(assert_exit(run_tuner("restore", backup), 1).err, "damaged");
    assert_string_equal(fixture_export(NULL, "jsonl", true), expected);

    assert_exit(run_tuner("restore", "tests/releases/0.1.0/tuner.db"), 0);
    assert_contains(fixture_best(NULL, "scan", "H100", "n=2^20"), "`pinned`:true");
}

static void a_backup_that_is_killed_leaves_nothing(void **state) {
    fixture_tune(NULL, *state, H100, "n=8", "", 1);
    const char *database = fixture_database();
    const char *folder = test_folder();
    pid_t writer = fork();
    if (writer == 0) {
        error err;
        store *store = store_open(database, STORE_READ, &err);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){40000, 40000});
        store_backup(store, test_format("%s/copy.db", folder), &err);
        _exit(0);
    }
    int status = 0;
    waitpid(writer, &status, 0);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(count_files(test_format("%s/*", folder)), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(int argc, char **argv) {
    if (argc > 1 && string_equal(argv[1], "guest")) {
        return be_guest();
    }
    const struct CMUnitTest tests[] = {
        TEST(reading_needs_no_right_to_write_and_leaves_nothing),
        TEST(an_old_schema_is_read_without_being_migrated),
        TEST(a_reader_that_writers_cannot_see_notices_a_checkpoint),
        TEST(a_named_database_that_is_missing_is_an_error_for_readers),
        TEST(nothing_is_written_to_a_file_that_was_replaced_or_deleted),
        TEST(the_log_of_a_killed_writer_goes_with_its_own_file_alone),
        TEST(a_backup_is_restored_under_a_reader_and_stops_a_later_run),
        TEST(restoring_mends_a_damaged_database_and_refuses_a_damaged_backup),
        TEST(a_backup_that_is_killed_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
