/* Many clients, idle ones and slow ones. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

#define LOOKUP "GET /v1/best/sum?n=8&cc=9.0 HTTP/1.1\r\nHost: x\r\n\r\n"
#define LISTING "GET /v1/gpus HTTP/1.1\r\nHost: x\r\n\r\n"

static void close_all(const int *connections, size_t count) {
    for (size_t i = 0; i < count; i++) {
        close(connections[i]);
    }
}

static bool is_readable(int connection, int timeout_ms) {
    return poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, timeout_ms) == 1;
}

/* Nobody hangs up before all have their answers. */
static void assert_all_answered(served server, size_t count) {
    int *clients = calloc(count, sizeof *clients);
    for (size_t i = 0; i < count; i++) {
        clients[i] = served_connect(server);
        send_text(clients[i], i % 10 ? LOOKUP : LISTING);
    }
    for (size_t i = 0; i < count; i++) {
        assert_contains(receive_text(clients[i]), "HTTP/1.1 200");
    }
    assert_status(http_get(server, "/healthz"), 200);
    close_all(clients, count);
    free(clients);
}

static void four_thousand_clients_at_once_are_all_answered(void **state) {
    (void)state;
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_max < 4100) {
        skip();
    }
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    test_folder();
    served server = serve(NULL);
    assert_all_answered(server, 4000);
    served_stop(server);
}

static void clients_beyond_the_limit_wait_their_turn(void **state) {
    (void)state;
    test_folder();
    served server = serve("--max-connections=16", "--idle-timeout=3600");
    assert_all_answered(server, 500);
    served_stop(server);

    /* Without the option, the limit is what the open files allow. */
    server = served_await(process_start((const char *[]){"prlimit", "--nofile=256", TUNER_BINARY, "serve",
                                                         "--listen=127.0.0.1:0", "--idle-timeout=3600", NULL}));
    assert_all_answered(server, 500);
    served_stop(server);
}

static void the_longest_idle_connection_makes_way(void **state) {
    (void)state;
    test_folder();
    served server = serve("--max-connections=4", "--idle-timeout=3600");
    int idle[4];
    for (size_t i = 0; i < COUNT_OF(idle); i++) {
        idle[i] = served_connect(server);
        usleep(20000);
    }
    assert_status(http_get(server, "/healthz"), 200);
    assert_string_equal(receive_text(idle[0]), "");

    send_text(idle[3], LOOKUP);
    assert_contains(receive_text(idle[3]), "HTTP/1.1 200");
    close_all(idle, COUNT_OF(idle));
    served_stop(server);
}

/* It is never silent for as long as the time-out, and would go on for a minute. */
static void assert_cut_off(served server, const char *beginning) {
    int connection = served_connect(server);
    send_text(connection, beginning);
    for (int sent = 0; !is_readable(connection, 100); sent++) {
        assert_in_range(sent, 0, 600);
        send(connection, " ", 1, MSG_NOSIGNAL);
    }
    assert_string_equal(receive_text(connection), "");
    close(connection);
}

static void a_whole_request_has_a_deadline(void **state) {
    (void)state;
    test_folder();
    served server = serve("--idle-timeout=1");
    int silent = served_connect(server);
    assert_cut_off(server, "GET /healthz HTTP/1.1\r\nHost: x\r\nAccept: ");
    assert_cut_off(server, "POST /v1/best/sum HTTP/1.1\r\nHost: x\r\nContent-Length: 1000\r\n\r\n");
    assert_string_equal(receive_text(silent), "");
    close(silent);
    served_stop(server);
}

static void the_deadline_spares_a_steady_upload_and_one_that_waits_for_the_database(void **state) {
    (void)state;
    served server = serve(token_option(test_folder()), "--idle-timeout=2");
    error err;
    store *writer = store_open(NULL, STORE_WRITE, &err);
    assert_ok(writer && store_begin(writer, STORE_WRITE, &err), err);

    enum {
        PIECES = 30,
        PIECE_BYTES = 32768
    };
    const char *export = test_json("{`type`:`tuner`,`format`:1}\n{`type`:`end`,`records`:0}\n");
    const char *blanks = test_format("%*s", PIECE_BYTES, "\n");
    int upload = served_connect(server);
    send_text(upload,
              test_format("POST /v1/results HTTP/1.1\r\nHost: x\r\n" AUTHORIZED "\r\nContent-Length: %zu\r\n\r\n%s",
                          strlen(export) + (size_t)PIECES * PIECE_BYTES, export));
    for (int i = 0; i < PIECES; i++) {
        usleep(100000);
        send_text(upload, blanks);
    }

    assert_false(is_readable(upload, 2500));
    assert_status(http_get(server, "/v1/best/sum?n=8"), 200);
    assert_status(http_get(server, "/v1/gpus"), 200);
    assert_ok(store_end(writer, true, &err), err);
    store_close(writer);
    assert_contains(receive_text(upload), "HTTP/1.1 200");
    close(upload);
    served_stop(server);
}

static void it_stops_cleanly_under_clients_that_have_hung_up_or_still_wait(void **state) {
    (void)state;
    test_folder();
    served server = serve(NULL);
    int clients[200];
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        clients[i] = served_connect(server);
        send_text(clients[i], LISTING);
    }
    close_all(clients, 100);
    served_stop(server);
    close_all(clients + 100, 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_thousand_clients_at_once_are_all_answered),
        cmocka_unit_test(clients_beyond_the_limit_wait_their_turn),
        cmocka_unit_test(the_longest_idle_connection_makes_way),
        cmocka_unit_test(a_whole_request_has_a_deadline),
        cmocka_unit_test(the_deadline_spares_a_steady_upload_and_one_that_waits_for_the_database),
        cmocka_unit_test(it_stops_cleanly_under_clients_that_have_hung_up_or_still_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
