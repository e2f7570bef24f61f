/* Jobs, and tuning for a server. Built twice: for the test driver, and, with only the first test, for a real GPU. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "db/store/jobs.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"
#include "tests/support/families.h"
#include "tests/support/gpu.h"

/* Installs the family `negate`, and gives the option for the token. */
static const char *install(const char *parameters) {
    const char *folder = write_family(negate_manifest(test_format("{`parameters`: {%s}}", parameters)));
    assert_int_equal(symlink(".", test_format("%s/negate", folder)), 0);
    setenv("TUNER_PATH", folder, true);
    return token_option(folder);
}

static response post(served server, const char *path, const char *body) {
    return http(server, path, .body = test_json(body), .headers = {AUTHORIZED});
}

static void a_job_tunes_while_queries_go_on(void **state) {
    (void)state;
#ifdef ON_REAL_GPU
    require_gpu();
#else
    use_test_driver();
#endif
    served server = serve(install("`FAULT`: [`none`], `US`: [60, 20, 40]"));
    response accepted =
        post(server, "/v1/jobs", "{`family`: `negate`, `shapes`: [{`n`: `2^10`}, {`n`: 64}], `seed`: 3}");
    assert_contains(assert_status(accepted, 202), "`shapes`:[{`n`:1024,`type`:`float`},");
    assert_contains(accepted.headers, "Location: /v1/jobs/1");

    assert_contains(http_await(server, "/v1/best/negate?n=64", "`match`:`exact`"), "`US`:20}");
    const char *job = http_await(server, "/v1/jobs/1", "`state`:`done`");
    assert_contains(job, "`progress`:`[2/2] negate n=64,type=float: 3 new trials");
    assert_lacks(job, "`result`:null");
    assert_contains(assert_exit(run_tuner("best", "negate", "--shape=n=1024", "--server", server.url), 0).out,
                    "; verified");
    served_stop(server);
}

#ifndef ON_REAL_GPU

#define QUICK "`FAULT`: [`none`], `US`: [20]"

/* Each trial hangs until the time limit, which leaves time to act. */
#define SLOW "`FAULT`: [`hang`], `US`: [10, 20, 30, 40, 50, 60]"

static const char *failed_job(served server) {
    http_await(server, "/v1/jobs/1", "`state`:`failed`");
    return assert_status(http(server, "/v1/jobs/1", .headers = {AUTHORIZED}), 200);
}

static void a_job_tunes_a_range(void **state) {
    (void)state;
    use_test_driver();
    served server = serve(install("`FAULT`: [`none`], `US`: [60, 20]"));
    assert_contains(assert_status(post(server, "/v1/jobs", "{`family`: `negate`, `ranges`: [{`n`: `9..3`}]}"), 400),
                    "`field`:`ranges`");
    assert_status(post(server, "/v1/jobs", "{`family`: `negate`, `ranges`: [{`n`: `2^6..100`}]}"), 202);
    assert_contains(http_await(server, "/v1/jobs/1", "`state`:`done`"), "`range`:{`n`:`64..100`},`shapes`:");
    assert_contains(assert_status(http_get(server, "/v1/explain/negate"), 200), "`US`:20},`share`:1.0}]");
    served_stop(server);
}

static void a_host_with_no_gpu_refuses_with_the_reason(void **state) {
    (void)state;
    use_test_driver();
    setenv("TEST_DRIVER_GPU", "", true);
    served server = serve(install(QUICK));
    assert_contains(assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 409), "no GPU was found");
    assert_string_equal(assert_status(http_get(server, "/v1/jobs"), 200), "{`jobs`:[],`next`:null}\n");
    served_stop(server);
}

