/* Nights that work for a server, which may be down. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/tuner/nightly/nights.h"

#define TWO_SHAPES "[{`n`: 1000}, {`n`: 2000}]"
#define TALLY "SELECT (SELECT count(*) FROM trials) || ' trials, ' || (SELECT count(*) FROM reports) || ' reports'"

typedef struct {
    workplace place;
    const char *database;
    served server;
} site;

#define FOR_SERVER(site) (site).place.plan, "--server", (site).server.url, token_option((site).place.folder)

static site site_create(void) {
    site made = {.place = workplace_create(TWO_SHAPES, "")};
    made.database = test_format("%s/server.db", made.place.folder);
    made.server = serve_database(made.place, made.database, NULL);
    return made;
}

static size_t waiting_files(site site) {
    return count_files(test_format("%s/data/tuner/nightly/*/outbox/*", site.place.folder));
}

static size_t replicas(site site) {
    return count_files(test_format("%s/tuner-night-*", site.place.folder));
}

static void the_server_is_the_memory_of_a_host_that_keeps_no_database(void **state) {
    (void)state;
    site site = site_create();
    assert_string_equal(night(0, FOR_SERVER(site)), "1000 improved untuned US=120; 2000 improved untuned US=220; ");

    http_get(site.server, "/v1/best/negate?n=5000");
    http_await(site.server, "/v1/misses", "5000");
    setenv("TEST_DRIVER_SLOWED", "0:10", true);
    assert_string_equal(night(1, FOR_SERVER(site)),
                        "1000 regressed current US=120; 2000 regressed current US=220; 5000 improved missed US=520; ");

    assert_contains(http_get(site.server, "/v1/best/negate?n=5000").body, "`match`:`exact`");
    assert_contains(http_get(site.server, "/v1/reports?limit=1").body, "`regressed`:2");
    assert_string_equal(fixture_sql(site.database, TALLY), "6 trials, 2 reports");
    assert_int_equal(waiting_files(site) + replicas(site) + count_files(getenv("TUNER_DB")), 0);
    served_stop(site.server);
}

static void a_pin_on_the_server_is_obeyed_and_kept_fresh(void **state) {
    (void)state;
    site site = site_create();
    night(0, FOR_SERVER(site));
    assert_exit(run_tuner("pin", "negate", "--shape=n=1000", "--config=US=150", "--db", site.database), 0);

    setenv("TEST_DRIVER_VERSION", "2.0-test", true);
    assert_string_equal(night(0, FOR_SERVER(site)), "1000 unchanged stale US=150; 2000 unchanged stale US=220; ");
    const char *answer = http_get(site.server, "/v1/best/negate?n=1000").body;
    assert_contains(answer, "`US`:150");
    assert_contains(answer, "`stale`:false");
    assert_contains(answer, "`pinned`:true");
    served_stop(site.server);
}

static void results_wait_on_disk_while_the_server_is_down(void **state) {
    (void)state;
    site site = site_create();
    night(0, FOR_SERVER(site));
    night(0, FOR_SERVER(site));
    served_stop(site.server);

    workplace_change(site.place, TWO_SHAPES, "[150, 120, 100, 250, 220]", "");
    process_result alone = assert_exit(run_tuner("nightly", FOR_SERVER(site), "--patience=100ms", "--json"), 1);
    assert_string_equal(summarize_report(alone.out), "1000 improved current US=100; 2000 unchanged current US=220; ");
    assert_contains(alone.err, "the next night will send them");
    assert_int_equal(waiting_files(site), 1);

    site.server = serve_database(site.place, site.database, site.server.url);
    assert_string_equal(night(0, FOR_SERVER(site)), "1000 unchanged current US=100; 2000 unchanged current US=220; ");
    assert_string_equal(fixture_sql(site.database, TALLY), "5 trials, 4 reports");
    assert_int_equal(waiting_files(site), 0);
    served_stop(site.server);
}

static void a_server_that_restarts_during_the_night_gets_everything_once(void **state) {
    (void)state;
    site site = site_create();
    const char *hold = hold_kernels(site.place, 220);
    process running = start_tuner("nightly", FOR_SERVER(site), "--timeout=1h", "--patience=1h");
    await_held(hold, 1);
    http_await(site.server, "/v1/history", "1000");

    kill(site.server.process.pid, SIGKILL);
    process_finish(site.server.process);
    unlink(hold);
    process_await(running, "keeping results on disk");

    site.server = serve_database(site.place, site.database, site.server.url);
    assert_contains(assert_exit(process_finish(running), 0).err, "the server takes results again");
    assert_string_equal(fixture_sql(site.database, TALLY), "4 trials, 1 reports");
    served_stop(site.server);
}

/* The kill comes between the two trials of the second shape, so the first of them is in the replica alone. */
static void what_a_killed_night_had_not_posted_is_recovered(void **state) {
    (void)state;
    site site = site_create();
    const char *hold = hold_kernels(site.place, 220);
    workplace_change(site.place, TWO_SHAPES, "[250, 220, 150, 120]", "");
    process running = start_tuner("nightly", FOR_SERVER(site), "--timeout=1h");
    await_held(hold, 1);
    kill(running.pid, SIGKILL);
    process_finish(running);
    unlink(hold);
    assert_int_equal(replicas(site), 1);

    assert_string_equal(night(0, FOR_SERVER(site)), "1000 improved untuned US=120; 2000 improved untuned US=220; ");
    assert_string_equal(fixture_sql(site.database, TALLY), "4 trials, 1 reports");
    assert_int_equal(waiting_files(site) + replicas(site), 0);
    served_stop(site.server);
}

