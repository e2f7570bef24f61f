/* The routes that read. The tests share one server and one database, and run in order. */
#include <stdlib.h>
#include <string.h>

#include "db/store/jobs.h"
#include "db/store/misses.h"
#include "db/store/reports.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"

#define AWKWARD_GPU "\"Big\" \\ <script>\n=1+1"

typedef struct {
    family *tile;
    served server;
} fixture;

static int set_up(void **state) {
    fixture *fixture = *state = calloc(1, sizeof *fixture);
    fixture->tile = fixture_tile(test_folder());
    run run = fixture_begin(NULL, fixture->tile, H100);
    fixture_win(&run, "n=1000", "BLOCK=64", 8);
    fixture_win(&run, "n=1000", "BLOCK=256,VECTOR=4", 4);
    fixture_win(&run, "n=2147483904", "BLOCK=64", 5000);

    error err;
    trial refused[] = {fixture_trial(&run, "n=3", "", OUTCOME_OVER_LIMIT, 0),
                       fixture_trial(&run, "n=3", "BLOCK=64", OUTCOME_OVER_LIMIT, 0)};
    assert_ok(trials_add(&run, &refused[0], &err) && trials_add(&run, &refused[1], &err), err);

    bool added = false;
    json_t *report = json_pack("{s:i}", "improved", 2);
    assert_ok(reports_add(run.store, report, 1000000, &added, &err) &&
                  reports_add(run.store, report, 2000000, &added, &err) && run_set_roofline(&run, 3050, 52, &err),
              err);
    json_decref(report);
    fixture_end(&run);
    fixture_tune(NULL, fixture->tile, fixture_environment(AWKWARD_GPU, 80, 2), "n=8", "", 1);

    fixture->server = serve(NULL);
    return 0;
}

static int tear_down(void **state) {
    fixture *fixture = *state;
    served_stop(fixture->server);
    family_free(fixture->tile);
    free(fixture);
    return 0;
}

static const char *get(void **state, const char *path, long status) {
    return assert_status(http_get(((fixture *)*state)->server, path), status);
}

static void best_answers_as_the_lookup_does(void **state) {
    assert_string_equal(get(state, "/healthz", 200), "{`status`:`ok`}\n");
    const char *expected = test_format("%s\n", fixture_best(NULL, "tile", "H100", "n=2147483904"));
    assert_string_equal(get(state, "/v1/best/tile?gpu=h100&n=2147483904", 200), expected);
    assert_string_equal(get(state, "/v1/best/tile?shape=N+%3D+2^31%2B256&gpu=NVIDIA+H100+80GB+HBM3&", 200), expected);

    assert_contains(get(state, "/v1/best/tile?gpu=NVIDIA+H100+PCIe&cc=9.0&n=1000", 200), "`match`:`similar_gpu`");
    assert_contains(get(state, "/v1/best/tile?gpu=h100&n=1000&l2=warm", 200), "`match`:`default`");
    assert_contains(get(state, "/v1/best/sum?cc=8.0&n=1000", 200), "`match`:`default`");
    assert_contains(get(state, test_format("/v1/best/tile?n=8&gpu=%s", url_escape(AWKWARD_GPU)), 200),
                    "`gpu`:`\\`Big\\` \\\\ <script>\\n=1+1`");
    assert_contains(get(state, "/v1/best/tile?n=8&gpu=%FF%C0%AF", 200), "`gpu`:`\\ufffd\\ufffd\\ufffd`");
}

