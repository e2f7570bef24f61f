/* Nights that work for a server, which may be down. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "db/store/misses.h"
#include "tests/tuner/nightly/fixture.h"

#define TWO_SHAPES "[{`n`: 1000}, {`n`: 2000}]"
#define ROW_COUNTS "SELECT (SELECT count(*) FROM trials) || ' trials, ' || (SELECT count(*) FROM reports) || ' reports'"

typedef struct {
    workspace local;
    const char *database;
    served server;
} fleet;

#define FOR_SERVER(fleet) (fleet).local.plan, "--server", (fleet).server.url, token_option((fleet).local.folder)

static fleet fleet_create(void) {
    fleet made = {.local = workspace_create(TWO_SHAPES, "")};
    made.database = test_format("%s/server.db", made.local.folder);
    made.server = serve_database(made.local, made.database, NULL);
    return made;
}

static size_t waiting_files(fleet fleet) {
    return count_files(test_format("%s/data/tuner/nightly/*/outbox/*", fleet.local.folder));
}

static size_t replicas(fleet fleet) {
    return count_files(test_format("%s/tuner-night-*", fleet.local.folder));
}

static void the_server_is_the_memory_of_a_host_that_keeps_no_database(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    assert_string_equal(run_nightly(0, FOR_SERVER(fleet)),
                        "1000 improved untuned US=120; 2000 improved untuned US=220; ");

    http_get(fleet.server, "/v1/best/negate?n=5000");
    http_await(fleet.server, "/v1/misses", "5000");
    setenv("TEST_DRIVER_SLOWED", "0:10", true);
    assert_string_equal(run_nightly(1, FOR_SERVER(fleet)),
                        "1000 regressed current US=120; 2000 regressed current US=220; 5000 improved missed US=520; ");

    assert_contains(http_get(fleet.server, "/v1/best/negate?n=5000").body, "`match`:`exact`");
    assert_contains(http_get(fleet.server, "/v1/reports?limit=1").body, "`regressed`:2");
    assert_string_equal(fixture_sql(fleet.database, ROW_COUNTS), "6 trials, 2 reports");
    assert_int_equal(waiting_files(fleet) + replicas(fleet) + count_files(getenv("TUNER_DB")), 0);
    served_stop(fleet.server);
}

static void a_pin_on_the_server_is_obeyed_and_kept_fresh(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    run_nightly(0, FOR_SERVER(fleet));
    assert_exit(run_tuner("pin", "negate", "--shape=n=1000", "--config=US=150", "--db", fleet.database), 0);

    setenv("TEST_DRIVER_VERSION", "2.0-test", true);
    assert_string_equal(run_nightly(0, FOR_SERVER(fleet)),
                        "1000 unchanged stale US=150; 2000 unchanged stale US=220; ");
    const char *answer = http_get(fleet.server, "/v1/best/negate?n=1000").body;
    assert_contains(answer, "`US`:150");
    assert_contains(answer, "`stale`:false");
    assert_contains(answer, "`pinned`:true");
    served_stop(fleet.server);
}

static void results_wait_on_disk_while_the_server_is_down(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    run_nightly(0, FOR_SERVER(fleet));
    run_nightly(0, FOR_SERVER(fleet));
    served_stop(fleet.server);

    workspace_change(fleet.local, TWO_SHAPES, "[150, 120, 100, 250, 220]", "");
    process_result alone = assert_exit(run_tuner("nightly", FOR_SERVER(fleet), "--patience=100ms", "--json"), 1);
    assert_string_equal(summarize_report(alone.out), "1000 improved current US=100; 2000 unchanged current US=220; ");
    assert_contains(alone.err, "the next night will send them");
    assert_int_equal(waiting_files(fleet), 1);

    fleet.server = serve_database(fleet.local, fleet.database, fleet.server.url);
    assert_string_equal(run_nightly(0, FOR_SERVER(fleet)),
                        "1000 unchanged current US=100; 2000 unchanged current US=220; ");
    assert_string_equal(fixture_sql(fleet.database, ROW_COUNTS), "5 trials, 4 reports");
    assert_int_equal(waiting_files(fleet), 0);
    served_stop(fleet.server);
}

/* Opens a named pipe for writing, once another process has opened it for reading. */
static int await_reader(const char *path) {
    int pipe_end = -1;
    for (double deadline_s = clock_now_s() + 60; (pipe_end = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC)) < 0;
         usleep(20000)) {
        assert_true(clock_now_s() < deadline_s);
    }
    return pipe_end;
}

