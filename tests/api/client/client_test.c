/* Which failures the client takes for passing ones, and how it tries again, against a stand-in with fixed replies. */
#include "api/client/client.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "api/client/retry.h"
#include "api/server/http/listener.h"
#include "base/clock.h"
#include "base/files.h"
#include "tests/support/process.h"
#include "tuner/workers/worker.h"

#define RESET ""
#define BUSY "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 0\r\n\r\n"
#define OK(body) ("HTTP/1.1 200 OK\r\n\r\n" body)

typedef struct {
    double at_s;
    size_t body_size;
} seen_request;

static seen_request read_request(int connection) {
    FILE *in = fdopen(dup(connection), "r");
    size_t size = 0;
    for (char line[4096]; fgets(line, sizeof line, in) && !string_equal(line, "\r\n");) {
        size = string_starts_with(line, "Content-Length:") ? strtoul(strchr(line, ' '), NULL, 10) : size;
    }
    seen_request seen = {clock_now_s(), 0};
    while (seen.body_size < size && fgetc(in) != EOF) {
        seen.body_size++;
    }
    fclose(in);
    return seen;
}

/* It says where it listens, and then tells of each request. `context` lists its replies, and ends with NULL. */
static void stand_in(int channel, void *context) {
    address place;
    error err;
    int listener = address_parse("127.0.0.1:0", &place, &err) ? listener_open(&place, &err) : -1;
    address_text name = address_format((struct sockaddr *)&place.storage);
    channel_send(channel, &name, sizeof name);

    fcntl(listener, F_SETFL, 0);
    for (const char *const *reply = context; *reply; reply++) {
        int connection = accept(listener, NULL, NULL);
        seen_request seen = read_request(connection);
        channel_send(channel, &seen, sizeof seen);
        file_write_all(connection, *reply, strlen(*reply));
        setsockopt(connection, SOL_SOCKET, SO_LINGER, &(struct linger){!**reply, 0}, sizeof(struct linger));
        close(connection);
    }
}

#define start_stand_in(server, ...) start_with_replies(server, (const char *[]){__VA_ARGS__, NULL})
static const char *start_with_replies(worker *server, const char **replies) {
    address_text name;
    error err;
    *server = (worker){0};
    assert_ok(worker_start(server, stand_in, replies, &err), err);
    assert_int_equal(channel_receive(server->channel, &name, sizeof name), sizeof name);
    return test_format("http://%s", name.text);
}

static seen_request next_request(const worker *server) {
    seen_request seen;
    assert_int_equal(channel_receive(server->channel, &seen, sizeof seen), sizeof seen);
    return seen;
}

static error export_from(const char *url, const char *path) {
    FILE *out = fopen(path, "we");
    assert_non_null(out);
    error err;
    assert_false(client_export(&(remote){.url = url, .never_retries = true}, &(export_request){0}, out, &err));
    fclose(out);
    return err;
}

static error failure_of(const char *reply, const char *path) {
    worker server;
    error err = export_from(start_stand_in(&server, reply), path);
    worker_stop(&server);
    return err;
}

static void only_a_whole_reply_with_status_200_is_an_export(void **state) {
    (void)state;
    static const struct {
        const char *reply;
        error_code code;
        const char *part;
    } cases[] = {
        {"HTTP/1.1 204 No Content\r\n\r\n", ERROR_INVALID, "status 204; is it a tuner server?"},
        {"HTTP/1.1 301 Moved\r\nLocation: /moved\r\n\r\n", ERROR_INVALID, "/moved; give the server's own URL"},
        {"HTTP/1.1 408 Request Timeout\r\n\r\n", ERROR_UNAVAILABLE, "status 408"},
        {"HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\ncut", ERROR_UNAVAILABLE, "no answer from"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        error err = failure_of(cases[i].reply, "/dev/null");
        assert_contains(err.message, cases[i].part);
        assert_int_equal(err.code, cases[i].code);
    }
}

static void a_full_disk_is_not_blamed_on_the_server(void **state) {
    (void)state;
    error err = failure_of(test_format("HTTP/1.1 200 OK\r\n\r\n%100000s", ""), "/dev/full");
    assert_string_equal(err.message, "cannot write the export: No space left on device");
    assert_int_equal(err.code, ERROR_SYSTEM);
}

static void a_malformed_url_is_wrong_usage(void **state) {
    (void)state;
    const char *urls[] = {"http://127.0.0.1:port", "http://127.0.0.1:99999", "http://127.0.0.1:0/#/scan"};
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        assert_int_equal(export_from(urls[i], "/dev/null").code, ERROR_USAGE);
    }
}

