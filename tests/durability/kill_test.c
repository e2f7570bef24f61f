/*
 * SIGKILL at random moments: half of them for `tuner tune`, the rest for the server during uploads and jobs.
 * $TUNER_KILLS sets their number, and $TUNER_SEED the draws.
 */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/rng.h"
#include "db/store/jobs.h"
#include "tests/durability/workload.h"

enum {
    DEFAULT_KILLS = 40,
    SHAPES = 3,
    WRITES_IN_A_RUN = 400, /* Roughly. */
    UPLOADS_AT_ONCE = 3,
    UPLOAD_TRIALS = 200,
    KILLED = 128 + SIGKILL
};

static rng draws;
static int kill_count;

static void pause_up_to(double seconds) {
    usleep((useconds_t)(1e6 * seconds * rng_uniform(&draws)));
}

/* Orphans come to this process, so this also asserts that every worker and job dies with its parent. */
static process_result finish_with_descendants(process process) {
    process_result result = process_finish(process);
    for (double deadline_s = clock_now_s() + 60; waitpid(-1, NULL, WNOHANG) >= 0; usleep(1000)) {
        assert_true(clock_now_s() < deadline_s);
    }
    return result;
}

static void kill_server(served server) {
    kill(server.process.pid, SIGKILL);
    assert_exit(finish_with_descendants(server.process), KILLED);
}

/* Looking at the files themselves would recover them, which is left to the next run of the program. */
static const char *examine_remains(void) {
    static const char *const suffixes[] = {"", "-wal", "-journal"};
    const char *copy = test_format("%s.copy", fixture_database());
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        const char *target = test_format("%s%s", copy, suffixes[i]);
        FILE *file = fopen(test_format("%s%s", fixture_database(), suffixes[i]), "re");
        unlink(target);
        if (file) {
            error err;
            assert_ok(file_replace_with(target, file, &err), err);
            fclose(file);
        }
    }

    error err;
    store *store = store_open(copy, STORE_WRITE, &err);
    assert_ok(store, err);
    store_close(store);
    assert_whole(copy);
    return copy;
}

static process start_tuning(int first_n) {
    return start_tuner("tune", "negate", "--no-profile", test_format("--shape=n=%d", first_n),
                       test_format("--shape=n=%d", first_n + 1), test_format("--shape=n=%d", first_n + 2));
}

/* Either in the middle of a write, or by the clock. The run may end first. */
static process_result tune_until_killed(const char *folder, int first_n, bool in_a_write, double duration_s) {
    setenv("TEST_DISK_FATAL_WRITE", test_format("%d", 1 + (int)rng_below(&draws, WRITES_IN_A_RUN)), true);
    workload_use_test_disk(in_a_write ? folder : NULL);
    process tuner = start_tuning(first_n);
    workload_use_test_disk(NULL);
    if (!in_a_write) {
        pause_up_to(duration_s);
        kill(tuner.pid, SIGKILL);
    }
    return finish_with_descendants(tuner);
}

/* A line such as "[2/3] negate n=5,type=float: 8 new trials in 0.1 s, winner 20.00 us" acknowledges a shape. */
static int count_acknowledged(const char *progress) {
    int count = 0;
    for (const char *at = progress; (at = strstr(at, " s, winner ")); at++) {
        count++;
    }
    return count;
}

static double time_a_run(int first_n) {
    double started_s = clock_now_s();
    assert_int_equal(count_acknowledged(assert_exit(process_finish(start_tuning(first_n)), 0).err), SHAPES);
    return clock_now_s() - started_s;
}

static void a_killed_tuner_resumes_and_neither_loses_nor_repeats_a_trial(void **state) {
    (void)state;
    workload_install();
    time_a_run(1); /* It fills the compile cache. */
    double duration_s = time_a_run(1 + SHAPES);

    const char *folder = workload_install(); /* So that the database's creation can be hit too. */
    int first_n = 1;
    long stored = 0;
    for (int kills = 0; kills < kill_count / 2;) {
        process_result result = tune_until_killed(folder, first_n, kills % 2 == 0, duration_s);
        const char *remains = examine_remains();
        for (int i = 0; i < count_acknowledged(result.err); i++) {
            assert_tuned_once(remains, first_n + i);
        }
        long before = stored;
        stored = workload_count(remains, "SELECT count(*) FROM trials");
        assert_true(stored >= before);

        kills += result.status == KILLED;
        if (result.status != KILLED) {
            assert_exit(result, 0);
        }
        first_n += count_acknowledged(result.err) == SHAPES ? SHAPES : 0;
    }

    time_a_run(first_n);
    for (int n = 1; n < first_n + SHAPES; n++) {
        assert_tuned_once(NULL, n);
    }
    print_message("%d kills in the tuning of %d shapes\n", kill_count / 2, first_n + SHAPES - 1);
}

typedef struct {
    int n;
    const char *content;
    int connection;
} upload;

static void send_upload(served server, upload *upload, bool cut_short) {
    size_t size = strlen(upload->content);
    const char *head = test_format("POST /v1/results HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n" AUTHORIZED
                                   "\r\nContent-Length: %zu\r\n\r\n",
                                   size);
    upload->connection = served_connect(server);
    assert_true(file_write_all(upload->connection, head, strlen(head)));
    assert_true(file_write_all(upload->connection, upload->content, cut_short ? rng_below(&draws, size) : size));
}