/* A named pipe at the head of the outbox holds the night there, while the test acts as another task's uploader. */
static void results_that_another_task_delivers_as_a_night_starts_are_not_measured_again(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    const char *folder = test_format("%s/state", fleet.local.folder);
    served_stop(fleet.server);
    assert_exit(run_tuner("nightly", FOR_SERVER(fleet), "--patience=100ms", "--state", folder), 1);
    const char *waiting = test_format("%s/outbox/2.jsonl", folder);
    assert_exit(run_program("sh", "-c", "mv \"$0\"/outbox/*.jsonl \"$1\"", folder, waiting), 0);
    const char *copy = test_write(fleet.local.folder, "copy.jsonl", test_read(waiting));

    fleet.server = serve_database(fleet.local, fleet.database, fleet.server.url);
    const char *head = test_format("%s/outbox/1.jsonl", folder);
    assert_int_equal(mkfifo(head, 0600), 0);
    process running = start_tuner("nightly", FOR_SERVER(fleet), "--state", folder, "--json");
    int pipe_end = await_reader(head);
    unlink(head);
    assert_exit(run_tuner("import", copy, "--server", fleet.server.url, token_option(fleet.local.folder)), 0);
    unlink(waiting);
    close(pipe_end);

    assert_string_equal(summarize_report(assert_exit(process_finish(running), 0).out),
                        "1000 unchanged current US=120; 2000 unchanged current US=220; ");
    assert_string_equal(fixture_sql(fleet.database, ROW_COUNTS), "4 trials, 2 reports");
    served_stop(fleet.server);
}

static void a_server_that_restarts_during_the_night_gets_everything_once(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    const char *hold = hold_kernels(fleet.local, 220);
    process running = start_tuner("nightly", FOR_SERVER(fleet), "--timeout=1h", "--patience=1h");
    await_held(hold, 1);
    http_await(fleet.server, "/v1/history", "1000");

    kill(fleet.server.process.pid, SIGKILL);
    process_finish(fleet.server.process);
    unlink(hold);
    process_await(running, "keeping results on disk");

    fleet.server = serve_database(fleet.local, fleet.database, fleet.server.url);
    assert_contains(assert_exit(process_finish(running), 0).err, "the server takes results again");
    assert_string_equal(fixture_sql(fleet.database, ROW_COUNTS), "4 trials, 1 reports");
    served_stop(fleet.server);
}

/* The kill comes between the two trials of the second shape, so the first of them is in the replica alone. */
static void what_a_killed_night_had_not_flushed_is_recovered(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    const char *hold = hold_kernels(fleet.local, 220);
    workspace_change(fleet.local, TWO_SHAPES, "[250, 220, 150, 120]", "");
    process running = start_tuner("nightly", FOR_SERVER(fleet), "--timeout=1h");
    await_held(hold, 1);
    kill(running.pid, SIGKILL);
    process_finish(running);
    unlink(hold);
    assert_int_equal(replicas(fleet), 1);

    assert_string_equal(run_nightly(0, FOR_SERVER(fleet)),
                        "1000 improved untuned US=120; 2000 improved untuned US=220; ");
    assert_string_equal(fixture_sql(fleet.database, ROW_COUNTS), "4 trials, 1 reports");
    assert_int_equal(waiting_files(fleet) + replicas(fleet), 0);
    served_stop(fleet.server);
}

/* Where a file cannot be without a name, as on NFS, a kill in the middle of a flush leaves its draft. */
static void the_draft_of_a_killed_night_is_removed_and_that_of_another_is_kept(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    const char *folder = test_format("%s/state", fleet.local.folder);
    const char *hold = hold_kernels(fleet.local, 220);
    process running = start_tuner("nightly", FOR_SERVER(fleet), "--timeout=1h", "--state", folder);
    await_held(hold, 1);
    kill(running.pid, SIGKILL);
    process_finish(running);
    unlink(hold);

    const char *replica = assert_exit(run_program("find", fleet.local.folder, "-name", "tuner-night-*"), 0).out;
    const char *killed = test_write(folder, test_format("outbox/1%.7s.jsonl.7.tmp", strrchr(replica, '-')), "{");
    const char *other = test_write(folder, "outbox/1-others.jsonl.7.tmp", "{");
    run_nightly(0, FOR_SERVER(fleet), "--state", folder);
    assert_int_not_equal(access(killed, F_OK), 0);
    assert_int_equal(access(other, F_OK), 0);
    served_stop(fleet.server);
}

static void a_server_that_hangs_does_not_keep_the_night_from_its_work(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    kill(fleet.server.process.pid, SIGSTOP);
    process running = start_tuner("nightly", FOR_SERVER(fleet), "--patience=1s");
    process_await(running, "n=2000,type=float: 221.00 us");

    kill(fleet.server.process.pid, SIGCONT);
    assert_contains(process_finish(running).err, "going on from what it last said");
    run_nightly(0, FOR_SERVER(fleet));
    assert_string_equal(fixture_sql(fleet.database, ROW_COUNTS), "4 trials, 2 reports");
    served_stop(fleet.server);
}

