/* Where SQLite's documentation warns its callers. */
#include <string.h>
#include <sys/stat.h>

#include "db/store/connection.h"
#include "db/store/jobs.h"
#include "tests/db/fixture.h"

static int library_version = SQLITE_VERSION_NUMBER;
static int checkpoints;
static int checkpoints_open_to_writers;

/* The linker gives these names. NOLINTBEGIN(bugprone-reserved-identifier) */
int __wrap_sqlite3_libversion_number(void);
int __wrap_sqlite3_wal_checkpoint_v2(sqlite3 *database, const char *name, int mode, int *pages, int *moved);
int __real_sqlite3_wal_checkpoint_v2(sqlite3 *database, const char *name, int mode, int *pages, int *moved);

int __wrap_sqlite3_libversion_number(void) {
    return library_version;
}

int __wrap_sqlite3_wal_checkpoint_v2(sqlite3 *database, const char *name, int mode, int *pages, int *moved) {
    sqlite3 *writer = NULL;
    sqlite3_open(fixture_database(), &writer);
    checkpoints++;
    checkpoints_open_to_writers += sqlite3_exec(writer, "BEGIN IMMEDIATE", NULL, NULL, NULL) != SQLITE_BUSY;
    sqlite3_close(writer);
    return __real_sqlite3_wal_checkpoint_v2(database, name, mode, pages, moved);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static int set_up(void **state) {
    static run begun;
    begun = fixture_begin(NULL, fixture_tile(test_folder()), H100);
    *state = &begun;
    return 0;
}

static int tear_down(void **state) {
    const run *run = *state;
    store_close(run->store);
    family_free((family *)run->family);
    return 0;
}

static trial large_trial(const run *run) {
    trial large = fixture_trial(run, "n=8", "", OUTCOME_COMPILE_ERROR, 0);
    memset(large.detail, 'x', sizeof large.detail - 1);
    return large;
}

static void an_old_library_is_named(void **state) {
    (void)state;
    error err;
    library_version = 3034001;
    store *store = store_open(NULL, STORE_READ, &err);
    library_version = SQLITE_VERSION_NUMBER;
    assert_null(store);
    assert_contains(err.message, "needs SQLite 3.36");
}

static void no_writer_can_start_during_a_checkpoint(void **state) {
    trial large = large_trial(*state);
    error err;
    checkpoints = checkpoints_open_to_writers = 0;
    for (int i = 0; i < 400; i++) {
        assert_ok(trials_add(*state, &large, &err), err);
    }
    assert_in_range(checkpoints, 2, 10);
    assert_int_equal(checkpoints_open_to_writers, 0);

    struct stat log;
    assert_int_equal(stat(test_format("%s-wal", fixture_database()), &log), 0);
    assert_in_range(log.st_size, 1, 5 << 20);
}

static void nothing_is_committed_after_sqlite_has_rolled_back(void **state) {
    const run *run = *state;
    trial large = large_trial(run);
    error err;
    assert_ok(store_begin(run->store, STORE_WRITE, &err) && trials_add(run, &large, &err), err);
    assert_ok(connection_execute(run->store, "ROLLBACK", &err), err); /* As after an I/O error. */

    assert_false(trials_add(run, &large, &err));
    assert_false(run_finish(run, &err));
    assert_false(store_end(run->store, true, &err));
    assert_contains(err.message, "undone this transaction");
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) + (SELECT count(finished_at) FROM runs) FROM trials"), "0");
    assert_ok(trials_add(run, &large, &err), err);
}

static void an_open_connection_stops_once_a_newer_tuner_has_migrated(void **state) {
    const run *run = *state;
    trial large = large_trial(run);
    fixture_sql(NULL, "PRAGMA user_version = 99");

    error errors[3];
    int64_t id = 0;
    assert_false(trials_add(run, &large, &errors[0]));
    assert_false(jobs_add(run->store, json_true(), &id, &errors[1]));
    assert_false(store_begin(run->store, STORE_READ, &errors[2]));
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        assert_contains(errors[i].message, "newer tuner (schema 99");
    }
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) + (SELECT count(*) FROM jobs) FROM trials"), "0");
}

static void a_copy_made_by_sqlite_gets_its_log_back(void **state) {
    (void)state;
    const char *copy = test_format("%s.copy", fixture_database());
    fixture_sql(NULL, test_format("VACUUM INTO '%s'", copy));
    assert_string_equal(fixture_sql(copy, "PRAGMA journal_mode"), "delete");

    error err;
    store_close(store_open(copy, STORE_WRITE, &err));
    assert_string_equal(fixture_sql(copy, "PRAGMA journal_mode"), "wal");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_old_library_is_named),
        TEST(no_writer_can_start_during_a_checkpoint),
        TEST(nothing_is_committed_after_sqlite_has_rolled_back),
        TEST(an_open_connection_stops_once_a_newer_tuner_has_migrated),
        TEST(a_copy_made_by_sqlite_gets_its_log_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