static void a_refusal_names_the_field_at_fault(void **state) {
    const struct {
        const char *path;
        long status;
        const char *field;
    } cases[] = {
        {"/v1/best/tyle?gpu=h100&n=1", 404, "family"},
        {"/v1/best/tile?gpu=h100&n=3", 404, "shape"},
        {"/v1/best/tile?n=1", 400, "gpu"},
        {"/v1/best/tile?gpu=&n=1", 400, "gpu"},
        {"/v1/best/tile?gpu=h100", 400, "n"},
        {"/v1/best/tile?gpu=h100&n=-1", 400, "n"},
        {"/v1/best/tile?gpu=h100&n=99999999999999999999", 400, "n"},
        {"/v1/best/tile?gpu=h100&n=1%002", 400, "n"},
        {"/v1/best/tile?gpu=h100&n=1&k=2", 400, "k"},
        {"/v1/best/tile?gpu=h100&n=1&gpu=a100", 400, "gpu"},
        {"/v1/best/tile?gpu=h100&n=1&shape=n=1", 400, "shape"},
        {"/v1/best/tile?gpu=h100&n=1&layout=diagonal", 400, "layout"},
        {"/v1/best/tile?cc=nine&n=1", 400, "cc"},
        {"/v1/best/tile?gpu=h100&n=1&alignment=3", 400, "alignment"},
        {"/v1/best/tile?gpu=h100&n=1&interconnect=string", 400, "interconnect"},
        {"/v1/best/tile?gpu=h100&n=1&revision=xyz", 404, "revision"},
        {"/v1/winners/tile?gpu=H200", 404, "gpu"},
        {"/v1/trials/tile?limit=1001", 400, "limit"},
        {"/v1/trials/tile?limit=1&limit=2", 400, "limit"},
        {"/v1/trials/tile?outcome=fine", 400, "outcome"},
        {"/v1/history?since=yesterday", 400, "since"},
        {"/v1/history?shape=n=1", 400, "shape"},
        {"/v1/gpus?verbose=1", 400, "verbose"},
        {"/v1/export?format=xml", 400, "format"},
        {"/v1/export?family=nothing", 404, "family"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(get(state, cases[i].path, cases[i].status), test_format("`field`:`%s`", cases[i].field));
    }

    assert_contains(get(state, "/v1/best/tile/more", 404), "/openapi.json");
    assert_contains(get(state, "/dashboard/../openapi.json", 404), "there is nothing at");
    response wrong_method = http(((fixture *)*state)->server, "/v1/jobs", .method = "DELETE");
    assert_status(wrong_method, 405);
    assert_contains(wrong_method.headers, "Allow: GET, HEAD, POST");
}

static void a_batch_answers_each_shape_by_itself(void **state) {
    served server = ((fixture *)*state)->server;
    const char *body = test_json("{`gpu`: `H100`, `shapes`: [{`n`: 1000}, {`n`: 3}, {`k`: 1}, {`n`: `2^10`}]}");
    response reply = http(server, "/v1/best/tile", .body = body);
    assert_status(reply, 200);

    json_t *parsed = json_loads(reply.raw, 0, NULL);
    const char *first = NULL;
    const char *last = NULL;
    int statuses[2];
    assert_int_equal(json_unpack(parsed, "{s:[{s:s}, {s:i}, {s:i}, {s:s}!]}", "answers", "match", &first, "status",
                                 &statuses[0], "status", &statuses[1], "match", &last),
                     0);
    assert_string_equal(test_format("%s %d %d %s", first, statuses[0], statuses[1], last),
                        "exact 404 400 nearest_shape");
    json_decref(parsed);

    assert_contains(assert_status(http(server, "/v1/best/tile", .body = test_json("{`shapes`: [{`n`: 1}]}")), 400),
                    "name a GPU");
    assert_contains(assert_status(http(server, "/v1/best/tile", .body = test_json("{`shapes`: [], `gpus`: 1}")), 400),
                    "did you mean \\`gpu\\`");
}

static void families_gpus_and_winners_are_listed(void **state) {
    assert_contains(get(state, "/v1/families", 200), "{`name`:`tile`,`description`:`A family to test on`,`winners`:3}");
    assert_contains(get(state, "/v1/families/tile", 200),
                    "{`name`:`layout`,`exact`:true,`choices`:[`row`,`column`],`default`:`row`}");
    assert_contains(get(state, "/v1/gpus", 200), "`gb_per_s`:3050.0,`tflop_per_s`:52.0,`environment`:{`fingerprint`");

    const char *winners = get(state, "/v1/winners/tile?gpu=h100&shape=n=1000", 200);
    assert_contains(winners, "`time_us`:4.0,");
    assert_contains(winners, "`gb_per_s`:2.0,`tflop_per_s`:null,`verified`:true,`stale`:false");
    assert_lacks(winners, "2147483904");
    assert_string_equal(get(state, "/v1/winners/tile?l2=warm", 200), "{`winners`:[]}\n");
}

static void long_lists_come_in_pages(void **state) {
    const char *first = get(state, "/v1/trials/tile?gpu=h100&limit=3", 200);
    assert_contains(first, "`next`:3}");
    assert_lacks(first, "over_limit");
    const char *last = get(state, "/v1/trials/tile?gpu=h100&limit=2&after=3", 200);
    assert_contains(last, "`outcome`:`over_limit`,`time_us`:null");
    assert_contains(last, "`next`:null}");
    assert_lacks(get(state, "/v1/trials/tile?outcome=over_limit", 200), "`outcome`:`ok`");

    const char *newest = get(state, "/v1/history?family=tile&gpu=h100&shape=n=1000&limit=1", 200);
    assert_contains(newest, "`previous_config`:{`BLOCK`:64,`SCALE`:1.0,`VECTOR`:1},`previous_time_us`:8.0");
    assert_contains(newest, "`next`:2}");
    assert_contains(get(state, "/v1/history?after=2", 200), "`previous_config`:null");
    assert_string_equal(get(state, "/v1/history?since=9999-01-01T00:00:00Z", 200), "{`history`:[],`next`:null}\n");

    assert_contains(get(state, "/v1/reports?limit=1", 200),
                    "`at`:`1970-01-01T00:00:02.000000Z`,`body`:{`improved`:2}}],`next`:2}");
    assert_contains(get(state, "/v1/reports/1", 200), "00:00:01");
    assert_contains(get(state, "/v1/reports/3", 404), "no such report");
}

static void exports_are_what_the_command_writes(void **state) {
    served server = ((fixture *)*state)->server;
    response header = http_get(server, "/v1/export");
    assert_string_equal(header.raw, assert_exit(run_tuner("export"), 0).out);
    assert_contains(header.headers, "filename=\"tuned.h\"");
    assert_string_equal(
        http_get(server, "/v1/export?format=jsonl&trials=true&family=tile&family=sum&gpu=h100").raw,
        assert_exit(run_tuner("export", "--format=jsonl", "--trials", "--family=tile", "--gpu=h100"), 0).out);
}

static const char *condition_for(response reply) {
    const char *tag = strstr(reply.headers, "ETag: ");
    assert_non_null(tag);
    return test_format("If-None-Match: W/\"other\", %.34s", tag + strlen("ETag: "));
}

static void an_etag_holds_until_the_content_changes(void **state) {
    fixture *fixture = *state;
    const char *paths[] = {"/v1/best/tile?gpu=h100&n=64", "/v1/export", "/v1/winners/tile"};
    const char *conditions[COUNT_OF(paths)];
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        conditions[i] = condition_for(http(fixture->server, paths[i], .method = "HEAD"));
        assert_string_equal(assert_status(http(fixture->server, paths[i], .headers = {conditions[i]}), 304), "");
    }

    fixture_tune(NULL, fixture->tile, H100, "n=64", "VECTOR=4", 1);
    http_await(fixture->server, paths[0], "`match`:`exact`");
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_status(http(fixture->server, paths[i], .headers = {conditions[i]}), 200);
    }
}