static bool was_acknowledged(const upload *upload) {
    char status[sizeof "HTTP/1.1 200"] = "";
    bool answered = recv(upload->connection, status, sizeof status - 1, MSG_WAITALL) == sizeof status - 1;
    close(upload->connection);
    if (answered) {
        assert_string_equal(status, "HTTP/1.1 200");
    }
    return answered;
}

/* An upload is all or nothing, and is sent again until it has been acknowledged. */
static void follow_up(upload *upload, const char *remains, int *next_n) {
    long trials = workload_count(remains, test_format("SELECT count(*) FROM trials JOIN problems ON problems.id = "
                                                      "problem_id WHERE json_extract(shape, '$.n') = %d",
                                                      upload->n));
    assert_true(trials == 0 || trials == UPLOAD_TRIALS);
    if (was_acknowledged(upload)) {
        assert_int_equal(trials, UPLOAD_TRIALS);
        upload->n = (*next_n)++;
        upload->content = workload_upload(upload->n, UPLOAD_TRIALS);
    }
}

/* With no kill. Gives the time that they took. */
static double deliver(upload *uploads, const char *token) {
    served server = serve(token);
    double started_s = clock_now_s();
    for (int i = 0; i < UPLOADS_AT_ONCE; i++) {
        send_upload(server, &uploads[i], false);
    }
    for (int i = 0; i < UPLOADS_AT_ONCE; i++) {
        assert_true(was_acknowledged(&uploads[i]));
    }
    double duration_s = clock_now_s() - started_s;
    served_stop(server);
    return duration_s;
}

static void a_killed_server_keeps_every_upload_that_it_acknowledged(void **state) {
    (void)state;
    const char *token = token_option(test_folder());
    upload uploads[UPLOADS_AT_ONCE];
    int next_n = 0;
    for (; next_n < UPLOADS_AT_ONCE; next_n++) {
        uploads[next_n] = (upload){next_n, workload_upload(next_n, UPLOAD_TRIALS), -1};
    }
    double duration_s = deliver(uploads, token);

    test_folder();
    int kills = kill_count * 3 / 10;
    for (int round = 0; round < kills; round++) {
        served server = serve(token);
        for (int i = 0; i < UPLOADS_AT_ONCE; i++) {
            send_upload(server, &uploads[i], rng_below(&draws, 8) == 0);
        }
        pause_up_to(duration_s);
        kill_server(server);

        const char *remains = examine_remains();
        for (int i = 0; i < UPLOADS_AT_ONCE; i++) {
            follow_up(&uploads[i], remains, &next_n);
        }
    }

    deliver(uploads, token);
    assert_int_equal(workload_count(NULL, "SELECT count(*) FROM trials"), next_n * UPLOAD_TRIALS);
    assert_int_equal(workload_count(NULL, "SELECT count(*) FROM winners"), next_n);
    print_message("%d kills, with %d of %d uploads acknowledged\n", kills, next_n - UPLOADS_AT_ONCE,
                  kills * UPLOADS_AT_ONCE);
}

/* Job number n tunes the shape n. */
static void post_job(served server, int n) {
    const char *request = test_json(test_format("{`family`: `negate`, `shapes`: [{`n`: %d}]}", n));
    assert_contains(assert_status(http(server, "/v1/jobs", .body = request, .headers = {AUTHORIZED}), 202),
                    test_format("{`id`:%d,", n));
}

/* Gives how many have not ended. */
static int check_jobs(const char *database, int count) {
    int pending = 0;
    for (int n = 1; n <= count; n++) {
        const char *state = fixture_sql(database, test_format("SELECT state FROM jobs WHERE id = %d", n));
        if (string_equal(state, "done")) {
            assert_tuned_once(database, n);
        } else if (string_equal(state, "failed")) {
            assert_int_equal(workload_count(database, test_format("SELECT attempts FROM jobs WHERE id = %d", n)),
                             JOBS_MAX_ATTEMPTS);
        } else {
            assert_true(string_equal(state, "queued") || string_equal(state, "running"));
            pending++;
        }
    }
    return pending;
}

static void a_killed_server_keeps_its_jobs_and_takes_them_up_again(void **state) {
    (void)state;
    const char *token = token_option(workload_install());
    served server = serve(token);
    double started_s = clock_now_s();
    post_job(server, 1);
    http_await(server, "/v1/jobs/1", "`state`:`done`");
    double duration_s = clock_now_s() - started_s;

    int kills = kill_count / 5;
    int jobs = 1;
    for (int round = 0, pending = 0; round < kills; round++) {
        if (pending < 2) {
            post_job(server, ++jobs);
        }
        pause_up_to(1.5 * duration_s);
        kill_server(server);
        pending = check_jobs(examine_remains(), jobs);
        server = serve(token);
    }

    post_job(server, ++jobs);
    http_await(server, test_format("/v1/jobs/%d", jobs), "`state`:`done`");
    served_stop(server);
    assert_int_equal(check_jobs(NULL, jobs), 0);
    print_message("%d kills during %d jobs, which were started %ld times\n", kills, jobs,
                  workload_count(NULL, "SELECT sum(attempts) FROM jobs"));
}

int main(void) {
    const char *kills = getenv("TUNER_KILLS");
    const char *seed = getenv("TUNER_SEED");
    kill_count = kills ? (int)strtol(kills, NULL, 10) : DEFAULT_KILLS;
    draws = (rng){seed ? strtoull(seed, NULL, 10) : 1};
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_tuner_resumes_and_neither_loses_nor_repeats_a_trial),
        cmocka_unit_test(a_killed_server_keeps_every_upload_that_it_acknowledged),
        cmocka_unit_test(a_killed_server_keeps_its_jobs_and_takes_them_up_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
