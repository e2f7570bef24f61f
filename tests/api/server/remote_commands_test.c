/* pin, unpin, rollback, history, report and explain through a server: the same words as on its database. */
#include <stdlib.h>
#include <string.h>

#include "db/store/reports.h"
#include "tests/api/server/served.h"
#include "tests/db/fixture.h"
#include "tests/support/gpu.h"

typedef struct {
    const char *folder;
    const char *database;
    const char *token;
    served server;
} setup;

/* $TUNER_DB names no file, so a command that ignored --server would fail. */
static setup start(void) {
    setup made = {.folder = test_folder()};
    made.database = test_format("%s/server.db", made.folder);
    made.token = token_option(made.folder);

    family *tile = fixture_tile(made.folder);
    run run = fixture_begin(made.database, tile, H100);
    fixture_win(&run, "n=8", "BLOCK=64", 4);
    fixture_win(&run, "n=8", "BLOCK=128", 3);
    fixture_win(&run, "n=8", "BLOCK=256", 2);
    for (int night = 1; night <= 12; night++) {
        error err;
        bool added = false;
        json_t *report = json_pack("{s:i}", "budget_s", night);
        assert_ok(reports_add(run.store, report, night, &added, &err), err);
        json_decref(report);
    }
    fixture_end(&run);
    family_free(tile);

    made.server = serve("--db", made.database, made.token);
    return made;
}

#define remotely(setup, ...) run_tuner(__VA_ARGS__, "--server", (setup).server.url)
#define assert_same_as_locally(setup, ...)                                                                             \
    assert_string_equal(assert_exit(remotely(setup, __VA_ARGS__), 0).out,                                              \
                        assert_exit(run_tuner(__VA_ARGS__, "--db", (setup).database), 0).out)

static const char *served_answer(setup setup) {
    return assert_status(http_get(setup.server, "/v1/best/tile?gpu=h100&n=8"), 200);
}

static void a_change_needs_the_token_and_is_served_at_once(void **state) {
    (void)state;
    setup setup = start();
    const char *commands[] = {"pin", "unpin", "rollback"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        assert_contains(assert_exit(remotely(setup, commands[i], "tile", "--shape=n=8"), 1).err, "needs a token");
    }
    assert_lacks(served_answer(setup), "pinned");

    assert_string_equal(assert_exit(remotely(setup, "rollback", "tile", "--shape=N = 2^3", setup.token), 0).out,
                        "BLOCK=128,VECTOR=1,SCALE=1.0 (3.00 us) is the winner on the " H100_NAME
                        ", pinned until `tuner unpin`\n");
    assert_contains(served_answer(setup), "`BLOCK`:128");

    const char *by_path = test_format("%s/tile", setup.folder);
    assert_exit(remotely(setup, "pin", by_path, "--shape=n=8", "--config=BLOCK=64", "--gpu=h100", setup.token), 0);
    assert_contains(served_answer(setup), "`BLOCK`:64");
    assert_contains(served_answer(setup), "`pinned`:true");

    assert_contains(assert_exit(remotely(setup, "unpin", "tile", "--shape=n=8", "--json", setup.token), 0).out,
                    "\"pinned\": false");
    assert_lacks(served_answer(setup), "pinned");

    const char *objects = test_json("{`shape`: {`n`: 8}, `config`: {`BLOCK`: 256, `SCALE`: 1.0}}");
    assert_contains(
        assert_status(http(setup.server, "/v1/winners/tile/pin", .body = objects, .headers = {AUTHORIZED}), 200),
        "`time_us`:2.0,`pinned`:true");
    assert_false(test_database_exists());
    served_stop(setup.server);
}

static void a_refusal_comes_back_with_its_cause(void **state) {
    (void)state;
    setup setup = start();
    const char *cases[][4] = {
        {"unpin", "tile", "--shape=n=8", "nothing is pinned"},
        {"pin", "tile", "--shape=n=9", "has never had a winner"},
        {"pin", "tile", "--shape=k=9", "no dimension \"k\""},
        {"pin", "tile", "--config=BLOCK=64", "--shape is missing"},
        {"rollback", "tyle", "--shape=n=8", "did you mean \"tile\"?"},
        {"explain", "tile", "--gpu=A100", "none of the GPU models"},
        {"explain", "tile", "--warm", "has no winner"},
        {"history", "tile", "--shape=k=9", "no dimension \"k\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_contains(assert_exit(remotely(setup, cases[i][0], cases[i][1], cases[i][2], setup.token), 1).err,
                        cases[i][3]);
    }
    assert_contains(assert_exit(remotely(setup, "report", "--back=12"), 1).err, "has 12 reports");
    assert_contains(assert_exit(remotely(setup, "history", "tile", "--db=x"), 2).err, "either --db or --server");
    served_stop(setup.server);
}

static void reading_gives_what_the_database_gives(void **state) {
    (void)state;
    setup setup = start();
    assert_same_as_locally(setup, "history", "tile");
    assert_same_as_locally(setup, "history", "tile", "--shape=n=8", "--gpu=h100", "--limit=2", "--json");
    assert_same_as_locally(setup, "explain", "tile", "--shape=n=8");
    assert_same_as_locally(setup, "explain", "tile", "--json");
    assert_same_as_locally(setup, "report", "--markdown");
    assert_contains(assert_exit(remotely(setup, "report", "--back=11"), 0).out, "of 1 s");
    served_stop(setup.server);
}

