/* `tuner nightly --slurm` against real daemons. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/tuner/nightly/daemons.h"
#include "tests/tuner/nightly/fixture.h"

typedef struct {
    workspace local;
    const char *database;
    const char *state;
    served server;
} fleet;

#define start_nightly(fleet, ...)                                                                                      \
    start_tuner("nightly", (fleet).local.plan, "--slurm", "--server", (fleet).server.url, "--state", (fleet).state,    \
                token_option((fleet).local.folder), "--timeout=1h", "--jobs=1", __VA_ARGS__)

/* The state folder's name must stay text in the script and in sbatch's options. */
static fleet fleet_create(const char *shapes, const char *plan_members) {
    fleet made = {.local = workspace_create(shapes, plan_members)};
    made.database = test_format("%s/server.db", made.local.folder);
    made.state = test_format("%s/it's \"$(false)\" 100%%j;\n#SBATCH --hold", made.local.folder);
    made.server = serve_database(made.local, made.database, NULL);
    return made;
}

static const char *row_counts(fleet fleet) {
    return fixture_sql(fleet.database, "SELECT printf('%d trials of %d variants, %d won, %d winners, %d reports', "
                                       "(SELECT count(*) FROM trials), "
                                       "(SELECT count(*) FROM (SELECT DISTINCT problem_id, config FROM trials)), "
                                       "(SELECT count(*) FROM decisions WHERE kind = 'won'), "
                                       "(SELECT count(*) FROM winners), (SELECT count(*) FROM reports))");
}

static void await_log(fleet fleet, const char *part) {
    const char *logs = test_format("%s/logs", fleet.state);
    for (double deadline_s = clock_now_s() + 120; run_program("grep", "-r", part, logs).status != 0; usleep(100000)) {
        assert_true(clock_now_s() < deadline_s);
    }
}

static void assert_tasks_ran_cleanly(fleet fleet) {
    assert_exit(run_program("grep", "-r", "-E", "Sanitizer|runtime error", test_format("%s/logs", fleet.state)), 1);
    assert_string_equal(assert_exit(run_program("ls", test_format("%s/outbox", fleet.state)), 0).out, "");
    assert_exit(run_program("grep", "-r", "-l", "SQLite format", fleet.state), 1);
    assert_exit(run_program("grep", "-r", "-l", TOKEN, fleet.state), 1);
}

static void a_killed_task_and_a_server_restart_lose_nothing_and_count_nothing_twice(void **state) {
    require_slurm(state);
    fleet fleet = fleet_create(FOUR_SHAPES, "");
    const char *hold = hold_kernels(fleet.local, 320);
    process running = start_nightly(fleet, "--patience=5m");
    assert_contains(process_await(running, "submitted tuner-beta-"), "[0,1]\n");
    await_held(hold, 2);
    http_await(fleet.server, "/v1/history", "4000");

    kill(fleet.server.process.pid, SIGKILL);
    process_finish(fleet.server.process);
    assert_exit(run_program("scancel", "--nodelist=n3", "--signal=KILL", "--full"), 0);
    process_await(running, "[0] again");
    unlink(hold);
    await_log(fleet, "keeping results on disk");

    fleet.server = serve_database(fleet.local, fleet.database, fleet.server.url);
    assert_contains(assert_exit(process_finish(running), 0).out,
                    "0 failed, 0 regressed, 8 improved, 0 unchanged, 0 skipped");
    assert_string_equal(row_counts(fleet), "16 trials of 16 variants, 8 won, 8 winners, 1 reports");
    assert_contains(http_get(fleet.server, "/v1/best/negate?n=3000&gpu=Beta").body, "`US`:320");
    assert_tasks_ran_cleanly(fleet);

    assert_contains(assert_exit(run_tuner("prune", "--state", fleet.state), 0).out, "0 task logs");
    assert_exit(run_program("find", fleet.state, "-name", "*.log", "-exec", "touch", "-d", "2 months ago", "{}", "+"),
                0);
    assert_contains(assert_exit(run_tuner("prune", "--state", fleet.state), 0).out, "4 task logs");
    served_stop(fleet.server);
}