static void a_repeated_answer_keeps_its_body_and_its_etag(void **state) {
    fixture *fixture = *state;
    const char *path = "/v1/best/tile?gpu=h100&n=96";
    fixture_tune(NULL, fixture->tile, H100, "n=96", "BLOCK=64", 9);
    const char *first = http_await(fixture->server, path, "`match`:`exact`");
    const char *condition = condition_for(http(fixture->server, path, .method = "HEAD"));
    for (int i = 0; i < 3; i++) {
        response again = http_get(fixture->server, path);
        assert_string_equal(assert_status(again, 200), first);
        assert_string_equal(condition_for(again), condition);
        assert_status(http(fixture->server, path, .headers = {condition}), 304);
    }
    assert_status(http_get(fixture->server, "/v1/best/tile?gpu=h100%00n%0096"), 400);
}

static void missed_queries_are_counted_until_they_are_tuned(void **state) {
    fixture *fixture = *state;
    for (int i = 0; i < 7; i++) {
        get(state, i % 2 ? "/v1/best/tile?gpu=h100&n=777" : "/v1/best/tile?gpu=hbm3&n=777&m=1", 200);
    }
    http_await(fixture->server, "/v1/misses?family=tile&limit=1",
               "`gpu`:`" H100_NAME "`,`sm_count`:132,`shape`:{`layout`:`row`,`m`:1,`n`:777},`l2`:`cold`,`count`:7");
    fixture_tune(NULL, fixture->tile, H100, "n=777", "", 1);
    assert_lacks(get(state, "/v1/misses", 200), "`n`:777");
}

