/* Which failures the client takes for passing ones, against a stand-in that gives one fixed reply. */
#include "api/client/client.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "api/server/http/listener.h"
#include "base/files.h"
#include "tests/support/testing.h"
#include "tuner/workers/worker.h"

/* It says where it listens, and then answers once. */
static void stand_in(int channel, void *reply) {
    address place;
    error err;
    int listener = address_parse("127.0.0.1:0", &place, &err) ? listener_open(&place, &err) : -1;
    address_text name = address_format((struct sockaddr *)&place.storage);
    channel_send(channel, &name, sizeof name);

    char request[4096];
    fcntl(listener, F_SETFL, 0);
    int connection = accept(listener, NULL, NULL);
    if (read(connection, request, sizeof request) > 0) {
        file_write_all(connection, reply, strlen(reply));
    }
}

static error export_from(const char *url, const char *path) {
    FILE *out = fopen(path, "we");
    assert_non_null(out);
    error err;
    assert_false(client_export(&(remote){.url = url}, &(export_request){0}, out, &err));
    fclose(out);
    return err;
}

static error failure_of(const char *reply, const char *path) {
    worker server = {0};
    address_text name;
    error err;
    assert_ok(worker_start(&server, stand_in, (void *)reply, &err), err);
    assert_int_equal(channel_receive(server.channel, &name, sizeof name), sizeof name);
    err = export_from(test_format("http://%s", name.text), path);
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_whole_reply_with_status_200_is_an_export),
        cmocka_unit_test(a_full_disk_is_not_blamed_on_the_server),
        cmocka_unit_test(a_malformed_url_is_wrong_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
