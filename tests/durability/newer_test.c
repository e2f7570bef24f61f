/* What a later version has written is refused by name, and stays as it is. */
#include <glob.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/matches.h"
#include "tests/api/c/calls.h"
#include "tests/durability/workload.h"

#define NEWER_SCHEMA "was written by a newer tuner (schema 99"

/* The names and contents of the database and its side files. That of -shm is only an index, rebuilt by each reader. */
static const char *describe_files(const char *folder) {
    glob_t found;
    error err;
    assert_ok(folder_match(folder, "tuner.db*", &found, &err), err);
    const char *description = "";
    for (size_t i = 0; i < found.gl_pathc; i++) {
        text content = {0};
        const char *name = basename(found.gl_pathv[i]);
        assert_ok(strstr(name, "-shm") || file_read(found.gl_pathv[i], SIZE_MAX, &content, &err), err);
        description = test_format("%s%s %s\n", description, name, digest_of(text_string(&content), content.length).hex);
        text_free(&content);
    }
    globfree(&found);
    return description;
}

static void assert_all_are_listed(const char *const (*commands)[4], size_t count) {
    char *overview = test_format("%s", assert_exit(run_tuner("--help"), 0).out);
    size_t with_database = 0;
    for (char *line = strtok(overview, "\n"); line; line = strtok(NULL, "\n")) {
        const char *name = line[0] == ' ' ? test_format("%.*s", (int)strcspn(line + 2, " "), line + 2) : NULL;
        if (name && strstr(assert_exit(run_tuner(name, "--help"), 0).out, "--db")) {
            assert_true(with_database < count);
            assert_string_equal(commands[with_database++][0], name);
        }
    }
    assert_int_equal(with_database, count);
}

static const char *make_backup(const char *folder) {
    const char *path = test_format("%s/backup", folder);
    error err;
    store_close(store_open(path, STORE_WRITE, &err));
    return path;
}

static void assert_refused_by_all(const char *folder) {
    const char *const commands[][4] = {
        {"doctor"},
        {"tune", "negate"},
        {"bench", "negate", "--shape=n=8"},
        {"apply", "negate", "--shape=n=8"},
        {"explain", "negate", "--shape=n=8"},
        {"best", "negate", "--shape=n=8"},
        {"nightly", test_format("--state=%s/state", folder)},
        {"report"},
        {"trials", "negate", "--shape=n=8"},
        {"history", "negate"},
        {"pin", "negate", "--shape=n=8"},
        {"unpin", "negate", "--shape=n=8"},
        {"rollback", "negate", "--shape=n=8"},
        {"revisions", "negate"},
        {"prune", test_format("--state=%s/state", folder)},
        {"serve", "--listen=127.0.0.1:0"},
        {"export"},
        {"import", test_write(folder, "upload.jsonl", workload_upload(1, 1))},
        {"backup", test_format("%s/tuner.db.copy", folder)},
        {"restore", make_backup(folder)},
    };
    assert_all_are_listed(commands, COUNT_OF(commands));

    const char *before = describe_files(folder);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        bool only_tells = string_equal(commands[i][0], "doctor");
        process_result result = assert_exit(run_tuner(commands[i][0], commands[i][1], commands[i][2]), !only_tells);
        assert_contains(only_tells ? result.out : result.err, NEWER_SCHEMA);
        assert_string_equal(describe_files(folder), before);
    }

    const char *const paths[] = {NULL, fixture_database()};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_fails(TUNER_ERROR_INVALID, NEWER_SCHEMA, tuner_open, paths[i], &(tuner_results *){NULL});
        assert_string_equal(describe_files(folder), before);
    }
}

static void a_newer_database_is_refused_even_if_its_schema_does_not_parse(void **state) {
    (void)state;
    const char *folder = workload_install();
    fixture_import(NULL, workload_upload(1, 1));
    fixture_sql(NULL, "PRAGMA user_version = 99; PRAGMA writable_schema = ON;"
                      "UPDATE sqlite_master SET sql = sql || ' WITH SOMETHING NEW' WHERE name = 'reports'");
    assert_lacks(describe_files(folder), "tuner.db-");
    assert_refused_by_all(folder);
}

