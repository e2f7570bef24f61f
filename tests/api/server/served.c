#include "tests/api/server/served.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "tests/db/fixture.h"

#define ANNOUNCEMENT "listening on "

served served_await(process process) {
    const char *url = strstr(process_await(process, ANNOUNCEMENT), ANNOUNCEMENT) + strlen(ANNOUNCEMENT);
    return (served){process, test_format("%.*s", (int)strcspn(url, "\n"), url)};
}

const char *token_option(const char *folder) {
    return test_format("--token-file=%s", test_write(folder, "token", TOKEN "\n"));
}

const char *served_stop(served server) {
    kill(server.process.pid, SIGTERM);
    return assert_exit(process_finish(server.process), 0).err;
}

static size_t collect(char *bytes, size_t one, size_t size, void *text) {
    text_append_bytes(text, bytes, one * size);
    return size;
}

response http_send(served server, const char *path, http_options options) {
    struct curl_slist *sent = NULL;
    for (size_t i = 0; i < COUNT_OF(options.headers) && options.headers[i]; i++) {
        sent = curl_slist_append(sent, options.headers[i]);
    }

    text headers = {0};
    text body = {0};
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, test_format("%s%s", server.url, path));
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, sent);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, options.method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(options.method && string_equal(options.method, "HEAD")));
    if (options.body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, options.body);
    }
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &headers);
    assert_int_equal(curl_easy_perform(curl), CURLE_OK);

    response result = {0, test_format("%s", text_string(&headers)), test_format("%s", text_string(&body)),
                       fixture_backticks(text_string(&body))};
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &result.status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(sent);
    text_free(&headers);
    text_free(&body);
    return result;
}

const char *check_status(response response, long status, const char *file, int line) {
    if (response.status != status) {
        print_error("expected status %ld, but got:\n%s%s\n", status, response.headers, response.raw);
        _fail(file, line);
    }
    if (status >= 400) {
        check_contains(response.headers, "Content-Type: application/problem+json", true, file, line);
    }
    return response.body;
}

const char *http_await(served server, const char *path, const char *part) {
    double deadline_s = clock_now_s() + 60;
    const char *body = NULL;
    while (!strstr(body = http_get(server, path).body, part) && clock_now_s() < deadline_s) {
        usleep(50 * 1000);
    }
    assert_contains(body, part);
    return body;
}

void http_await_status(served server, const char *path, long status) {
    for (double deadline_s = clock_now_s() + 60; http_get(server, path).status != status; usleep(50 * 1000)) {
        assert_true(clock_now_s() < deadline_s);
    }
}

const char *url_escape(const char *string) {
    char *escaped = curl_easy_escape(NULL, string, 0);
    const char *kept = test_format("%s", escaped);
    curl_free(escaped);
    return kept;
}

int served_connect(served server) {
    struct sockaddr_in address = {
        .sin_family = AF_INET,
        .sin_port = htons((uint16_t)strtol(strrchr(server.url, ':') + 1, NULL, 10)),
        .sin_addr = {htonl(INADDR_LOOPBACK)},
    };
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(connection, (struct sockaddr *)&address, sizeof address), 0);
    return connection;
}

void send_text(int connection, const char *bytes) {
    assert_int_equal(send(connection, bytes, strlen(bytes), MSG_NOSIGNAL), strlen(bytes));
}

const char *receive_text(int connection) {
    char bytes[4096] = "";
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60}, sizeof(struct timeval));
    assert_true(recv(connection, bytes, sizeof bytes - 1, 0) >= 0 || errno == ECONNRESET);
    return test_format("%s", bytes);
}
