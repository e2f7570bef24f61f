/* `tuner nightly --slurm` against real daemons. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/tuner/nightly/daemons.h"
#include "tests/tuner/nightly/nights.h"

typedef struct {
    workplace place;
    const char *database;
    const char *state;
    served server;
} site;

#define start_night(site, ...)                                                                                         \
    start_tuner("nightly", (site).place.plan, "--slurm", "--server", (site).server.url, "--state", (site).state,       \
                token_option((site).place.folder), "--timeout=1h", "--jobs=1", __VA_ARGS__)

/* The state folder's name must stay text in the script and in sbatch's options. */
static site site_create(const char *shapes, const char *plan_members) {
    site made = {.place = workplace_create(shapes, plan_members)};
    made.database = test_format("%s/server.db", made.place.folder);
    made.state = test_format("%s/it's \"$(false)\" 100%%j;\n#SBATCH --hold", made.place.folder);
    made.server = serve_database(made.place, made.database, NULL);
    return made;
}

static const char *tally(site site) {
    return fixture_sql(site.database, "SELECT printf('%d trials of %d variants, %d won, %d winners, %d reports', "
                                      "(SELECT count(*) FROM trials), "
                                      "(SELECT count(*) FROM (SELECT DISTINCT problem_id, config FROM trials)), "
                                      "(SELECT count(*) FROM decisions WHERE kind = 'won'), "
                                      "(SELECT count(*) FROM winners), (SELECT count(*) FROM reports))");
}

static void await_log(site site, const char *part) {
    const char *logs = test_format("%s/logs", site.state);
    for (double deadline_s = clock_now_s() + 120; run_program("grep", "-r", part, logs).status != 0; usleep(100000)) {
        assert_true(clock_now_s() < deadline_s);
    }
}

static void assert_tasks_ran_cleanly(site site) {
    assert_exit(run_program("grep", "-r", "-E", "Sanitizer|runtime error", test_format("%s/logs", site.state)), 1);
    assert_string_equal(assert_exit(run_program("ls", test_format("%s/outbox", site.state)), 0).out, "");
    assert_exit(run_program("grep", "-r", "-l", "SQLite format", site.state), 1);
    assert_exit(run_program("grep", "-r", "-l", TOKEN, site.state), 1);
}

static void a_killed_task_and_a_server_restart_lose_nothing_and_count_nothing_twice(void **state) {
    require_slurm(state);
    site site = site_create(FOUR_SHAPES, "");
    const char *hold = hold_kernels(site.place, 320);
    process running = start_night(site, "--patience=5m");
    assert_contains(process_await(running, "submitted tuner-beta-"), "[0,1]\n");
    await_held(hold, 2);
    http_await(site.server, "/v1/history", "4000");

    kill(site.server.process.pid, SIGKILL);
    process_finish(site.server.process);
    assert_exit(run_program("scancel", "--nodelist=n3", "--signal=KILL", "--full"), 0);
    process_await(running, "[0] again");
    unlink(hold);
    await_log(site, "keeping results on disk");

    site.server = serve_database(site.place, site.database, site.server.url);
    assert_contains(assert_exit(process_finish(running), 0).out,
                    "0 failed, 0 regressed, 8 improved, 0 unchanged, 0 skipped");
    assert_string_equal(tally(site), "16 trials of 16 variants, 8 won, 8 winners, 1 reports");
    assert_contains(http_get(site.server, "/v1/best/negate?n=3000&gpu=Beta").body, "`US`:320");
    assert_tasks_ran_cleanly(site);

    assert_contains(assert_exit(run_tuner("prune", "--state", site.state), 0).out, "0 task logs");
    assert_exit(run_program("find", site.state, "-name", "*.log", "-exec", "touch", "-d", "2 months ago", "{}", "+"),
                0);
    assert_contains(assert_exit(run_tuner("prune", "--state", site.state), 0).out, "4 task logs");
    served_stop(site.server);
}

static void a_submitter_that_was_killed_collects_its_tasks_and_passes_on_their_alarm(void **state) {
    require_slurm(state);
    site site = site_create("[{`n`: 1000}]", ", `slurm`: {`gpu_types`: {`b`: {`options`: [`--gres=gpu:beta:1`]}}}");
    assert_contains(assert_exit(process_finish(start_night(site, "--markdown")), 0).out, "| Beta |");

    setenv("TEST_DRIVER_SLOWED", "0:10", true);
    const char *hold = hold_kernels(site.place, 120);
    process first = start_night(site, "--json");
    await_held(hold, 1);
    kill(first.pid, SIGKILL);
    process_finish(first);

    process second = start_night(site, "--json");
    unlink(hold);
    process_result result = assert_exit(process_finish(second), 1);
    assert_lacks(result.err, "submitted");
    assert_string_equal(summarize_report(result.out), "1000 regressed current US=120; ");
    assert_string_equal(tally(site), "2 trials of 2 variants, 1 won, 1 winners, 2 reports");
    assert_tasks_ran_cleanly(site);
    served_stop(site.server);
}

static void a_task_that_never_starts_is_cancelled_and_reported(void **state) {
    require_slurm(state);
    site site =
        site_create(FOUR_SHAPES, ", `slurm`: {`queue_wait`: `1s`, `gpu_types`: {`b`: {`options`: [`-pstopped`]}}}");
    assert_contains(assert_exit(process_finish(start_night(site, "--budget=1s")), 1).out, "task b.0 was cancelled");
    assert_string_equal(run_program("squeue", "--noheader", "--states=pending").out, "");
    assert_contains(http_get(site.server, "/v1/reports").body, "`alarm`:true");
    served_stop(site.server);
}

static void a_job_that_slurm_refuses_is_reported_in_its_words(void **state) {
    require_slurm(state);
    site site = site_create(FOUR_SHAPES, ", `slurm`: {`gpu_types`: {`b`: {`options`: [`--partition=absent`]}}}");
    const char *report = assert_exit(process_finish(start_night(site, "--markdown")), 1).out;
    assert_contains(report, "task b.0 left no report in 3 attempts");
    assert_contains(report, "invalid partition specified: absent");
    served_stop(site.server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_killed_task_and_a_server_restart_lose_nothing_and_count_nothing_twice),
        cmocka_unit_test(a_submitter_that_was_killed_collects_its_tasks_and_passes_on_their_alarm),
        cmocka_unit_test(a_task_that_never_starts_is_cancelled_and_reported),
        cmocka_unit_test(a_job_that_slurm_refuses_is_reported_in_its_words),
    };
    return cmocka_run_group_tests(tests, slurm_start, slurm_stop);
}
