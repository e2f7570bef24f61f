/* Whether a run can be trusted: re-timing, resuming, staleness, interruptions. With real workers on the test driver. */
#include <cuda.h>
#include <fcntl.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"

static const char *timed_manifest(const char *durations) {
    return negate_manifest(test_format("{`parameters`: {`FAULT`: [`none`], `US`: %s}}", durations));
}

static const char *write_timed(const char *durations) {
    use_test_driver();
    return write_family(timed_manifest(durations));
}

static const char *tune(const char *folder) {
    return assert_exit(run_tuner("tune", folder, "--strategy", "exhaustive"), 0).out;
}

static const char *best(void) {
    return assert_exit(run_tuner("best", "negate", "--shape", "n=1000", "--gpu", "Test Driver GPU", "--json"), 0).out;
}

/* The first column of the first row, or "" while the database cannot answer. */
static const char *ask_database(const char *sql) {
    sqlite3 *database = NULL;
    sqlite3_stmt *statement = NULL;
    const char *answer = "";
    if (sqlite3_open_v2(getenv("TUNER_DB"), &database, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK &&
        sqlite3_prepare_v2(database, sql, -1, &statement, NULL) == SQLITE_OK && sqlite3_step(statement) == SQLITE_ROW) {
        answer = test_format("%s", sqlite3_column_text(statement, 0));
    }
    sqlite3_finalize(statement);
    sqlite3_close(database);
    return answer;
}

static long trial_count(void) {
    return strtol(ask_database("SELECT count(*) FROM trials"), NULL, 10);
}

static void await_trials(long count) {
    for (int waited = 0; trial_count() < count; waited++) {
        assert_true(waited < 6000);
        usleep(10000);
    }
}

/* The test driver adds a microsecond to every operation. */
static void the_winner_is_stored_with_its_span_and_gain(void **state) {
    (void)state;
    const char *folder = write_timed("[39, 9, 19]");
    assert_contains(tune(folder), "10.00    0.00       4.00x  1 GB/s  3 ok    FAULT=none,US=9\n");
    assert_contains(best(), "\"time_us\":10.0");
    assert_contains(best(), "\"verified\":true");

    /* A span runs from the first operation to the last, and a memset is one. */
    test_write(folder, "family.json",
               negate_manifest("{`steps`: [{`memset`: `y`}, {`kernel`: `negate_reference<type>`,"
                               " `grid`: 8, `block`: 128, `args`: [`x`, `y`, {`i64`: `n`}]}, {`memset`: `runs`}]}"));
    tune(folder);
    assert_contains(best(), "\"time_us\":3.0");
}

static void a_lucky_trial_is_rejected_by_retiming(void **state) {
    (void)state;
    use_test_driver();
    const char *folder = write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`, `lucky`], `US`: [90, 50, "
                                                      "30]}, `constraints`: [`(FAULT == 'lucky') == (US == 50)`]}"));

    assert_contains(tune(folder), "FAULT=none,US=30\n");
    assert_string_equal(ask_database("SELECT min(time_us) FROM trials"), "2.0");
    assert_true(stored_trial(folder, "FAULT=lucky,US=50").timing.time_us == 51);
}

static void an_incumbent_falls_only_to_a_clear_margin(void **state) {
    (void)state;
    const char *folder = write_timed("[1000]");
    tune(folder);

    test_write(folder, "family.json", timed_manifest("[1000, 998]"));
    assert_contains(tune(folder), "US=1000 (kept)");
    test_write(folder, "family.json", timed_manifest("[1000, 998, 990]"));
    assert_contains(tune(folder), "US=990\n");
}

static void only_new_configurations_are_measured(void **state) {
    (void)state;
    const char *folder = write_timed("[30, 20, 40]");
    assert_contains(tune(folder), "3 new trials");
    assert_contains(tune(folder), "0 new trials");

    test_write(folder, "family.json", timed_manifest("[10, 30, 20, 40]"));
    assert_contains(tune(folder), "1 new trials");
    assert_int_equal(trial_count(), 4);
}

static void trials_count_across_runs_and_a_repeat_compiles_nothing(void **state) {
    (void)state;
    const char *folder = write_timed("`range(10, 60)`");
    assert_contains(assert_exit(run_tuner("tune", folder, "--trials", "7"), 0).out, "7 new trials");
    const char *second = assert_exit(run_tuner("tune", folder, "--trials", "12"), 0).out;
    assert_contains(second, "5 new trials");
    assert_contains(second, "for 0 kernels");
}

static void an_edited_header_is_noticed_whatever_its_date(void **state) {
    (void)state;
    const char *folder = write_timed("[20]");
    tune(folder);

    const char *path = test_format("%s/common.cuh", folder);
    struct stat before;
    assert_int_equal(stat(path, &before), 0);
    test_write(folder, "common.cuh", test_format("%s// %s\n", test_read(path), folder));
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){before.st_atim, before.st_mtim}, 0), 0);

    assert_contains(assert_exit(run_tuner("tune", folder, "--shape", "n=5"), 0).out, "for 2 kernels");
    assert_contains(best(), "\"stale\":true");
    assert_contains(best(), "\"verified\":false");
    assert_contains(tune(folder), "1 new trials");
    assert_contains(best(), "\"stale\":false");
}

static void a_new_driver_makes_winners_stale(void **state) {
    (void)state;
    const char *folder = write_timed("[20, 30]");
    tune(folder);
    assert_string_equal(ask_database("SELECT driver FROM runs WHERE nvrtc GLOB '[1-9]*.[0-9]*'"), "1.0-test");

    setenv("TEST_DRIVER_VERSION", "2.0-test", true);
    assert_exit(run_tuner("tune", folder, "--shape", "n=5"), 0);
    assert_contains(best(), "\"stale\":true");
    assert_contains(best(), "\"verified\":true");
    assert_contains(tune(folder), "2 new trials");
    assert_contains(best(), "\"stale\":false");
}

static void an_incumbent_that_now_fails_is_retired(void **state) {
    (void)state;
    const char *folder = write_timed("[20]");
    tune(folder);

    test_write(folder, "family.json", negate_manifest("{`reference`: [{`copy`: `x`, `to`: `y`}]}"));
    process_result result = assert_exit(run_tuner("tune", folder), 1);
    assert_contains(result.out, "wrong: y[0] is -1, expected 1");
    assert_contains(result.err, "no configuration passed");
    assert_exit(run_tuner("best", "negate", "--shape", "n=1000", "--gpu", "Test Driver GPU"), 1);
}

static void ctrl_c_keeps_what_was_measured(void **state) {
    (void)state;
    process running = start_tuner("tune", write_timed("`range(1, 60000)`"), "--budget", "10m", "--strategy", "random");
    assert_contains(process_await(running, " s left, best "), "[1/1] negate n=1000,type=float: ");
    kill(running.pid, SIGINT);

    process_result result = assert_exit(process_finish(running), 1);
    assert_contains(result.err, "interrupted");
    assert_lacks(result.err, "\r");
    assert_contains(result.out, test_format("%ld new trials", trial_count()));
    assert_contains(best(), "\"match\":\"exact\"");
}

static void a_killed_run_resumes_without_repeating_a_trial(void **state) {
    (void)state;
    const char *folder = write_timed("`range(1, 601)`");
    for (long more = 1; more <= 4; more++) {
        process running = start_tuner("tune", folder, "--strategy", "random", "--trials", "600");
        await_trials(trial_count() + more);
        kill(running.pid, SIGKILL);
        assert_exit(process_finish(running), 128 + SIGKILL);
    }

    assert_contains(assert_exit(run_tuner("tune", folder, "--strategy", "random", "--trials", "600"), 0).out, "600 ok");
    assert_int_equal(trial_count(), 600);
    assert_string_equal(ask_database("PRAGMA integrity_check"), "ok");
}

/* A limit on the size of files stands in for the end of the disk. */
static void a_full_disk_is_a_clear_error_and_loses_nothing(void **state) {
    (void)state;
    const char *folder = write_timed("`range(1, 60000)`");
    assert_exit(run_tuner("tune", folder, "--trials", "3"), 0);

    process_result result =
        assert_exit(run_program("prlimit", "--fsize=300000", TUNER_BINARY, "tune", folder, "--strategy", "random"), 1);
    assert_contains(result.err, getenv("TUNER_DB"));
    assert_contains(result.err, "disk");
    assert_string_equal(ask_database("PRAGMA integrity_check"), "ok");
    assert_true(trial_count() > 3);

    test_write(folder, "faults.cu", test_format("%s// %s\n", test_read("tests/families/faults.cu"), folder));
    result = assert_exit(run_program("prlimit", "--fsize=1000", TUNER_BINARY, "check", folder), 1);
    assert_contains(result.err, "the compile cache");
    assert_contains(result.err, "File too large");
}

static void two_runs_take_turns_on_one_gpu(void **state) {
    (void)state;
    process first = start_tuner("tune", write_timed("`range(1, 60000)`"), "--budget", "10m", "--strategy", "random");
    await_trials(1);

    const char *folder = write_timed("[20]");
    const char *contexts = test_write(folder, "contexts", "");
    setenv("TEST_DRIVER_LOG", contexts, true);
    process second = start_tuner("tune", folder);
    process_await(second, "waiting for another run");
    assert_string_equal(test_read(contexts), "");
    assert_int_equal(trial_count(), 0);
    kill(first.pid, SIGKILL);
    process_finish(first);
    assert_contains(assert_exit(process_finish(second), 0).out, "1 ok");
}

static void without_cupti_events_take_over_and_say_so(void **state) {
    (void)state;
    const char *folder = write_timed("[20, 10]");
    setenv("TEST_DRIVER_NO_CUPTI", "1", true);

    process_result result = assert_exit(run_tuner("tune", folder), 0);
    assert_contains(result.err, "timing with CUDA events, which add some microseconds to every time: ");
    assert_contains(result.err, "NVreg_RestrictProfilingToAdminUsers=0");
    assert_contains(result.out, "timed with CUDA events");
    assert_contains(result.out, "11.00");
    assert_contains(assert_exit(run_tuner("export", "--format", "jsonl"), 0).out, "\"events\"");
}

static void no_time_is_made_of_records_with_gaps(void **state) {
    (void)state;
    static const char *const losses[] = {"dropped", "unreadable"};
    for (size_t i = 0; i < COUNT_OF(losses); i++) {
        const char *folder = write_timed("[20]");
        setenv("TEST_DRIVER_LOSS", losses[i], true);
        assert_contains(assert_exit(run_tuner("tune", folder), 1).err, "CUPTI lost the times of some operations");
    }
}

static void a_driver_that_is_too_old_is_named(void **state) {
    (void)state;
    const char *folder = write_timed("[20]");
    setenv("TEST_DRIVER_CUDA", "12020", true);
    assert_contains(assert_exit(run_tuner("tune", folder), 1).err, "it supports CUDA 12.2, and tuner needs 12.4");
    assert_contains(assert_exit(run_tuner("doctor", "--json"), 0).out, "\"can_tune\": false");
#if CUDA_VERSION >= 13000
    setenv("TEST_DRIVER_CUDA", "12040", true);
    assert_contains(assert_exit(run_tuner("tune", folder), 1).err,
                    "the driver runs code of CUDA 12 at most, but NVRTC is 1");
    assert_contains(assert_exit(run_tuner("doctor", "--json"), 0).out, "\"can_tune\": false");
#endif
    assert_false(test_database_exists());
}

static void a_mig_instance_has_its_own_name_and_the_throttling_of_its_card(void **state) {
    (void)state;
    const char *folder = write_timed("[20]");
    setenv("TEST_DRIVER_MIG", "1", true);
    setenv("TEST_DRIVER_THROTTLED", "1000", true);
    assert_contains(assert_exit(run_tuner("tune", folder), 0).out, "21.00!");
    assert_contains(assert_exit(run_tuner("export", "--format", "jsonl"), 0).out, "\"MIG-");
}

static void warm_winners_are_kept_apart(void **state) {
    (void)state;
    const char *folder = write_timed("[20]");
    assert_contains(assert_exit(run_tuner("tune", folder, "--warm"), 0).out, "warm L2");
    assert_contains(best(), "\"match\":\"default\"");
    assert_contains(tune(folder), "1 new trials");
}

static void a_neighbouring_shapes_winner_is_tried_first(void **state) {
    (void)state;
    const char *folder = write_timed("`[1 + (i * 37 + 50) % 101 for i in range(101)]`");
    tune(folder);
    assert_contains(assert_exit(run_tuner("tune", folder, "--shape", "n=900", "--trials", "2"), 0).out, "US=1\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_winner_is_stored_with_its_span_and_gain),
        cmocka_unit_test(a_lucky_trial_is_rejected_by_retiming),
        cmocka_unit_test(an_incumbent_falls_only_to_a_clear_margin),
        cmocka_unit_test(only_new_configurations_are_measured),
        cmocka_unit_test(trials_count_across_runs_and_a_repeat_compiles_nothing),
        cmocka_unit_test(an_edited_header_is_noticed_whatever_its_date),
        cmocka_unit_test(a_new_driver_makes_winners_stale),
        cmocka_unit_test(an_incumbent_that_now_fails_is_retired),
        cmocka_unit_test(ctrl_c_keeps_what_was_measured),
        cmocka_unit_test(a_killed_run_resumes_without_repeating_a_trial),
        cmocka_unit_test(a_full_disk_is_a_clear_error_and_loses_nothing),
        cmocka_unit_test(two_runs_take_turns_on_one_gpu),
        cmocka_unit_test(without_cupti_events_take_over_and_say_so),
        cmocka_unit_test(no_time_is_made_of_records_with_gaps),
        cmocka_unit_test(a_driver_that_is_too_old_is_named),
        cmocka_unit_test(a_mig_instance_has_its_own_name_and_the_throttling_of_its_card),
        cmocka_unit_test(warm_winners_are_kept_apart),
        cmocka_unit_test(a_neighbouring_shapes_winner_is_tried_first),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
