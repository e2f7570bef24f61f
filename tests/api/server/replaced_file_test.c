/* The database file is replaced, overwritten or deleted under a running server. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

#define LOOKUP "/v1/best/tile?gpu=h100&n=8"

typedef struct {
    const char *folder;
    const char *other; /* A database that differs from the served one in its winner alone. */
    const char *upload;
    served server;
} setup;

static response upload(const setup *setup) {
    return http(setup->server, "/v1/results", .body = setup->upload, .headers = {AUTHORIZED});
}

static setup start(void) {
    setup made = {.folder = test_folder()};
    made.other = test_format("%s/other.db", made.folder);
    const char *third = test_format("%s/third.db", made.folder);
    family *tile = fixture_tile(made.folder);
    fixture_tune(NULL, tile, H100, "n=8", "BLOCK=64", 2);
    fixture_tune(made.other, tile, H100, "n=8", "BLOCK=256", 3);
    fixture_tune(third, tile, H100, "n=4000", "BLOCK=128", 1);
    family_free(tile);

    made.upload = fixture_export(third, "jsonl", true);
    made.server = serve(token_option(made.folder));
    assert_contains(assert_status(http_get(made.server, LOOKUP), 200), "`BLOCK`:64");
    return made;
}

static void assert_follows_the_other(const setup *setup) {
    http_await(setup->server, LOOKUP, "`BLOCK`:256");
    http_await_status(setup->server, "/healthz", 200);
    assert_contains(assert_status(upload(setup), 200), "`winners_adopted`:1");
    served_stop(setup->server);

    assert_string_equal(fixture_sql(NULL, "PRAGMA integrity_check"), "ok");
    assert_contains(fixture_best(NULL, "tile", "h100", "n=8"), "`BLOCK`:256");
    assert_contains(fixture_best(NULL, "tile", "h100", "n=4000"), "`match`:`exact`");
}

static void a_file_that_is_moved_over_it_is_followed_and_the_old_one_left_alone(void **state) {
    (void)state;
    setup setup = start();
    const char *old = test_format("%s/old.db", setup.folder);
    assert_status(
        http(setup.server, "/v1/winners/tile/pin", .body = test_json("{`shape`: `n=8`}"), .headers = {AUTHORIZED}),
        200);
    assert_int_equal(link(fixture_database(), old), 0);
    assert_int_equal(rename(setup.other, fixture_database()), 0);

    assert_follows_the_other(&setup);
    assert_string_equal(fixture_sql(old, "PRAGMA integrity_check"), "ok");
    assert_lacks(fixture_best(old, "tile", "h100", "n=4000"), "`match`:`exact`");
}

static void a_file_that_is_copied_over_it_is_followed(void **state) {
    (void)state;
    setup setup = start();
    assert_exit(run_program("cp", setup.other, fixture_database()), 0);
    assert_follows_the_other(&setup);
}

static void a_file_that_is_half_copied_gives_503(void **state) {
    (void)state;
    setup setup = start();
    const char *where = "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'jobs'";
    off_t offset = strtol(fixture_sql(NULL, where), NULL, 10);
    int file = open(fixture_database(), O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(file, (char[512]){0}, 512, offset), 512);
    close(file);

    assert_contains(assert_status(http_get(setup.server, "/v1/jobs"), 503), "is damaged");
    assert_status(http_get(setup.server, "/v1/jobs?damaged=1"), 400);
    assert_exit(run_program("cp", setup.other, fixture_database()), 0);
    assert_follows_the_other(&setup);
}

static void without_its_file_it_is_unhealthy_and_writes_nothing(void **state) {
    (void)state;
    setup setup = start();
    assert_int_equal(unlink(fixture_database()), 0);
    http_await_status(setup.server, "/healthz", 503);
    assert_contains(assert_status(http_get(setup.server, LOOKUP), 200), "`BLOCK`:64");
    assert_contains(upload(&setup).headers, "Retry-After: 1");
    assert_status(http_get(setup.server, "/v1/gpus"), 503);

    assert_status(http_get(setup.server, "/v1/best/tile?gpu=h100&n=12"), 200);
    process_await(setup.server.process, "cannot count missed queries");
    assert_false(test_database_exists());

    const char *contents[] = {"", "not a database, but somebody's notes\n"};
    for (size_t i = 0; i < COUNT_OF(contents); i++) {
        test_write(setup.folder, basename(fixture_database()), contents[i]);
        assert_status(upload(&setup), 503);
        assert_status(http_get(setup.server, "/healthz"), 503);
        assert_string_equal(test_read(fixture_database()), contents[i]);
    }

    assert_int_equal(rename(setup.other, fixture_database()), 0);
    assert_follows_the_other(&setup);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_is_moved_over_it_is_followed_and_the_old_one_left_alone),
        cmocka_unit_test(a_file_that_is_copied_over_it_is_followed),
        cmocka_unit_test(a_file_that_is_half_copied_gives_503),
        cmocka_unit_test(without_its_file_it_is_unhealthy_and_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
