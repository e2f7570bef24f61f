/* Each folder holds what one release wrote; see record.sh. Every later version must read it whole. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/version.h"
#include "kernels/manifest/catalog.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"
#include "tests/support/compiler.h"

#define SCHEMA "SELECT group_concat(sql, char(10)) FROM (SELECT sql FROM sqlite_master ORDER BY name)"

static const char *read_fixture(const char *release, const char *name) {
    return test_read(test_format("%s/%s", release, name));
}

/* As $TUNER_DB, in a new folder. */
static const char *copy_database(const char *release) {
    const char *folder = test_folder();
    FILE *original = fopen(test_format("%s/tuner.db", release), "re");
    assert_non_null(original);
    error err;
    assert_ok(file_replace_with(fixture_database(), original, &err), err);
    fclose(original);
    return folder;
}

static json_t *parse_lines(const char *content) {
    json_t *lines = json_array();
    char *copy = test_format("%s", content);
    for (char *line = strtok(copy, "\n"); line; line = strtok(NULL, "\n")) {
        assert_int_equal(json_array_append_new(lines, json_loads(line, 0, NULL)), 0);
    }
    return lines;
}

/* A later version may add members, and change nothing else. */
static void assert_kept(json_t *then, json_t *now, const char *place) {
    if (json_is_object(then)) {
        const char *key = NULL;
        json_t *member = NULL;
        json_object_foreach(then, key, member) {
            assert_kept(member, json_object_get(now, key), test_format("%s.%s", place, key));
        }
    } else if (json_array_size(then) > 0 && json_array_size(then) == json_array_size(now)) {
        for (size_t i = 0; i < json_array_size(then); i++) {
            assert_kept(json_array_get(then, i), json_array_get(now, i), test_format("%s[%zu]", place, i));
        }
    } else if (!json_equal(then, now)) {
        fail_msg("%s was %s", place, json_dumps(then, JSON_ENCODE_ANY));
    }
}

static void assert_same_export(const char *release) {
    json_t *then = parse_lines(read_fixture(release, "export.jsonl"));
    json_t *now = parse_lines(assert_exit(run_tuner("export", "--format=jsonl", "--trials"), 0).out);
    json_object_del(json_array_get(then, 0), "format");
    assert_kept(then, now, release);
    json_decref(then);
    json_decref(now);
}

static void its_database_loses_nothing_and_gets_todays_schema(void **state) {
    copy_database(*state);
    const char *tables = fixture_sql(NULL, "SELECT group_concat('SELECT count(*) AS n FROM ' || name, ' UNION ') "
                                           "FROM sqlite_master WHERE type = 'table'");
    assert_string_not_equal(fixture_sql(NULL, test_format("SELECT min(n) FROM (%s)", tables)), "0");

    assert_same_export(*state);
    assert_string_equal(fixture_sql(NULL, "PRAGMA integrity_check"), "ok");
    assert_string_equal(fixture_sql(NULL, "PRAGMA foreign_key_check"), "");

    /* This differs once a released migration has been edited, where another should have been added. */
    const char *migrated = fixture_sql(NULL, SCHEMA);
    test_folder();
    error err;
    store_close(store_open(NULL, STORE_WRITE, &err));
    assert_string_equal(fixture_sql(NULL, SCHEMA), migrated);
}

static void its_database_is_served_as_it_was(void **state) {
    const char *folder = copy_database(*state);
    served server = serve(token_option(folder));
    json_t *responses = parse_lines(read_fixture(*state, "responses.jsonl"));
    assert_true(json_array_size(responses) > 0);
    for (size_t i = 0; i < json_array_size(responses); i++) {
        const json_t *then = json_array_get(responses, i);
        const char *path = json_string_value(json_object_get(then, "path"));
        json_t *now = json_loads(http(server, path, .headers = {AUTHORIZED}).raw, 0, NULL);
        assert_kept(json_object_get(then, "body"), now, path);
        json_decref(now);
    }
    json_decref(responses);
    served_stop(server);
}

static void its_export_is_imported_whole_and_is_no_news_to_its_database(void **state) {
    const char *export = test_format("%s/export.jsonl", (const char *)*state);
    test_folder();
    assert_exit(run_tuner("import", export), 0);
    assert_same_export(*state);

    copy_database(*state);
    assert_string_equal(assert_exit(run_tuner("import", export), 0).out,
                        "new winners: 0; challengers that lost: 0; new trials: 0\n");
    assert_same_export(*state);
}

static void its_manifest_compiles_and_is_still_the_stored_revision(void **state) {
    const char *folder = test_format("%s/reverse", (const char *)*state);
    copy_database(*state);
    assert_exit(run_tuner("check", folder), 0);

    error err;
    family *reverse = catalog_open(folder, &err);
    assert_ok(reverse, err);
    assert_string_equal(reverse->revision_id.hex,
                        fixture_sql(NULL, "SELECT digest FROM current_revisions WHERE family = 'reverse'"));
    family_free(reverse);
}

