#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "db/store/reports.h"
#include "tests/api/server/browser.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"
#include "tests/support/families.h"
#include "tests/support/gpu.h"

#define MARKUP "<img src=x onerror=\"window.hacked=1\"><script>window.hacked=1</script>"

static int start_browser(void **state) {
    setenv("TUNER_SHIPPED", "off", true); /* The pages then show only what a test has stored. */
    if (browser_is_installed()) {
        browser_start(*state = malloc(sizeof(browser)), test_folder());
    }
    return 0;
}

static int stop_browser(void **state) {
    if (*state) {
        browser_stop(*state);
        free(*state);
    }
    return 0;
}

static browser *require_browser(void **state) {
    if (!*state) {
        skip();
    }
    return *state;
}

static const char *show(browser *browser, served server, const char *page, const char *part) {
    browser_open(browser, test_format("%s/#/%s", server.url, page));
    return browser_await(browser, part);
}

static void click(browser *browser, const char *text) {
    assert_string_equal(browser_evaluate(browser, test_format("[...document.querySelectorAll('main a, button')]"
                                                              ".find(node => node.textContent === '%s').click()",
                                                              text)),
                        "undefined");
}

static void type_into(browser *browser, const char *name, const char *text) {
    assert_string_equal(
        browser_evaluate(browser, test_format("document.querySelector('[name=%s]').value = '%s'", name, text)), text);
}

/* Each line of a chart, as its label and its values. */
static const char *charted(browser *browser, int index) {
    return browser_evaluate(browser,
                            test_format("Chart.getChart(document.querySelectorAll('canvas')[%d]).data.datasets"
                                        ".map(line => `${line.label}:${line.data.map(point => point.y)}`).join(' ')",
                                        index));
}

/* Nothing went wrong in any page, and nothing came from anywhere but the server. */
static void finish(browser *browser, served server) {
    browser_open(browser, "about:blank");
    assert_string_equal(text_string(&browser->errors), "");
    assert_true(browser->requests.length > 0);
    for (const char *url = browser->requests.data; *url; url = strchr(url, '\n') + 1) {
        assert_true(string_starts_with(url, server.url) || string_starts_with(url, "data:"));
    }
    text_truncate(&browser->requests, 0);
    served_stop(server);
}

static void store_results(const char *gpu_name, const char *text) {
    family *tile = fixture_tile(test_folder());
    run run = fixture_begin(NULL, tile, fixture_environment(gpu_name, 90, 132));
    fixture_win(&run, "n=1000", "BLOCK=64", 8);
    fixture_sql(NULL, "UPDATE decisions SET at = at - 2 * 86400 * 1000000");
    fixture_win(&run, "n=4000", "BLOCK=64", 8);

    error err;
    bool added = false;
    trial slow = fixture_trial(&run, "n=1000", "BLOCK=128", OUTCOME_OK, 16);
    trial broken = fixture_trial(&run, "n=1000", "VECTOR=4", OUTCOME_COMPILE_ERROR, 0);
    string_copy(broken.detail, sizeof broken.detail, text);
    trial best = fixture_trial(&run, "n=1000", "BLOCK=256", OUTCOME_OK, 4);
    json_t *profile = json_pack("{s:[{s:s, s:f}], s:[f, f]}", "kernels", "name", text, "l2_hit_percent", 25.0,
                                "step_times_us", 1.0, 3.0);
    json_t *report = json_pack("{s:b, s:{s:i}, s:[s], s:[{s:s, s:s, s:{s:i}, s:s, s:f}]}", "alarm", true, "counts",
                               "regressed", 1, "troubles", text, "results", "verdict", "regressed", "family", "tile",
                               "shape", "n", 64, "gpu", gpu_name, "time_us", 7.0);
    assert_ok(trials_add(&run, &slow, &err) && trials_add(&run, &broken, &err) && trials_add(&run, &best, &err) &&
                  winners_decide(&run, &(decision){.kind = DECISION_WON, &best, 1, 16, profile}, &err) &&
                  run_set_roofline(&run, 5, 0, &err) && reports_add(run.store, report, 0, &added, &err),
              err);
    json_decref(profile);
    json_decref(report);
    fixture_end(&run);
    family_free(tile);
}

static void links_lead_from_what_changed_to_every_trial(void **state) {
    browser *browser = require_browser(state);
    const char *token = token_option(test_folder());
    store_results(H100_NAME, "error: no such type");
    served server = serve(token);

    const char *overview = show(browser, server, "", "What changed");
    assert_contains(overview, "0failed0slower1faster1new");
    assert_contains(overview, "8.00 µs4.00 µs-50.0%");
    assert_contains(overview, "alarm1regressed");
    assert_contains(overview, "regressedtilen=64" H100_NAME "–7.00 µs");
    click(browser, "7 days");
    browser_await(browser, "0faster2new");

    click(browser, "tile");
    assert_contains(browser_await(browser, "Of roofline"), "4.00 µs2.0040%4.00×verified");
    assert_string_equal(charted(browser, 0), "layout=row:2,4 roofline:5,5");

    click(browser, "m=1, n=1000, layout=row");
    browser_await(browser, "Best so far");
    browser_open(browser, browser_evaluate(browser, "location.href"));
    assert_lacks(browser_await(browser, "Best so far"), "VECTOR=4error");
    type_into(browser, "token", TOKEN);
    click(browser, "Show the logs");
    const char *details = browser_await(browser, "VECTOR=4error");
    assert_string_equal(charted(browser, 0), "best so far:8,8,4 trial:8,16,4");
    assert_string_equal(charted(browser, 1), "best:8,16,4 trial:8,16,4");
    assert_contains(details, "compile_error BLOCK=128 SCALE=1 VECTOR=4error: no such type");
    assert_contains(details, "l2 hit percent");
    assert_string_equal(charted(browser, 2), "step:1,3");
    assert_contains(details, "4.00 µs-50.0%580.113.0");
    finish(browser, server);
}