static void a_missing_token_is_found_before_the_nights_work(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    process_result refused = assert_exit(run_tuner("nightly", fleet.local.plan, "--server", fleet.server.url), 1);
    assert_contains(refused.err, "it needs a token");
    assert_lacks(refused.err, "n=1000");
    served_stop(fleet.server);
}

static void other_models_misses_do_not_crowd_out_this_ones(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    miss misses[2501] = {{"negate", "Test Driver GPU", 0, "{\"n\":5000,\"type\":\"float\"}", L2_COLD, 1}};
    for (size_t i = 1; i < COUNT_OF(misses); i++) {
        bool is_other_model = i % 2 == 0;
        misses[i] = (miss){is_other_model ? "negate" : "unplanned",
                           is_other_model ? "Popular GPU" : "Test Driver GPU",
                           0,
                           test_format("{\"n\":%zu,\"type\":\"float\"}", i),
                           L2_COLD,
                           100};
    }
    error err;
    store *store = store_open(fleet.database, STORE_WRITE, &err);
    assert_ok(store && misses_add(store, misses, COUNT_OF(misses), &err), err);
    store_close(store);

    assert_string_equal(run_nightly(0, FOR_SERVER(fleet)),
                        "1000 improved untuned US=120; 2000 improved untuned US=220; 5000 improved missed US=520; ");
    served_stop(fleet.server);
}

static const char *served_answers(fleet fleet) {
    return test_format("%s%s", http_get(fleet.server, "/v1/best/negate?n=1000&gpu=driver").body,
                       http_get(fleet.server, "/v1/best/negate?n=2000&gpu=driver").body);
}

static void edit_source(const char *folder, const char *line) {
    test_write(folder, "faults.cu",
               test_format("%s\n__device__ int %s;\n", test_read("tests/families/faults.cu"), line));
}

/* Its sources are the fleet's of last month, or some that the fleet has never seen. */
static void a_host_with_old_sources_changes_no_answer_with_a_replica_or_without(void **state) {
    (void)state;
    fleet fleet = fleet_create();
    const char *old = test_format("%s/old", fleet.local.folder);
    const char *old_plan = test_write(old, "plan.json", test_read(fleet.local.plan));
    assert_exit(run_program("sh", "-c", "cp \"$0\"/*.cu* \"$0\"/family.json \"$1\"", fleet.local.folder, old), 0);
    run_nightly(0, FOR_SERVER(fleet));
    const char *last_month = served_answers(fleet);

    edit_source(fleet.local.folder, "this_month");
    assert_string_equal(run_nightly(0, FOR_SERVER(fleet)),
                        "1000 unchanged stale US=120; 2000 unchanged stale US=220; ");
    assert_exit(run_tuner("pin", "negate", "--shape=n=1000", "--config=US=150", "--server", fleet.server.url,
                          token_option(old)),
                0);
    const char *current = served_answers(fleet);
    assert_string_not_equal(current, last_month);
    assert_contains(current, "`US`:150},`match`:`exact`,`verified`:true,`stale`:false,`pinned`:true");

    for (int is_unknown = 0; is_unknown < 2; is_unknown++) {
        setenv("TEST_DRIVER_HOST", is_unknown ? "far_behind" : "behind", true);
        process_result result = run_tuner("nightly", old_plan, "--server", fleet.server.url, token_option(old));
        assert_contains(assert_exit(result, 0).err, "stands for other code");
        assert_string_equal(served_answers(fleet), current);

        assert_contains(assert_exit(run_tuner("nightly", old_plan, "--db", fleet.database), 0).err,
                        "stands for other code");
        served_stop(fleet.server);
        fleet.server = serve_database(fleet.local, fleet.database, fleet.server.url);
        assert_string_equal(served_answers(fleet), current);
        edit_source(old, "last_year");
    }

    assert_contains(assert_exit(run_tuner("best", old, "--shape=n=2000", "--server", fleet.server.url), 0).out,
                    "US=220\nexact");
    served_stop(fleet.server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_server_is_the_memory_of_a_host_that_keeps_no_database),
        cmocka_unit_test(a_pin_on_the_server_is_obeyed_and_kept_fresh),
        cmocka_unit_test(results_wait_on_disk_while_the_server_is_down),
        cmocka_unit_test(results_that_another_task_delivers_as_a_night_starts_are_not_measured_again),
        cmocka_unit_test(a_server_that_restarts_during_the_night_gets_everything_once),
        cmocka_unit_test(what_a_killed_night_had_not_flushed_is_recovered),
        cmocka_unit_test(the_draft_of_a_killed_night_is_removed_and_that_of_another_is_kept),
        cmocka_unit_test(a_server_that_hangs_does_not_keep_the_night_from_its_work),
        cmocka_unit_test(a_missing_token_is_found_before_the_nights_work),
        cmocka_unit_test(other_models_misses_do_not_crowd_out_this_ones),
        cmocka_unit_test(a_host_with_old_sources_changes_no_answer_with_a_replica_or_without),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