/* Where a file cannot be without a name, as on NFS, a kill in the middle of a post leaves its draft. */
static void the_draft_of_a_killed_night_is_removed_and_that_of_another_is_kept(void **state) {
    (void)state;
    site site = site_create();
    const char *folder = test_format("%s/state", site.place.folder);
    const char *hold = hold_kernels(site.place, 220);
    process running = start_tuner("nightly", FOR_SERVER(site), "--timeout=1h", "--state", folder);
    await_held(hold, 1);
    kill(running.pid, SIGKILL);
    process_finish(running);
    unlink(hold);

    const char *replica = assert_exit(run_program("find", site.place.folder, "-name", "tuner-night-*"), 0).out;
    const char *killed = test_write(folder, test_format("outbox/1%.7s.jsonl.7.tmp", strrchr(replica, '-')), "{");
    const char *other = test_write(folder, "outbox/1-others.jsonl.7.tmp", "{");
    night(0, FOR_SERVER(site), "--state", folder);
    assert_int_not_equal(access(killed, F_OK), 0);
    assert_int_equal(access(other, F_OK), 0);
    served_stop(site.server);
}

static void a_server_that_hangs_does_not_keep_the_night_from_its_work(void **state) {
    (void)state;
    site site = site_create();
    kill(site.server.process.pid, SIGSTOP);
    process running = start_tuner("nightly", FOR_SERVER(site), "--patience=1s");
    process_await(running, "n=2000,type=float: 221.00 us");

    kill(site.server.process.pid, SIGCONT);
    assert_contains(process_finish(running).err, "going on from what it last said");
    night(0, FOR_SERVER(site));
    assert_string_equal(fixture_sql(site.database, TALLY), "4 trials, 2 reports");
    served_stop(site.server);
}

static void a_missing_token_is_found_before_the_nights_work(void **state) {
    (void)state;
    site site = site_create();
    process_result refused = assert_exit(run_tuner("nightly", site.place.plan, "--server", site.server.url), 1);
    assert_contains(refused.err, "it needs a token");
    assert_lacks(refused.err, "n=1000");
    served_stop(site.server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_server_is_the_memory_of_a_host_that_keeps_no_database),
        cmocka_unit_test(a_pin_on_the_server_is_obeyed_and_kept_fresh),
        cmocka_unit_test(results_wait_on_disk_while_the_server_is_down),
        cmocka_unit_test(a_server_that_restarts_during_the_night_gets_everything_once),
        cmocka_unit_test(what_a_killed_night_had_not_posted_is_recovered),
        cmocka_unit_test(the_draft_of_a_killed_night_is_removed_and_that_of_another_is_kept),
        cmocka_unit_test(a_server_that_hangs_does_not_keep_the_night_from_its_work),
        cmocka_unit_test(a_missing_token_is_found_before_the_nights_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
