/* Applications that take their winners from a real server, and whose misses the nightly run tunes. */
#include <arpa/inet.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "db/store/misses.h"
#include "tests/api/c/calls.h"
#include "tests/api/python/python.h"
#include "tests/api/server/served.h"

#define EXACT "\"match\":\"exact\""
#define GPU "gpu=Test Driver GPU"

/* Leaves a winner at n=1000 in $TUNER_DB, and gives the family's folder. */
static const char *tune_negate(void) {
    static const char *const variables[] = {"TUNER_SERVER",  "TUNER_TOKEN",   "TUNER_MISSES",
                                            "TUNER_REFRESH", "TUNER_CA_FILE", "SSL_CERT_FILE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        unsetenv(variables[i]);
    }
    setenv("TUNER_TIMEOUT", "1m", true); /* The machine may be busy. */

    load_test_driver();
    const char *folder = write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: [40, 20]}}"));
    assert_exit(run_tuner("tune", folder), 0);
    return folder;
}

static const char *look_up(tuner_results *results, const char *shape) {
    char *json = NULL;
    assert_succeeds(tuner_lookup, results, "negate", shape, GPU, &json);
    const char *kept = test_format("%s", json);
    tuner_free(json);
    return kept;
}

static const char *look_up_anew(const char *path, const char *shape) {
    tuner_results *results = open_results(path);
    const char *answer = look_up(results, shape);
    tuner_close(results);
    return answer;
}

static tuner_plan *prepare(tuner_results *results, const char *family, const char *shape) {
    tuner_plan *plan = NULL;
    assert_succeeds(tuner_prepare, results, family, shape, "device=0", &plan);
    return plan;
}

static const char *write_plan(const char *family) {
    return test_write(family, "plan.json", test_json("{`families`: [{`family`: `./`, `shapes`: []}]}"));
}

/* As "5000:1 6000:2 ", each n with its count. */
static const char *stored_misses(const char *path) {
    error err;
    miss_list list = {0};
    store *store = store_open(path, STORE_READ, &err);
    assert_ok(store && misses_load(store, &list, &err), err);
    text out = {0};
    for (size_t i = 0; i < list.all.count; i++) {
        const miss *at = &list.all.items[i];
        text_printf(&out, "%ld:%ld ", strtol(at->shape_key + strlen("{\"n\":"), NULL, 10), (long)at->count);
    }
    miss_list_free(&list);
    store_close(store);
    return test_keep(&out);
}

static void a_miss_is_tuned_and_then_answered_even_with_the_server_down(void **state) {
    (void)state;
    const char *family = tune_negate();
    setenv("TUNER_TOKEN", TOKEN, true);
    setenv("TUNER_REFRESH", "100ms", true);
    served server = serve("--private");
    unsetenv("TUNER_DB");
    setenv("XDG_DATA_HOME", family, true);

    tuner_results *results = open_results(server.url);
    assert_succeeds(tuner_check_server, results);
    assert_contains(tuner_plan_json(prepare(results, family, "n=1000")), EXACT);
    tuner_plan *missed = prepare(results, family, "n=2000");
    assert_lacks(tuner_plan_json(missed), EXACT);
    for (int i = 0; !strstr(http(server, "/v1/misses", .headers = {AUTHORIZED}).body, "2000"); i++) {
        assert_true(i < 600 && usleep(100000) == 0);
    }

    assert_exit(run_tuner("nightly", write_plan(family), "--server", server.url), 0);
    for (int i = 0; !strstr(look_up(results, "n=2000"), EXACT); i++) {
        assert_true(i < 600 && usleep(100000) == 0);
    }
    assert_ptr_equal(prepare(results, family, "n=2000"), missed);
    assert_succeeds(tuner_reload, results, family);
    assert_contains(tuner_plan_json(prepare(results, family, "n=2000")), EXACT);

    served_stop(server);
    assert_succeeds(tuner_reload, results, family);
    assert_fails(TUNER_ERROR_UNAVAILABLE, "no answer from", tuner_check_server, results);
    assert_contains(tuner_plan_json(prepare(results, family, "n=2000")), EXACT);
    tuner_close(results);

    setenv("TUNER_SERVER", test_format("%s/", server.url), true);
    assert_contains(look_up_anew(NULL, "n=2000"), EXACT);
    process_result python = run_python("-c", "import tuner; print(tuner.best('negate', {'n': 2000})['match'])");
    assert_string_equal(assert_exit(python, 0).out, "exact\n");
    assert_contains(python.err, "RuntimeWarning: no answer from");
}