static void best_gets_past_a_busy_server_and_a_reset_and_honours_retry_after(void **state) {
    (void)state;
    test_folder();
    worker server;
    const char *url = start_stand_in(&server, "HTTP/1.1 429 Too Many Requests\r\nRetry-After: 2\r\n\r\n", BUSY, RESET,
                                     "HTTP/1.1 502 Bad Gateway\r\n\r\n", OK("{\"config\": {\"BLOCK\": 64}}"));
    assert_contains(assert_exit(run_tuner("best", "sum", "--shape=n=8", "--gpu=x", "--json", "--server", url), 0).out,
                    "BLOCK");
    double first_s = next_request(&server).at_s;
    assert_true(next_request(&server).at_s - first_s >= 2);
    worker_stop(&server);
}

static void an_upload_is_sent_whole_each_time_and_an_export_is_written_once(void **state) {
    (void)state;
    const char *export = test_json("{`type`:`tuner`,`format`:1}\n{`type`:`end`,`records`:0}\n");
    const char *file = test_write(test_folder(), "empty.jsonl", export);
    worker server;
    const char *url = start_stand_in(&server, BUSY, RESET, OK("{\"winners_adopted\": 7}"),
                                     "HTTP/1.1 200 OK\r\nContent-Length: 100\r\n\r\nthe beginning of it", OK("all"));
    assert_contains(assert_exit(run_tuner("import", file, "--server", url), 0).out, "new winners: 7");
    for (int i = 0; i < 3; i++) {
        assert_true(next_request(&server).body_size >= strlen(export));
    }
    assert_string_equal(assert_exit(run_tuner("export", "--server", url), 0).out, "all");
    worker_stop(&server);
}

static void a_rollback_is_repeated_only_where_it_cannot_have_happened(void **state) {
    (void)state;
    test_folder();
    worker server;
    const char *url = start_stand_in(&server, BUSY, RESET, OK("{\"pinned\": true}"));
    assert_contains(assert_exit(run_tuner("rollback", "sum", "--shape=n=8", "--server", url), 1).err,
                    "`tuner history` shows whether the change was made");
    worker_stop(&server);
}

static void a_refusal_and_a_long_wait_are_not_tried_again(void **state) {
    (void)state;
    test_folder();
    const char *cases[][2] = {{"HTTP/1.1 400 Bad Request\r\n\r\n", "status 400"},
                              {"HTTP/1.1 503 Service Unavailable\r\nRetry-After: 3600\r\n\r\n", "again in 3600 s"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        worker server;
        const char *url = start_stand_in(&server, cases[i][0], OK("all"));
        assert_contains(assert_exit(run_tuner("export", "--server", url), 1).err, cases[i][1]);
        worker_stop(&server);
    }
}

static void pauses_double_differ_between_clients_and_end(void **state) {
    (void)state;
    backoff one = {.rng = {1}};
    backoff other = {.rng = {2}};
    double total_s = 0;
    double pause_s = 0;
    double other_s = 0;
    for (int factor = 1; backoff_next(&one, 0, &pause_s); factor *= 2) {
        assert_true(pause_s >= 0.05 * factor && pause_s <= 0.1 * factor);
        assert_true(backoff_next(&other, 0, &other_s) && other_s != pause_s);
        total_s += pause_s;
    }
    assert_true(total_s > 6 && total_s < 13);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_whole_reply_with_status_200_is_an_export),
        cmocka_unit_test(a_full_disk_is_not_blamed_on_the_server),
        cmocka_unit_test(a_malformed_url_is_wrong_usage),
        cmocka_unit_test(best_gets_past_a_busy_server_and_a_reset_and_honours_retry_after),
        cmocka_unit_test(an_upload_is_sent_whole_each_time_and_an_export_is_written_once),
        cmocka_unit_test(a_rollback_is_repeated_only_where_it_cannot_have_happened),
        cmocka_unit_test(a_refusal_and_a_long_wait_are_not_tried_again),
        cmocka_unit_test(pauses_double_differ_between_clients_and_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