static void a_job_names_an_installed_family_and_nothing_else(void **state) {
    (void)state;
    use_test_driver();
    served server = serve(install(QUICK));
    const char *cases[][2] = {
        {test_format("{`family`: `%s`}", getenv("TUNER_PATH")), "never a path"},
        {"{`family`: `--help`}", "never a path"},
        {"{`family`: `negate`, `source`: `k.cu`}", "`field`:`source`"},
        {"{`family`: `negate`, `shapes`: [{`n`: `1 --db=x`}]}", "`field`:`n`"},
        {"{`family`: `negate`, `strategy`: `--db=x`}", "`field`:`strategy`"},
        {"{`family`: `negate`, `budget_s`: 0}", "`field`:`budget_s`"},
        {"{`family`: `negate`, `ranks`: 2}", "negate runs on one GPU"},
        {"{`shapes`: []}", "`field`:`family`"},
        {"[]", "expected a JSON object"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(assert_status(post(server, "/v1/jobs", cases[i][0]), 400), cases[i][1]);
    }
    assert_contains(assert_status(post(server, "/v1/jobs", "{`family`: `tests`}"), 404), "`field`:`family`");
    assert_contains(assert_status(post(server, "/v1/jobs", "{`family`: `negate`, `gpu`: `H100`}"), 404),
                    "Test Driver GPU");
    assert_status(post(server, "/v1/jobs/1/cancel", ""), 404);
    served_stop(server);
}

static void a_job_that_finds_no_winner_fails_with_its_log(void **state) {
    (void)state;
    use_test_driver();
    served server = serve(install("`FAULT`: [`far_off`], `US`: [20]"));
    assert_status(post(server, "/v1/jobs", "{`family`: `negate`, `gpu`: `driver`, `l2`: `warm`, `trials`: 5}"), 202);
    assert_contains(failed_job(server), "no configuration passed");
    assert_contains(assert_status(http_get(server, "/v1/trials/negate?l2=warm"), 200), "`outcome`:`wrong`");
    served_stop(server);
}

static void a_job_that_cannot_start_fails_with_the_cause_and_frees_its_gpu(void **state) {
    (void)state;
    use_test_driver();
    const char *token = install(QUICK);
    const char *temporary = test_format("%s/temporary", getenv("TUNER_PATH"));
    served server = served_await(process_start((const char *[]){
        "env", test_format("TMPDIR=%s", temporary), TUNER_BINARY, "serve", "--listen=127.0.0.1:0", token, NULL}));
    assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 202);
    assert_contains(failed_job(server), "cannot create a temporary file");

    test_write(temporary, "made", "");
    assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 202);
    http_await(server, "/v1/jobs/2", "`state`:`done`");
    served_stop(server);
}

static void jobs_wait_their_turn_up_to_a_limit_and_can_be_cancelled(void **state) {
    (void)state;
    use_test_driver();
    served server = serve(install(SLOW));
    assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 202);
    http_await(server, "/v1/jobs/1", "`state`:`running`");

    assert_contains(assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 202), "`state`:`queued`");
    assert_contains(assert_status(post(server, "/v1/jobs/2/cancel", ""), 200), "`state`:`cancelled`");
    assert_contains(assert_status(post(server, "/v1/jobs/1/cancel", ""), 200), "`state`:`cancel");
    http_await(server, "/v1/jobs/1", "`state`:`cancelled`");
    assert_contains(assert_status(http_get(server, "/v1/jobs/2"), 200), "`started_at`:null");

    /* Jobs for a model that this host lacks stay in the queue. */
    error err;
    int64_t id = 0;
    json_t *elsewhere = json_pack("{s:s, s:s}", "family", "negate", "gpu", "Another GPU");
    store *store = store_open(NULL, STORE_WRITE, &err);
    for (int i = 0; i < JOBS_MAX_QUEUED; i++) {
        assert_ok(store && jobs_add(store, elsewhere, &id, &err), err);
    }
    store_close(store);
    json_decref(elsewhere);
    assert_contains(assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 429), "100 jobs are waiting");
    served_stop(server);
}

static void a_job_survives_a_stop_and_a_crash_of_the_server(void **state) {
    (void)state;
    use_test_driver();
    const char *token = install(SLOW);
    served server = serve(token);
    assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 202);
    http_await(server, "/v1/jobs/1", "`state`:`running`");
    served_stop(server);
    assert_string_equal(fixture_sql(NULL, "SELECT state || attempts FROM jobs"), "queued0");

    server = serve(token);
    http_await(server, "/v1/jobs/1", "`state`:`running`");
    served standby = serve(token);
    test_write(getenv("TUNER_PATH"), "family.json", negate_manifest("{}"));
    kill(server.process.pid, SIGKILL);
    assert_exit(process_finish(server.process), 128 + SIGKILL);

    http_await(standby, "/v1/jobs/1", "`state`:`done`");
    http_await(standby, "/v1/best/negate?n=1000", "`match`:`exact`");
    served_stop(standby);
}