static void a_local_miss_is_tuned_by_the_nightly_run(void **state) {
    (void)state;
    const char *family = tune_negate();
    tuner_results *results = open_results(NULL);
    prepare(results, family, "n=1000");
    prepare(results, family, "n=2000");
    look_up(results, "n=2000");
    tuner_close(results);
    assert_string_equal(stored_misses(NULL), "2000:2 ");

    assert_exit(run_tuner("nightly", write_plan(family)), 0);
    assert_contains(look_up_anew(NULL, "n=2000"), EXACT);
}

static void a_family_that_the_server_lacks_records_its_misses_locally(void **state) {
    (void)state;
    const char *family = tune_negate();
    served server = serve(test_format("--db=%s/empty.db", family));
    setenv("TUNER_SERVER", server.url, true);
    assert_contains(look_up_anew(NULL, "n=1000"), EXACT);
    look_up_anew(NULL, "n=2000");
    assert_string_equal(stored_misses(NULL), "2000:1 ");
    served_stop(server);
}

static void misses_go_where_they_are_sent_and_are_bounded(void **state) {
    (void)state;
    const char *family = tune_negate();
    setenv("TUNER_MISSES", "off", true);
    look_up_anew(NULL, "n=2000");
    setenv("TUNER_MISSES", "/proc/nowhere/misses.db", true);
    look_up_anew(NULL, "n=2000");

    const char *elsewhere = test_format("%s/new/misses.db", family);
    setenv("TUNER_MISSES", elsewhere, true);
    look_up_anew(NULL, "n=3000");
    assert_string_equal(stored_misses(elsewhere), "3000:1 ");
    assert_string_equal(stored_misses(NULL), "");

    /* Another writer holds the database throughout the lookups. */
    unsetenv("TUNER_MISSES");
    error err;
    store *writer = store_open(NULL, STORE_WRITE, &err);
    assert_ok(writer && store_begin(writer, STORE_WRITE, &err), err);
    tuner_results *results = open_results(NULL);
    for (int n = 10000; n < 14000; n++) {
        look_up(results, test_format("n=%d", n));
    }
    assert_ok(store_end(writer, true, &err), err);
    store_close(writer);
    tuner_close(results);

    size_t kept = strlen(stored_misses(NULL)) / strlen("10000:1 ");
    assert_in_range(kept, 1, 2000);
}

static void each_process_delivers_its_own_misses_by_its_exit(void **state) {
    (void)state;
    tune_negate();
    assert_exit(run_python("tests/api/client/forking.py"), 0);
    const char *misses = stored_misses(NULL);
    for (int i = 0; i < 11; i++) {
        assert_contains(misses, test_format("%d:1 ", i < 3 ? 5000 + i : 6000 + i - 3));
    }
}

static const char *only_copy(void) {
    glob_t found;
    assert_int_equal(glob(test_format("%s/servers/*", getenv("TUNER_CACHE")), 0, NULL, &found), 0);
    assert_int_equal(found.gl_pathc, 1);
    const char *path = test_format("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static void a_refusal_fails_only_where_there_is_no_copy(void **state) {
    (void)state;
    const char *family = tune_negate();
    setenv("TUNER_CACHE", family, true);
    served server = serve("--private", token_option(family));
    tuner_results *results = NULL;
    assert_fails(TUNER_ERROR_INVALID, "set TUNER_TOKEN", tuner_open, server.url, &results);
    assert_fails(TUNER_ERROR_INVALID, "not a server's URL", tuner_open, "ftp://127.0.0.1", &results);
    setenv("TUNER_TOKEN", "a\r\nb", true);
    assert_fails(TUNER_ERROR_INVALID, "one word", tuner_open, server.url, &results);

    setenv("TUNER_TOKEN", TOKEN, true);
    assert_contains(look_up_anew(server.url, "n=1000"), EXACT);
    const char *whole = test_read(only_copy());
    struct stat folder;
    assert_true(stat(test_format("%s/servers", family), &folder) == 0 && (folder.st_mode & 0077) == 0);

    assert_int_equal(truncate(only_copy(), (off_t)strlen(whole) / 2), 0);
    assert_contains(look_up_anew(server.url, "n=1000"), EXACT);
    assert_string_equal(test_read(only_copy()), whole);

    setenv("TUNER_TOKEN", "outdated", true);
    results = open_results(server.url);
    assert_fails(TUNER_ERROR_INVALID, "token", tuner_check_server, results);
    assert_contains(look_up(results, "n=1000"), EXACT);
    tuner_close(results);

    setenv("TUNER_REFRESH", "soon", true);
    assert_fails(TUNER_ERROR_INVALID, "TUNER_REFRESH takes a time", tuner_open, server.url, &results);
    served_stop(server);
}

/* It takes connections, and never answers. */
static void a_silent_server_leaves_the_local_and_the_built_in_winners(void **state) {
    (void)state;
    tune_negate();
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    assert_true(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 && listen(listener, 8) == 0);
    assert_int_equal(getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}), 0);
    setenv("TUNER_SERVER", test_format("http://127.0.0.1:%d", ntohs(address.sin_port)), true);
    setenv("TUNER_TIMEOUT", "100ms", true);

    alarm(25); /* Sooner than a request gives up by itself. */
    tuner_results *results = open_results(NULL);
    assert_fails(TUNER_ERROR_UNAVAILABLE, "within 0.1 s", tuner_check_server, results);
    assert_contains(look_up(results, "n=1000"), EXACT);
    assert_lacks(look_up(results, "n=2000"), EXACT);
    char *json = NULL;
    assert_succeeds(tuner_lookup, results, "scan", "n=2^20", "gpu=H100", &json);
    assert_lacks(json, "\"match\":\"default\"");
    tuner_free(json);
    tuner_close(results);

    assert_exit(run_python("-c", "import tuner; tuner.best('negate', {'n': 2000})"), 0);
    alarm(0);
    close(listener);
}

