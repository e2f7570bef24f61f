#include "tests/api/server/browser.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/json_text.h"

static const char *string_at(const json_t *object, const char *outer, const char *inner) {
    const json_t *node = json_object_get(object, outer);
    const char *string = json_string_value(inner ? json_object_get(node, inner) : node);
    return string ? string : "";
}

static void note_event(browser *browser, const json_t *event) {
    const char *method = string_at(event, "method", NULL);
    const json_t *details = json_object_get(event, "params");
    if (string_equal(method, "Network.requestWillBeSent")) {
        text_printf(&browser->requests, "%s\n", string_at(details, "request", "url"));
    }
    if (string_equal(method, "Runtime.exceptionThrown") ||
        string_equal(string_at(details, "entry", "source"), "security")) {
        text_append_json(&browser->errors, details);
    }
}

/* Messages end with a NUL. Takes the parameters, and gives the whole reply. */
static json_t *call(browser *browser, const char *method, json_t *parameters) {
    text request = {0};
    text_take_json(&request, json_pack("{s:i, s:s, s:o*, s:s*}", "id", ++browser->last_id, "method", method, "params",
                                       parameters, "sessionId", browser->session));
    assert_true(file_write_all(fileno(browser->channel), request.data, request.length + 1));
    text_free(&request);

    for (;;) {
        char *message = NULL;
        size_t capacity = 0;
        if (getdelim(&message, &capacity, '\0', browser->channel) <= 0) {
            fail_msg("Chromium has gone:\n%s", test_read(browser->process.err_path));
        }
        json_t *reply = json_loads(message, 0, NULL);
        free(message);
        if (json_integer_value(json_object_get(reply, "id")) == browser->last_id) {
            return reply;
        }
        note_event(browser, reply);
        json_decref(reply);
    }
}

static const char *call_for(browser *browser, const char *method, json_t *parameters, const char *member) {
    json_t *reply = call(browser, method, parameters);
    const char *found = test_format("%s", string_at(reply, "result", member));
    json_decref(reply);
    return found;
}

bool browser_is_installed(void) {
    return run_program("chromium", "--version").status == 0;
}

void browser_start(browser *browser, const char *folder) {
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    const char *script = test_format("HOME=$1 TMPDIR=/tmp exec chromium --headless --no-sandbox --disable-gpu "
                                     "--disable-dev-shm-usage --disable-background-networking --no-proxy-server "
                                     "--host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' "
                                     "--user-data-dir=$1/profile --remote-debugging-pipe 3<&%d 4>&3",
                                     ends[1]);
    *browser = (__typeof__(*browser)){
        .process = process_start((const char *[]){"bash", "-c", script, "bash", folder, NULL}),
        .channel = fdopen(ends[0], "r"),
    };
    close(ends[1]);

    const char *tab = call_for(browser, "Target.createTarget", json_pack("{s:s}", "url", "about:blank"), "targetId");
    browser->session = call_for(browser, "Target.attachToTarget",
                                json_pack("{s:s, s:b}", "targetId", tab, "flatten", true), "sessionId");
    const char *domains[] = {"Network.enable", "Runtime.enable", "Log.enable"};
    for (size_t i = 0; i < COUNT_OF(domains); i++) {
        json_decref(call(browser, domains[i], NULL));
    }
}

void browser_stop(browser *browser) {
    browser->session = NULL;
    json_decref(call(browser, "Browser.close", NULL));
    process_finish(browser->process);
    fclose(browser->channel);
    text_free(&browser->requests);
    text_free(&browser->errors);
}

void browser_open(browser *browser, const char *url) {
    json_decref(call(browser, "Page.navigate", json_pack("{s:s}", "url", "about:blank")));
    json_decref(call(browser, "Page.navigate", json_pack("{s:s}", "url", url)));
}

const char *browser_evaluate(browser *browser, const char *expression) {
    json_t *reply =
        call(browser, "Runtime.evaluate", json_pack("{s:s}", "expression", test_format("String(%s)", expression)));
    const json_t *result = json_object_get(reply, "result");
    const char *found =
        test_format("%s%s", string_at(result, "result", "value"), string_at(result, "result", "description"));
    json_decref(reply);
    return found;
}

const char *browser_await(browser *browser, const char *part) {
    double deadline_s = clock_now_s() + 60;
    const char *shown = NULL;
    while (!strstr(shown = browser_evaluate(browser, "document.body?.textContent"), part) &&
           clock_now_s() < deadline_s) {
        usleep(50 * 1000);
    }
    assert_contains(shown, part);
    return shown;
}