static void a_job_that_keeps_dying_with_its_server_is_given_up(void **state) {
    (void)state;
    test_folder();
    error err;
    int64_t id = 0;
    json_t *request = json_pack("{s:s}", "family", "negate");
    store *store = store_open(NULL, STORE_WRITE, &err);
    assert_ok(store && jobs_add(store, request, &id, &err), err);
    for (int i = 0; i < JOBS_MAX_ATTEMPTS; i++) {
        assert_ok(jobs_claim(store, (job_devices){0, "Any", 1, 1}, &id, &err) && jobs_recover(store, &err), err);
        assert_int_equal(id, 1);
    }
    assert_string_equal(fixture_sql(NULL, "SELECT state FROM jobs"), "failed");
    store_close(store);
    json_decref(request);
}

static void tune_sends_its_results_and_keeps_them_when_it_cannot(void **state) {
    (void)state;
    use_test_driver();
    const char *token = install(QUICK);
    served server = serve(token, "--db", test_format("%s/server.db", getenv("TUNER_PATH")));
    assert_contains(assert_exit(run_tuner("tune", "negate", "--server", server.url), 1).err, "needs a token");
    assert_int_not_equal(access(fixture_database(), F_OK), 0);

    assert_contains(assert_exit(run_tuner("tune", "negate", "--server", server.url, token), 0).err,
                    "new winners there: 1;");
    assert_contains(assert_status(http_get(server, "/v1/best/negate?n=1000"), 200), "`match`:`exact`,`verified`:true");
    assert_contains(assert_status(http_get(server, "/v1/trials/negate"), 200), "`outcome`:`ok`");
    served_stop(server);

    /* Its database is gone, so it answers 503 for as long as it is asked. */
    const char *gone = test_format("%s/gone.db", getenv("TUNER_PATH"));
    server = serve(token, "--db", gone);
    assert_int_equal(unlink(gone), 0);
    assert_contains(assert_exit(run_tuner("tune", "negate", "--shape=n=8", "--server", server.url, token), 1).err,
                    "The results are kept");
    served_stop(server);
    assert_contains(assert_exit(run_tuner("best", "negate", "--shape=n=8"), 0).out, "exact: ");
}

static void best_assumes_the_local_gpu_by_its_whole_name(void **state) {
    (void)state;
    use_test_driver();
    family *tile = fixture_tile(test_folder());
    fixture_tune(NULL, tile, fixture_environment("NVIDIA H200 NVL", 90, TEST_DRIVER_SM_COUNT), "n=8", "BLOCK=64", 1);
    family_free(tile);

    served server = serve("--db", fixture_database());
    const char *cases[][2] = {{"NVIDIA H200", "\nsimilar_gpu: "}, {"H200", "\nsimilar_gpu: "}, {"", "\nexact: "}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        setenv("TEST_DRIVER_GPU", cases[i][0], true);
        assert_contains(assert_exit(run_tuner("best", "tile", "--shape=n=8"), 0).out, cases[i][1]);
        assert_contains(assert_exit(run_tuner("best", "tile", "--shape=n=8", "--server", server.url), 0).out,
                        cases[i][1]);
    }
    served_stop(server);
}