static void a_range_has_its_score_and_a_map(void **state) {
    browser *browser = require_browser(state);
    test_folder();
    unsetenv("TUNER_SHIPPED");
    served server = serve(NULL);
    setenv("TUNER_SHIPPED", "off", true);
    const char *page = show(browser, server, "family?family=scan&gpu=NVIDIA%20H200", "Range n=1024..1073741824");
    assert_contains(page, "served over tuned, geometric mean");
    assert_string_equal(browser_evaluate(browser, "(cells => [cells.length, cells[0].title.slice(0, 6),"
                                                  " cells[0].style.background !== cells[63].style.background])"
                                                  "(document.querySelectorAll('.map [title]'))"),
                        "64,n=1024,true");
    finish(browser, server);
}

static void the_query_form_shows_a_curl_line_that_works(void **state) {
    browser *browser = require_browser(state);
    store_results("Nobody's $(GPU)", "");
    served server = serve(NULL);
    show(browser, server, "query", "Which configuration");
    type_into(browser, "shape", "n=2^10");
    click(browser, "Ask");
    browser_await(browser, "nearest_shape");
    const char *line = browser_evaluate(browser, "document.querySelector('pre').textContent");
    assert_contains(assert_exit(run_program("sh", "-c", line), 0).out,
                    "\"gpu\":\"Nobody's $(GPU)\",\"shape\":{\"m\":1,\"n\":1024,");

    type_into(browser, "shape", "k=1");
    click(browser, "Ask");
    browser_await(browser, "tile has no dimension \"k\"");
    finish(browser, server);
}

static void stored_text_is_never_markup(void **state) {
    browser *browser = require_browser(state);
    const char *token = token_option(test_folder());
    store_results(MARKUP, MARKUP);
    served server = serve(token);
    show(browser, server, "", "Show the logs");
    type_into(browser, "token", TOKEN);
    click(browser, "Show the logs");
    const char *pages[] = {"", "family?family=tile", "shape?family=tile&shape=n=1000", "query?ask=1&shape=n=8",
                           test_format("family?family=tile&gpu=x%s", url_escape(MARKUP))};
    for (size_t i = 0; i < COUNT_OF(pages); i++) {
        show(browser, server, pages[i], MARKUP);
        assert_string_equal(
            browser_evaluate(browser, "[document.querySelectorAll('main img, main script').length, window.hacked]"),
            "0,");
    }
    finish(browser, server);
}

static void empty_and_error_states_say_what_to_do(void **state) {
    browser *browser = require_browser(state);
    served server = serve(token_option(test_folder()), "--private", "--log-requests");
    show(browser, server, "", "This server is private");
    type_into(browser, "token", "a guess");
    click(browser, "Continue");
    browser_await(browser, "That is not its token");
    type_into(browser, "token", TOKEN);
    click(browser, "Continue");
    browser_await(browser, "run tuner tune FAMILY on a GPU");

    show(browser, server, "family?family=scan", "Run tuner tune scan on a GPU");
    click(browser, "Download the header");
    process_await(server.process, "\"path\":\"/v1/export\",\"status\":200");
    show(browser, server, "family?family=scam", "did you mean \"scan\"?");
    show(browser, server, "nowhere", "There is no such page");
    show(browser, server, "jobs", "No jobs yet");
    finish(browser, server);
}

static void a_job_is_started_followed_and_cancelled(void **state) {
    browser *browser = require_browser(state);
    use_test_driver();
    const char *folder = write_family(negate_manifest("{`parameters`: {`FAULT`: [`hang`], `US`: [20, 40, 60]}}"));
    assert_int_equal(symlink(".", test_format("%s/negate", folder)), 0);
    setenv("TUNER_PATH", folder, true);
    served server = serve(token_option(folder));

    show(browser, server, "jobs", "Start a job");
    type_into(browser, "family", "negate");
    type_into(browser, "shapes", "n = 2^6; n=128, type=int");
    type_into(browser, "secret", TOKEN);
    click(browser, "Start");
    browser_await(browser, "runningnegaten=64,type=float; n=128,type=int");
    click(browser, "Cancel");
    browser_await(browser, "cancelled");
    finish(browser, server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(links_lead_from_what_changed_to_every_trial),
        cmocka_unit_test(a_range_has_its_score_and_a_map),
        cmocka_unit_test(the_query_form_shows_a_curl_line_that_works),
        cmocka_unit_test(stored_text_is_never_markup),
        cmocka_unit_test(empty_and_error_states_say_what_to_do),
        cmocka_unit_test(a_job_is_started_followed_and_cancelled),
    };
    return cmocka_run_group_tests(tests, start_browser, stop_browser);
}