static void applications_report_their_misses(void **state) {
    fixture *fixture = *state;
    const char *body = "{`misses`: [{`family`: `tile`, `gpu`: `" H100_NAME "`, `sm_count`: 132, `shape`: {`n`: 555},"
                       "  `count`: 40},"
                       " {`family`: `absent`, `gpu`: `" H100_NAME "`, `shape`: {`n`: 555}},"
                       " {`family`: `tile`, `gpu`: `" H100_NAME "`, `shape`: {`k`: 1}}]}";
    assert_contains(assert_status(http(fixture->server, "/v1/misses", .body = test_json(body)), 200),
                    "`recorded`:1,`ignored`:2");
    http_await(fixture->server, "/v1/misses?family=tile", "`n`:555},`l2`:`cold`,`count`:40");

    body = "{`misses`: [{`family`: `tile`, `gpu`: `X`, `shape`: {`n`: 556}}, {`family`: `tile`, `shape`: {}}]}";
    assert_contains(assert_status(http(fixture->server, "/v1/misses", .body = test_json(body)), 400), "`field`:`gpu`");
    fixture_tune(NULL, fixture->tile, H100, "n=555", "", 1);
}

static void the_table_of_misses_is_bounded_and_keeps_the_frequent(void **state) {
    enum {
        COUNT = MISSES_MAX_ROWS + 50
    };
    miss *misses = calloc(COUNT, sizeof *misses);
    for (int i = 0; i < COUNT; i++) {
        misses[i] = (miss){"tile", "Any", 0, test_format("{\"n\":%d}", i), L2_COLD, i == 0 ? 1000 : 2};
    }
    misses[1] = (miss){"tile", "Rare", 0, "{\"n\":1}", L2_COLD, 1};
    error err;
    store *store = store_open(NULL, STORE_WRITE, &err);
    assert_ok(store && misses_add(store, misses, COUNT, &err), err);
    store_close(store);
    free(misses);

    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM misses"), test_format("%d", MISSES_MAX_ROWS));
    assert_contains(get(state, "/v1/misses?limit=1", 200), "`count`:1000");
    assert_contains(get(state, "/v1/misses?gpu=rare", 200), "`count`:1,");
}