static const char *run_user(const char *release, const char *header) {
    const char *folder = test_folder();
    test_write(folder, "tuned.h", header);
    const char *program = compiler_build(LANGUAGE_C99, folder, read_fixture(release, "user.c.in"), NULL);
    return assert_exit(run_program(program), 0).out;
}

static void a_user_of_its_header_gets_the_same_from_todays(void **state) {
    copy_database(*state);
    const char *today = assert_exit(run_tuner("export", "--family=scan", "--revision=current"), 0).out;
    assert_string_equal(run_user(*state, today), run_user(*state, read_fixture(*state, "tuned.h.in")));
}

/* What its recording lacks: an edit, a failure that a later pass hid, and a result over a second link. */
static void the_first_schema_keeps_edits_failures_and_links(void **state) {
    (void)state;
    copy_database("tests/releases/0.1.0");
    family *edited = fixture_family("scan", "`shape`: {`n`: {}}, `parameters`: {`ALGORITHM`: [`look_back`, `ring`], "
                                            "`WARPS`: [4, 8], `ROWS`: [4, 8], `STAGES`: [1, 7, 14], `IN_FLIGHT`: [1, "
                                            "2, 4], `ORDER`: [`strided`, `claimed`]}");
    fixture_sql(
        NULL,
        test_format(
            "INSERT INTO revisions SELECT NULL, family_id, '%s', '%s', 2e15 FROM current_revisions WHERE family = "
            "'scan';"
            "CREATE TEMP TABLE won AS SELECT * FROM decisions WHERE problem_id IN "
            "  (SELECT id FROM problems WHERE shape LIKE '%%\"masks\":128%%');"
            "INSERT INTO trials SELECT NULL, run_id, 99, problem_id, l2, config, variant, 'wrong', 0, 0, 0, 0, 0, 0, "
            "'', 1 FROM won;"
            "CREATE TEMP TABLE linked AS SELECT * FROM runs WHERE id IN (SELECT run_id FROM won);"
            "UPDATE linked SET id = 99, uid = printf('%%032d', 1), interconnect = 'pcie'; INSERT INTO runs SELECT * "
            "FROM linked;"
            "UPDATE won SET id = 99, run_id = 99, time_us = 77, adopted = 0; INSERT INTO decisions SELECT * FROM won",
            edited->revision_id.hex, edited->revision));
    const char *first = fixture_sql(
        NULL, "SELECT digest FROM revisions WHERE family_id IN (SELECT id FROM families WHERE name = 'scan') "
              "ORDER BY adopted_at");
    family_free(edited);

    for (int is_copy = 0; is_copy < 2; is_copy++) {
        assert_contains(fixture_best(NULL, "scan", "H100", "n=2^20"),
                        "`exact`,`verified`:false,`stale`:true,`pinned`:true");
        assert_contains(fixture_best(NULL, "mask_iou", "H100", "masks=128,height=256,width=256"),
                        "`exact`,`verified`:true");
        assert_lacks(fixture_best(NULL, "mask_iou", "H100", "masks=129,height=256,width=256"), "`masks`:128");
        assert_contains(
            assert_exit(run_tuner("best", "mask_iou", "--gpu=H100", "--shape=masks=128,height=256,width=256",
                                  "--interconnect=pcie", "--revision=current"),
                        0)
                .out,
            "77.00 us");
        const char *winners = fixture_export(NULL, "jsonl", false);
        fixture_choose(NULL, "scan", first);
        assert_contains(fixture_best(NULL, "scan", "H100", "n=2^20"),
                        "`exact`,`verified`:true,`stale`:false,`pinned`:true");
        test_folder();
        fixture_import(NULL, winners);
    }
}

static void this_version_has_its_folder(void **state) {
    (void)state;
    assert_true(folder_exists("tests/releases/" TUNER_VERSION));
}

static int test_release(char *release) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(its_database_loses_nothing_and_gets_todays_schema, release),
        cmocka_unit_test_prestate(its_database_is_served_as_it_was, release),
        cmocka_unit_test_prestate(its_export_is_imported_whole_and_is_no_news_to_its_database, release),
        cmocka_unit_test_prestate(its_manifest_compiles_and_is_still_the_stored_revision, release),
        cmocka_unit_test_prestate(a_user_of_its_header_gets_the_same_from_todays, release),
    };
    print_message("%s\n", release);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) {
    setenv("TUNER_SHIPPED", "off", true); /* These tests are about what was stored. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(this_version_has_its_folder),
        cmocka_unit_test(the_first_schema_keeps_edits_failures_and_links),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    glob_t releases = {0};
    glob("tests/releases/[0-9]*", GLOB_ONLYDIR, NULL, &releases);
    for (size_t i = 0; i < releases.gl_pathc; i++) {
        failed += test_release(releases.gl_pathv[i]);
    }
    globfree(&releases);
    return failed;
}