static void the_log_of_a_newer_tuner_that_was_killed_is_left_to_it(void **state) {
    (void)state;
    const char *folder = workload_install();
    fixture_import(NULL, workload_upload(1, 1));
    sqlite3 *killed = NULL;
    sqlite3_open(fixture_database(), &killed);
    sqlite3_db_config(killed, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)NULL);
    assert_int_equal(sqlite3_exec(killed, "PRAGMA user_version = 99", NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(killed);

    assert_contains(describe_files(folder), "tuner.db-wal");
    assert_refused_by_all(folder);
}

static void a_running_server_stops_writing_once_its_database_is_migrated(void **state) {
    (void)state;
    served server = serve(token_option(test_folder()));
    assert_status(http(server, "/v1/results", .body = workload_upload(1, 1), .headers = {AUTHORIZED}), 200);
    fixture_sql(NULL, "PRAGMA user_version = 99");

    http_await(server, "/healthz", "cannot be read");
    assert_contains(assert_status(http_get(server, "/v1/best/tile?n=2"), 200), "`match`:`nearest_shape`");
    response refused = http(server, "/v1/results", .body = workload_upload(2, 1), .headers = {AUTHORIZED});
    assert_contains(assert_status(refused, 503), NEWER_SCHEMA);
    assert_contains(served_stop(server), NEWER_SCHEMA);
    assert_int_equal(workload_count(NULL, "SELECT count(*) + (SELECT count(*) FROM misses) FROM trials"), 1);
}

static void a_newer_export_is_refused_with_all_that_came_beside_it(void **state) {
    (void)state;
    const char *cause = "a newer tuner wrote this (format 99";
    const char *folder = test_folder();
    const char *good = workload_upload(1, 1);
    const char *newer = test_json("{`type`: `tuner`, `format`: 99}\n{`type`: `end`, `records`: 0}\n");
    const char *path = test_write(folder, "newer.jsonl", newer);

    assert_contains(assert_exit(run_tuner("import", test_write(folder, "good.jsonl", good), path), 1).err, cause);
    assert_fails(TUNER_ERROR_INVALID, cause, tuner_open, path, &(tuner_results *){NULL});
    assert_string_equal(describe_files(folder), "");

    served server = serve(token_option(folder));
    response refused = http(server, "/v1/results", .body = test_format("%s%s", good, newer), .headers = {AUTHORIZED});
    assert_contains(assert_status(refused, 400), cause);
    served_stop(server);
    assert_int_equal(workload_count(NULL, "SELECT count(*) FROM families"), 0);
}

static void a_newer_manifest_is_refused_before_its_unknown_members(void **state) {
    (void)state;
    static const char *const commands[] = {"check", "space", "render", "tune", "explain", "best", "history"};
    const char *cause = "manifests of format 1, not 99";
    use_test_driver();
    const char *folder = write_family("{`novelty`: true, `format`: 99, `name`: `later`}");
    test_database_create();
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_contains(assert_exit(run_tuner(commands[i], folder), 1).err, cause);
    }

    tuner_results *results = open_results(NULL);
    assert_fails(TUNER_ERROR_INVALID, cause, tuner_lookup, results, folder, NULL, "cc=9.0", &(char *){NULL});
    tuner_close(results);
    assert_string_equal(describe_files(folder), test_format("tuner.db %s\n", digest_of("", 0).hex));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_newer_database_is_refused_even_if_its_schema_does_not_parse),
        cmocka_unit_test(the_log_of_a_newer_tuner_that_was_killed_is_left_to_it),
        cmocka_unit_test(a_running_server_stops_writing_once_its_database_is_migrated),
        cmocka_unit_test(a_newer_export_is_refused_with_all_that_came_beside_it),
        cmocka_unit_test(a_newer_manifest_is_refused_before_its_unknown_members),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