static void metrics_count_requests_and_keep_names_as_text(void **state) {
    get(state, "/v1/reports/77", 404);
    const char *metrics = get(state, "/metrics", 200);
    assert_contains(metrics, "tuner_requests_total{method=`GET`,route=`/v1/reports/{id}`,status=`4xx`} 2\n");
    assert_contains(metrics,
                    "tuner_request_duration_seconds_bucket{method=`GET`,route=`/v1/reports/{id}`,le=`+Inf`} 3\n");
    assert_contains(metrics, "tuner_lookups_total{match=`similar_gpu`} 1\n");
    assert_contains(metrics,
                    "{family=`tile`,gpu=`\\`Big\\` \\\\ <script>\\n=1+1`,sm_count=`2`,l2=`cold`,stale=`false`} 1\n");
    assert_contains(metrics, "tuner_jobs{state=`queued`} 0\n");
}

static void a_writer_that_holds_the_lock_blocks_no_read(void **state) {
    fixture *fixture = *state;
    run run = fixture_begin(NULL, fixture->tile, H100);
    error err;
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
    fixture_win(&run, "n=4096", "BLOCK=256", 1);
    assert_contains(get(state, "/v1/best/tile?gpu=h100&n=4096", 200), "nearest_shape");
    assert_lacks(get(state, "/v1/winners/tile", 200), "`n`:4096");

    assert_ok(store_end(run.store, true, &err), err);
    http_await(fixture->server, "/v1/best/tile?gpu=h100&n=4096", "`match`:`exact`");
    fixture_end(&run);
}

/* A new reference to the items of all pages. */
static json_t *follow_pages(served server, const char *path, const char *name, int limit) {
    json_t *items = json_array();
    json_int_t after = 0;
    do {
        json_t *page =
            json_loads(http_get(server, test_format("%s?limit=%d&after=%lld", path, limit, after)).raw, 0, NULL);
        assert_in_range(json_array_size(json_object_get(page, name)), 1, limit);
        json_array_extend(items, json_object_get(page, name));
        after = json_integer_value(json_object_get(page, "next"));
        json_decref(page);
    } while (after != 0);
    return items;
}

static void every_list_is_the_same_in_pages_of_any_size(void **state) {
    fixture *fixture = *state;
    served_stop(fixture->server); /* It stores the misses that it still holds. */
    fixture->server = serve(NULL);

    error err;
    int64_t id = 0;
    run run = fixture_begin(NULL, fixture->tile, H100);
    json_t *elsewhere = json_pack("{s:s, s:s}", "family", "tile", "gpu", "Another GPU");
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
    for (int i = 0; i < 250; i++) {
        fixture_win(&run, test_format("m=2,n=%d", i), "", 1);
        assert_ok(i >= 20 || jobs_add(run.store, elsewhere, &id, &err), err);
    }
    assert_ok(store_end(run.store, true, &err), err);
    json_decref(elsewhere);
    fixture_end(&run);

    const struct {
        const char *path;
        const char *name;
        const char *table; /* That has a row for each item. */
        int limit;
    } lists[] = {
        {"/v1/families", "families", NULL, 2},           {"/v1/gpus", "gpus", NULL, 1},
        {"/v1/winners/tile", "winners", "winners", 101}, {"/v1/trials/tile", "trials", "trials", 101},
        {"/v1/history", "history", "decisions", 101},    {"/v1/misses", "misses", NULL, 999},
        {"/v1/reports", "reports", "reports", 1},        {"/v1/jobs", "jobs", "jobs", 7},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        json_t *small = follow_pages(fixture->server, lists[i].path, lists[i].name, lists[i].limit);
        json_t *large = follow_pages(fixture->server, lists[i].path, lists[i].name, 1000);
        assert_true(json_array_size(small) > (size_t)lists[i].limit);
        assert_true(json_equal(small, large));
        if (lists[i].table) {
            assert_string_equal(test_format("%zu", json_array_size(small)),
                                fixture_sql(NULL, test_format("SELECT count(*) FROM %s", lists[i].table)));
        }
        json_decref(small);
        json_decref(large);
    }
}