static void a_compilers_log_is_only_for_clients_with_the_token(void **state) {
    (void)state;
    use_test_driver();
    const char *token = install(QUICK);
    const char *folder = getenv("TUNER_PATH");
    const char *source = test_read(test_format("%s/faults.cu", folder));
    test_write(folder, "faults.cu",
               test_format("%s\ntemplate <int N> __global__ void broken() { static_assert(!N, \"trade_secret\"); }\n",
                           source));
    test_write(folder, "family.json",
               negate_manifest("{`parameters`: {" QUICK ", `BROKEN`: [0, 1]}, `steps`: ["
                               "{`kernel`: `negate<type>`, `grid`: `cdiv(n, 128)`, `block`: 128,"
                               " `args`: [`x`, `y`, {`i64`: `n`}, {`i32`: 0}, {`i64`: `US`}, `runs`]},"
                               "{`if`: `BROKEN == 1`, `kernel`: `broken<1>`, `grid`: 1, `block`: 1, `args`: []}]}"));
    served server = serve(token);
    assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 202);
    http_await(server, "/v1/jobs/1", "`state`:`done`");

    test_write(folder, "faults.cu", "int x = trade_secret;\n");
    assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 202);
    http_await(server, "/v1/jobs/2", "`state`:`failed`");
    assert_exit(run_tuner("nightly", test_write(folder, "plan.json", test_json("{`families`: [`negate`]}"))), 1);

    const char *paths[] = {"/v1/trials/negate", "/v1/jobs/1",    "/v1/jobs/2",
                           "/v1/reports",       "/v1/reports/1", "/v1/export?format=jsonl&trials=true"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_contains(assert_status(http(server, paths[i], .headers = {AUTHORIZED}), 200), "trade_secret");
        assert_lacks(assert_status(http(server, paths[i], .headers = {AUTHORIZED "!"}), 200), "trade_secret");
        assert_lacks(assert_status(http_get(server, paths[i]), 200), "trade_secret");
        assert_contains(http_get(server, paths[i]).body, "needs the server's token");
    }
    const char *others[] = {"/v1/jobs", "/v1/history", "/v1/export?format=csv&trials=true", "/v1/export?format=jsonl"};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_lacks(assert_status(http_get(server, others[i]), 200), "trade_secret");
    }

    const char *export = http_get(server, "/v1/export?format=jsonl&trials=true").raw;
    assert_int_equal(fixture_import(test_format("%s/copy.db", folder), export).reports, 1);
    served_stop(server);
}

static void a_job_with_ranks_waits_for_neighbouring_gpus_and_is_not_overtaken(void **state) {
    (void)state;
    use_test_driver();
    setenv("TEST_DRIVER_CARDS", "2", true);
    const char *token = install(SLOW);
    assert_exit(run_program("cp", "-rL", "examples/rank_sum", getenv("TUNER_PATH")), 0);
    served server = serve(token);
    assert_contains(assert_status(post(server, "/v1/jobs", "{`family`: `rank_sum`, `ranks`: 3}"), 409), "has 2");
    assert_contains(
        assert_status(post(server, "/v1/jobs", "{`family`: `rank_sum`, `shapes`: [{`n`: 64, `world`: 2}]}"), 400),
        "`field`:`ranks`");

    assert_status(post(server, "/v1/jobs", "{`family`: `negate`}"), 202);
    assert_status(post(server, "/v1/jobs", "{`family`: `rank_sum`, `ranks`: 2, `shapes`: [{`n`: 64}], `trials`: 2}"),
                  202);
    assert_status(post(server, "/v1/jobs", "{`family`: `rank_sum`, `shapes`: [{`n`: 64}], `trials`: 1}"), 202);
    http_await(server, "/v1/jobs/1", "`state`:`running`");
    assert_status(post(server, "/v1/jobs/1/cancel", ""), 200);

    http_await(server, "/v1/jobs/3", "`state`:`done`");
    assert_contains(http_await(server, "/v1/best/rank_sum?n=64&world=2", "`match`:`exact`"), "`interconnect`:`nvlink`");
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM jobs AS earlier JOIN jobs AS later "
                                          "ON later.id = earlier.id + 1 AND later.started_at >= earlier.finished_at"),
                        "2");
    served_stop(server);
}

#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_job_tunes_while_queries_go_on),
#ifndef ON_REAL_GPU
        cmocka_unit_test(a_job_tunes_a_range),
        cmocka_unit_test(a_host_with_no_gpu_refuses_with_the_reason),
        cmocka_unit_test(a_job_names_an_installed_family_and_nothing_else),
        cmocka_unit_test(a_job_that_finds_no_winner_fails_with_its_log),
        cmocka_unit_test(a_job_that_cannot_start_fails_with_the_cause_and_frees_its_gpu),
        cmocka_unit_test(jobs_wait_their_turn_up_to_a_limit_and_can_be_cancelled),
        cmocka_unit_test(a_job_survives_a_stop_and_a_crash_of_the_server),
        cmocka_unit_test(a_job_that_keeps_dying_with_its_server_is_given_up),
        cmocka_unit_test(tune_sends_its_results_and_keeps_them_when_it_cannot),
        cmocka_unit_test(best_assumes_the_local_gpu_by_its_whole_name),
        cmocka_unit_test(a_compilers_log_is_only_for_clients_with_the_token),
        cmocka_unit_test(a_job_with_ranks_waits_for_neighbouring_gpus_and_is_not_overtaken),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
