/* Tokens and limits. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

static const char *empty_export(void) {
    return test_json("{`type`:`tuner`,`format`:1}\n{`type`:`end`,`records`:0}\n");
}

static void without_a_token_nobody_writes(void **state) {
    (void)state;
    test_folder();
    served server = serve(NULL);
    assert_contains(
        assert_status(http(server, "/v1/results", .body = empty_export(), .headers = {"Authorization: Bearer "}), 403),
        "start it with --token-file");
    assert_status(http(server, "/v1/jobs", .body = "{}"), 403);
    assert_status(http(server, "/v1/jobs/1/cancel", .body = ""), 403);
    assert_status(http(server, "/v1/winners/sum/pin", .body = "{}"), 403);
    served_stop(server);
}

static void writes_need_the_token_which_is_never_logged(void **state) {
    (void)state;
    served server = serve(token_option(test_folder()), "--log-requests");
    const char *wrong[] = {NULL, "Authorization: Bearer correct", AUTHORIZED "!", "Authorization: Basic " TOKEN};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        response refused = http(server, "/v1/results", .body = empty_export(), .headers = {wrong[i]});
        assert_status(refused, 401);
        assert_contains(refused.headers, "WWW-Authenticate: Bearer");
    }
    assert_status(http(server, "/v1/results", .body = empty_export(), .headers = {AUTHORIZED}), 200);
    assert_status(http_get(server, "/v1/gpus"), 200);
    assert_status(http_get(server, "/line%0Abreak?token=" TOKEN), 404);

    const char *log = fixture_backticks(served_stop(server));
    assert_contains(log, "`method`:`POST`,`path`:`/v1/results`,`status`:200,");
    assert_contains(log, "`path`:`/line\\nbreak`,`status`:404,");
    assert_lacks(log, TOKEN);
}

static void a_page_from_another_origin_cannot_write_even_with_the_token(void **state) {
    (void)state;
    served server = serve(token_option(test_folder()));
    const char *origins[] = {"Origin: http://elsewhere.example", "Origin: null",
                             test_format("Origin: %s0", server.url)};
    for (size_t i = 0; i < COUNT_OF(origins); i++) {
        response refused = http(server, "/v1/jobs", .body = "{}", .headers = {AUTHORIZED, origins[i]});
        assert_contains(assert_status(refused, 403), "another origin");
    }
    assert_lacks(http(server, "/v1/jobs", .method = "OPTIONS", .headers = {origins[0]}).headers, "Access-Control");

    const char *own = test_format("Origin: %s", server.url);
    assert_status(http(server, "/v1/results", .body = empty_export(), .headers = {AUTHORIZED, own}), 200);
    served_stop(server);
}

static void a_remark_does_not_repeat_a_detail_that_is_withheld(void **state) {
    (void)state;
    served server = serve(token_option(test_folder()));
    fixture_sql(NULL, test_json("INSERT INTO jobs (request, state, created_at, result) VALUES ('{}', 'done', 1, "
                                "'{`remarks`: [{`detail`: `trade_secret`, `message`: `it fails: trade_secret`},"
                                " {`message`: `the budget ended`}]}')"));
    assert_contains(http(server, "/v1/jobs/1", .headers = {AUTHORIZED}).body, "it fails: trade_secret");
    assert_contains(http_get(server, "/v1/jobs/1").body, "the budget ended");
    assert_lacks(http_get(server, "/v1/jobs/1").body, "trade_secret");
    served_stop(server);
}

static void reads_can_be_private(void **state) {
    (void)state;
    test_folder();
    setenv("TUNER_TOKEN", TOKEN, true);
    served server = serve("--private");
    const char *option = test_format("--server=%s", server.url);
    assert_exit(run_tuner("best", "sum", "--shape=n=8", option), 0);
    unsetenv("TUNER_TOKEN");
    assert_contains(assert_exit(run_tuner("best", "sum", "--shape=n=8", option), 1).err, "needs a token");

    const char *closed[] = {"/v1/best/sum?n=8", "/v1/export", "/v1/jobs", "/metrics"};
    for (size_t i = 0; i < COUNT_OF(closed); i++) {
        assert_status(http_get(server, closed[i]), 401);
        assert_status(http(server, closed[i], .headers = {AUTHORIZED}), 200);
    }
    assert_status(http_get(server, "/healthz"), 200);
    assert_status(http_get(server, "/"), 200);
    served_stop(server);
}

static void bad_options_start_nothing(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *listen = "--listen=127.0.0.1:0";
    assert_contains(assert_exit(run_tuner("serve", "--listen=0.0.0.0:0"), 2).err, "--public");
    assert_contains(assert_exit(run_tuner("serve", "--listen=127.0.0.1:70000"), 2).err, "not an address");
    assert_contains(assert_exit(run_tuner("serve", listen, "--private"), 2).err, "needs a token");
    assert_contains(assert_exit(run_tuner("serve", listen, "--tls-cert=c.pem"), 2).err, "go together");

    const char *blank = test_write(folder, "blank", "\n");
    assert_contains(assert_exit(run_tuner("serve", listen, "--token-file", blank), 1).err, "must hold one word");
    assert_contains(assert_exit(run_tuner("serve", listen, "--tls-cert", blank, "--tls-key", blank), 1).err,
                    "cannot be used");

    served first = serve("--db", test_format("%s/first.db", folder));
    assert_contains(assert_exit(run_tuner("serve", "--listen", first.url + strlen("http://")), 1).err,
                    "already in use");
    served_stop(first);
    assert_int_not_equal(access(fixture_database(), F_OK), 0);
}

static const char *repeated(const char *start, const char *piece, int count, const char *end) {
    text whole = {0};
    text_append(&whole, start);
    for (int i = 0; i < count; i++) {
        text_append(&whole, piece);
    }
    const char *kept = test_json(test_format("%s%s", whole.data, end));
    text_free(&whole);
    return kept;
}

static void each_limit_on_a_request_is_stated_when_it_is_passed(void **state) {
    (void)state;
    served server = serve(token_option(test_folder()));
    const char *path = "/v1/best/sum";
    assert_status(http(server, path, .body = repeated("{`shapes`: [", "{`n`: 1},", 999, "{`n`: 1}]}")), 200);
    assert_contains(
        assert_status(http(server, path, .body = repeated("{`shapes`: [", "{`n`: 1},", 1000, "{`n`: 1}]}")), 413),
        "the limit is 1000");
    assert_contains(assert_status(http(server, path, .body = "[[[[[[[[[]]]]]]]]]"), 413), "more than 8 deep");
    assert_contains(assert_status(http(server, path, .body = repeated("", "[", 100000, "")), 413), "more than 8 deep");
    assert_contains(assert_status(http_get(server, repeated("/v1/export?", "family=sum&", 65, "")), 400), "at most 64");
    assert_status(http(server, "/healthz", .headers = {repeated("X-Trace: ", "c", 14000, "")}), 200);
    assert_int_equal(http(server, "/healthz", .headers = {repeated("X-Trace: ", "c", 17000, "")}).status, 431);

    const char *large = repeated("{`shapes`: []", " ", 256 << 10, "}");
    assert_contains(assert_status(http(server, path, .body = large), 413), "262144 bytes");
    assert_status(http(server, path, .body = large, .headers = {"Transfer-Encoding: chunked"}), 413);

    int connection = served_connect(server);
    send_text(connection,
              "POST /v1/results HTTP/1.1\r\nHost: x\r\n" AUTHORIZED "\r\nContent-Length: 1073741825\r\n\r\n");
    assert_contains(receive_text(connection), "HTTP/1.1 413");
    close(connection);
    served_stop(server);
}

static served serve_within(const char *limit, const char *option) {
    return served_await(
        process_start((const char *[]){"prlimit", limit, TUNER_BINARY, "serve", "--listen=127.0.0.1:0", option, NULL}));
}

static void the_limit_on_open_files_is_raised_to_fit_the_connections_or_named(void **state) {
    (void)state;
    test_folder();
    process_result refused =
        run_program("prlimit", "--nofile=64", TUNER_BINARY, "serve", "--listen=127.0.0.1:0", "--max-connections=256");
    assert_contains(assert_exit(refused, 1).err, "256 connections need 640 open files, but 64 are allowed");

    served server = serve_within("--nofile=64:", "--idle-timeout=60");
    int held[100];
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        held[i] = served_connect(server);
    }
    assert_contains(assert_status(http_get(server, "/metrics"), 200), "tuner_connections 101");
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        close(held[i]);
    }
    served_stop(server);
}

static void a_large_upload_that_finds_no_room_is_told_so(void **state) {
    (void)state;
    served server = serve_within("--fsize=1000000", token_option(test_folder()));
    response refused = http(server, "/v1/results", .body = repeated("", " ", 20 << 20, ""), .headers = {AUTHORIZED});
    assert_contains(assert_status(refused, 500), "cannot keep the upload: File too large");
    served_stop(server);
}

static void a_path_does_not_end_at_a_nul(void **state) {
    (void)state;
    test_folder();
    served server = serve(NULL);
    assert_contains(assert_status(http_get(server, "/healthz%00more"), 404), "nothing at /healthz%00more");
    assert_status(http_get(server, "/health%7A"), 200);
    served_stop(server);
}

static void a_request_under_way_is_answered_after_sigterm(void **state) {
    (void)state;
    served server = serve(token_option(test_folder()));
    int connection = served_connect(server);
    send_text(connection, test_format("POST /v1/results HTTP/1.1\r\nHost: x\r\n" AUTHORIZED
                                      "\r\nExpect: 100-continue\r\nContent-Length: %zu\r\n\r\n",
                                      strlen(empty_export())));
    assert_contains(receive_text(connection), "100 Continue");

    kill(server.process.pid, SIGTERM);
    process_await(server.process, "stopping");
    send_text(connection, empty_export());
    assert_contains(receive_text(connection), "HTTP/1.1 200");
    close(connection);
    assert_exit(process_finish(server.process), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_token_nobody_writes),
        cmocka_unit_test(writes_need_the_token_which_is_never_logged),
        cmocka_unit_test(a_page_from_another_origin_cannot_write_even_with_the_token),
        cmocka_unit_test(a_remark_does_not_repeat_a_detail_that_is_withheld),
        cmocka_unit_test(reads_can_be_private),
        cmocka_unit_test(bad_options_start_nothing),
        cmocka_unit_test(each_limit_on_a_request_is_stated_when_it_is_passed),
        cmocka_unit_test(the_limit_on_open_files_is_raised_to_fit_the_connections_or_named),
        cmocka_unit_test(a_large_upload_that_finds_no_room_is_told_so),
        cmocka_unit_test(a_path_does_not_end_at_a_nul),
        cmocka_unit_test(a_request_under_way_is_answered_after_sigterm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