static void a_password_in_the_url_is_never_shown(void **state) {
    (void)state;
    const char *family = tune_negate();
    served server = serve("--private", token_option(family));
    const char *host = server.url + strlen("http://");
    const char *urls[] = {test_format("http://user:hunter2@%s", host), test_format("http://user:hunter2#@%s", host),
                          test_format("ftp://user:hunter2@%s", host)};
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        tuner_results *results = NULL;
        tuner_error failure;
        assert_int_equal(tuner_open(urls[i], &results, &failure), TUNER_ERROR_INVALID);
        const char *messages[] = {failure.message, run_tuner("best", "sum", "--shape=n=8", "--server", urls[i]).err,
                                  run_tuner("tune", family, "--server", urls[i]).err};
        for (size_t j = 0; j < COUNT_OF(messages); j++) {
            assert_contains(messages[j], test_format("://%s", host));
            assert_lacks(messages[j], "hunter2");
        }
    }
    assert_contains(assert_exit(run_tuner("nightly", "--slurm", "--server", urls[0]), 2).err, "password");

    served_stop(server);
    process_result kept = run_tuner("tune", family, "--server", urls[0]);
    assert_contains(kept.err, host);
    assert_lacks(kept.err, "hunter2");
}

static void a_certificate_must_be_trusted(void **state) {
    (void)state;
    const char *family = tune_negate();
    const char *key = test_format("%s/key.pem", family);
    const char *certificate = test_format("%s/certificate.pem", family);
    assert_exit(run_program("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1",
                            "-nodes", "-subj", "/CN=tuner", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key,
                            "-out", certificate),
                0);
    served server = serve("--tls-cert", certificate, "--tls-key", key);

    const char *variables[] = {"UNKNOWN", "TUNER_CA_FILE", "SSL_CERT_FILE"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        setenv(variables[i], certificate, true);
        tuner_results *results = open_results(server.url);
        assert_fails(i == 0 ? TUNER_ERROR_UNAVAILABLE : TUNER_OK, i == 0 ? "certificate" : "", tuner_check_server,
                     results);
        tuner_close(results);
        unsetenv(variables[i]);
    }
    served_stop(server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_miss_is_tuned_and_then_answered_even_with_the_server_down),
        cmocka_unit_test(a_local_miss_is_tuned_by_the_nightly_run),
        cmocka_unit_test(a_family_that_the_server_lacks_records_its_misses_locally),
        cmocka_unit_test(misses_go_where_they_are_sent_and_are_bounded),
        cmocka_unit_test(each_process_delivers_its_own_misses_by_its_exit),
        cmocka_unit_test(a_silent_server_leaves_the_local_and_the_built_in_winners),
        cmocka_unit_test(a_password_in_the_url_is_never_shown),
        cmocka_unit_test(a_certificate_must_be_trusted),
        cmocka_unit_test(a_refusal_fails_only_where_there_is_no_copy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