static long peak_memory_kb(served server) {
    const char *line =
        assert_exit(run_program("grep", "VmHWM", test_format("/proc/%d/status", server.process.pid)), 0).out;
    return strtol(line + strlen("VmHWM:"), NULL, 10);
}

static void a_whole_list_of_winners_takes_no_memory_of_its_size(void **state) {
    fixture *fixture = *state;
    error err;
    run run = fixture_begin(NULL, fixture->tile, H100);
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
    json_t *profile = json_pack("{s:s}", "lacks", test_format("%10000s", ""));
    for (int i = 0; i < 3000; i++) {
        trial trial = fixture_trial(&run, test_format("m=3,n=%d", i), "", OUTCOME_OK, 1);
        assert_ok(winners_decide(&run, &(decision){.kind = DECISION_WON, .trial = &trial, .profile = profile}, &err),
                  err);
    }
    assert_ok(store_end(run.store, true, &err), err);
    json_decref(profile);
    fixture_end(&run);
    http_await(fixture->server, "/v1/best/tile?gpu=h100&m=3&n=2999", "`match`:`exact`");

    long before_kb = peak_memory_kb(fixture->server);
    const char *whole = get(state, "/v1/winners/tile", 200);
    assert_true(strlen(whole) > 30000000);
    assert_contains(whole, "`m`:3,`n`:2999,");
    assert_lacks(whole, "`next`");
    if (!sanitizer_runtime()[0]) { /* ASan holds on to what is freed. */
        assert_in_range(peak_memory_kb(fixture->server) - before_kb, 0, 10000);
    }
}

static void a_repeated_answer_is_counted_and_never_outlives_its_winner(void **state) {
    fixture *fixture = *state;
    const char *path = "/v1/best/tile?gpu=h100&m=7&n=16";
    fixture_tune(NULL, fixture->tile, H100, "m=7,n=16", "BLOCK=64", 2);
    const char *first = http_await(fixture->server, path, "`match`:`exact`");

    const char *counter = "tuner_lookups_total{match=`exact`} ";
    long before = strtol(strstr(get(state, "/metrics", 200), counter) + strlen(counter), NULL, 10);
    assert_string_equal(get(state, path, 200), first);
    assert_string_equal(get(state, path, 200), first);
    assert_contains(get(state, "/metrics", 200), test_format("%s%ld\n", counter, before + 2));
    assert_contains(get(state, "/v1/best/tile?gpu=h100&m=71&n=6", 200), "`shape`:{`m`:71,`n`:6,");

    fixture_tune(NULL, fixture->tile, H100, "m=7,n=16", "BLOCK=256", 1);
    http_await(fixture->server, path, "`BLOCK`:256");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(best_answers_as_the_lookup_does),
        cmocka_unit_test(a_refusal_names_the_field_at_fault),
        cmocka_unit_test(a_batch_answers_each_shape_by_itself),
        cmocka_unit_test(families_gpus_and_winners_are_listed),
        cmocka_unit_test(long_lists_come_in_pages),
        cmocka_unit_test(exports_are_what_the_command_writes),
        cmocka_unit_test(metrics_count_requests_and_keep_names_as_text),
        cmocka_unit_test(an_etag_holds_until_the_content_changes),
        cmocka_unit_test(a_repeated_answer_keeps_its_body_and_its_etag),
        cmocka_unit_test(missed_queries_are_counted_until_they_are_tuned),
        cmocka_unit_test(applications_report_their_misses),
        cmocka_unit_test(the_table_of_misses_is_bounded_and_keeps_the_frequent),
        cmocka_unit_test(every_list_is_the_same_in_pages_of_any_size),
        cmocka_unit_test(a_writer_that_holds_the_lock_blocks_no_read),
        cmocka_unit_test(a_whole_list_of_winners_takes_no_memory_of_its_size),
        cmocka_unit_test(a_repeated_answer_is_counted_and_never_outlives_its_winner),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