static void of_several_models_this_machines_is_meant(void **state) {
    (void)state;
    use_test_driver();
    setup setup = start();
    family *tile = fixture_tile(setup.folder);
    fixture_tune(setup.database, tile, fixture_environment("Big H200 NVL", 90, TEST_DRIVER_SM_COUNT), "n=8", "", 1);
    family_free(tile);

    setenv("TEST_DRIVER_GPU", "Big H200 NVL", true);
    assert_contains(assert_exit(remotely(setup, "pin", "tile", "--shape=n=8", setup.token), 0).out,
                    "on the Big H200 NVL");
    setenv("TEST_DRIVER_GPU", "Big H200", true);
    assert_contains(assert_exit(remotely(setup, "explain", "tile"), 1).err, "say which GPU");
    served_stop(setup.server);
}

static void explain_takes_the_stored_shape_of_an_imported_cache(void **state) {
    (void)state;
    const char *cache =
        test_write(test_folder(), "cache.json",
                   test_json("{`device_name`: `NVIDIA A100`, `kernel_name`: `blur`, `problem_size`: [4096, 512],"
                             " `tune_params_keys`: [`B`], `tune_params`: {`B`: [32, 64]}, `objective`: `time`,"
                             " `cache`: {`32`: {`B`: 32, `time`: 2.0}, `64`: {`B`: 64, `time`: 1.0}}}"));
    assert_exit(run_tuner("import", cache), 0);
    const char *explained = assert_exit(run_tuner("explain", "blur"), 0).out;
    assert_contains(explained, "blur at x=4096,y=512,z=1 on NVIDIA A100");
    assert_contains(explained, "winner    B=64");
}

static void another_revision_answers_when_it_is_asked_for_or_chosen(void **state) {
    (void)state;
    setup setup = start();
    const char *elsewhere = test_format("%s/elsewhere.db", setup.folder);
    family *other = fixture_tile_with(test_format("%s/other", setup.folder), "// other code", "");
    const char *id = test_format("%.8s", other->revision_id.hex);
    fixture_tune(elsewhere, other, H100, "n=8", "BLOCK=64", 1);
    family_free(other);

    const char *before = served_answer(setup);
    response upload =
        http(setup.server, "/v1/results", .body = fixture_export(elsewhere, "jsonl", true), .headers = {AUTHORIZED});
    assert_contains(assert_status(upload, 200), "`other_code`:1");
    assert_string_equal(served_answer(setup), before);
    assert_same_as_locally(setup, "revisions", "tile");
    assert_same_as_locally(setup, "export", "--family=tile", "--revision", id);
    assert_contains(assert_exit(remotely(setup, "history", "tile"), 0).out, "other code");

    assert_contains(assert_exit(remotely(setup, "best", "tile", "--shape=n=8", "--gpu=h100", "--revision", id), 0).out,
                    "BLOCK=64");
    const char *batch = test_json(test_format("{`revision`: `%s`, `alignment`: 256, `shapes`: [{`n`: 8}]}", id));
    assert_contains(assert_status(http(setup.server, "/v1/best/tile", .body = batch), 200), "`BLOCK`:64");

    assert_contains(assert_exit(remotely(setup, "revisions", "tile", "--use", id), 1).err, "needs a token");
    assert_exit(remotely(setup, "revisions", "tile", "--use", id, setup.token), 0);
    assert_contains(served_answer(setup), "`BLOCK`:64");
    served_stop(setup.server);
}

static void each_interconnect_is_listed_asked_and_pinned_by_itself(void **state) {
    (void)state;
    setup setup = start();
    family *pair = fixture_family(
        "pair",
        "`shape`: {`alignment`: {}, `world`: {`max`: 2, `default`: 2}}, `ranks`: {}, `parameters`: {`A`: [1, 2]}");
    environment card = H100;
    for (card.interconnect = INTERCONNECT_NVLINK; card.interconnect <= INTERCONNECT_PCIE; card.interconnect++) {
        fixture_tune(setup.database, pair, card, "alignment=3", card.interconnect == INTERCONNECT_PCIE ? "A=2" : "A=1",
                     1);
    }
    family_free(pair);

    assert_contains(http_await(setup.server, "/v1/best/pair?alignment=3&interconnect=pcie", "`pcie`"), "`A`:2");
    assert_contains(assert_exit(remotely(setup, "best", "pair", "--shape=alignment=3", "--gpu=h100", "--alignment=256",
                                         "--interconnect=pcie"),
                                0)
                        .out,
                    "A=2");
    assert_exit(remotely(setup, "pin", "pair", "--shape=alignment=3", "--interconnect=pcie", setup.token), 0);
    assert_lacks(assert_exit(remotely(setup, "history", "pair", "--interconnect=nvlink"), 0).out, "pinned");

    const char *first = assert_status(http_get(setup.server, "/v1/winners/pair?limit=1"), 200);
    assert_contains(first, "`interconnect`:`nvlink`");
    assert_contains(first, "`pinned`:false");
    long next = strtol(strstr(first, "`next`:") + strlen("`next`:"), NULL, 10);
    const char *second = assert_status(http_get(setup.server, test_format("/v1/winners/pair?after=%ld", next)), 200);
    assert_contains(second, "`pinned`:true");
    assert_lacks(second, "nvlink");
    served_stop(setup.server);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_change_needs_the_token_and_is_served_at_once),
        cmocka_unit_test(a_refusal_comes_back_with_its_cause),
        cmocka_unit_test(reading_gives_what_the_database_gives),
        cmocka_unit_test(of_several_models_this_machines_is_meant),
        cmocka_unit_test(explain_takes_the_stored_shape_of_an_imported_cache),
        cmocka_unit_test(another_revision_answers_when_it_is_asked_for_or_chosen),
        cmocka_unit_test(each_interconnect_is_listed_asked_and_pinned_by_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