static void a_submitter_that_was_killed_collects_its_tasks_and_passes_on_their_alarm(void **state) {
    require_slurm(state);
    fleet fleet = fleet_create("[{`n`: 1000}]", ", `slurm`: {`gpu_types`: {`b`: {`options`: [`--gres=gpu:beta:1`]}}}");
    assert_contains(assert_exit(process_finish(start_nightly(fleet, "--markdown")), 0).out, "| Beta |");

    setenv("TEST_DRIVER_SLOWED", "0:10", true);
    const char *hold = hold_kernels(fleet.local, 120);
    process first = start_nightly(fleet, "--json");
    await_held(hold, 1);
    kill(first.pid, SIGKILL);
    process_finish(first);

    process second = start_nightly(fleet, "--json");
    unlink(hold);
    process_result result = assert_exit(process_finish(second), 1);
    assert_lacks(result.err, "submitted");
    assert_string_equal(summarize_report(result.out), "1000 regressed current US=120; ");
    assert_string_equal(row_counts(fleet), "2 trials of 2 variants, 1 won, 1 winners, 2 reports");
    assert_tasks_ran_cleanly(fleet);
    served_stop(fleet.server);
}

static void a_task_that_never_starts_is_cancelled_and_reported(void **state) {
    require_slurm(state);
    fleet fleet =
        fleet_create(FOUR_SHAPES, ", `slurm`: {`queue_wait`: `1s`, `gpu_types`: {`b`: {`options`: [`-pstopped`]}}}");
    assert_contains(assert_exit(process_finish(start_nightly(fleet, "--budget=1s")), 1).out, "task b.0 was cancelled");
    assert_string_equal(run_program("squeue", "--noheader", "--states=pending").out, "");
    assert_contains(http_get(fleet.server, "/v1/reports").body, "`alarm`:true");
    served_stop(fleet.server);
}

static void a_job_that_slurm_refuses_is_reported_in_its_words(void **state) {
    require_slurm(state);
    fleet fleet = fleet_create(FOUR_SHAPES, ", `slurm`: {`gpu_types`: {`b`: {`options`: [`--partition=absent`]}}}");
    const char *report = assert_exit(process_finish(start_nightly(fleet, "--markdown")), 1).out;
    assert_contains(report, "task b.0 left no report in 3 attempts");
    assert_contains(report, "invalid partition specified: absent");
    served_stop(fleet.server);
}

static void a_users_defaults_for_slurms_commands_hide_no_task(void **state) {
    require_slurm(state);
    fleet fleet = fleet_create("[{`n`: 1000}]", "");
    const char *defaults[][2] = {{"SQUEUE_PARTITION", "stopped"},
                                 {"SQUEUE_STATES", "failed"},
                                 {"SINFO_PARTITION", "stopped"},
                                 {"SBATCH_WAIT", "1"}};
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        setenv(defaults[i][0], defaults[i][1], true);
    }
    process running = start_nightly(fleet, "--markdown");
    for (size_t i = 0; i < COUNT_OF(defaults); i++) {
        unsetenv(defaults[i][0]);
    }

    process_result result = assert_exit(process_finish(running), 0);
    assert_lacks(result.err, "again");
    assert_contains(result.out, "2 improved");
    served_stop(fleet.server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_task_and_a_server_restart_lose_nothing_and_count_nothing_twice),
        cmocka_unit_test(a_submitter_that_was_killed_collects_its_tasks_and_passes_on_their_alarm),
        cmocka_unit_test(a_task_that_never_starts_is_cancelled_and_reported),
        cmocka_unit_test(a_job_that_slurm_refuses_is_reported_in_its_words),
        cmocka_unit_test(a_users_defaults_for_slurms_commands_hide_no_task),
    };
    return cmocka_run_group_tests(tests, slurm_start, slurm_stop);
}
