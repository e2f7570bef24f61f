#include <stdlib.h>
#include <string.h>

#include "base/json_lines.h"
#include "db/import/export_file.h"
#include "db/lookup/answer.h"
#include "db/store/families.h"
#include "db/store/reports.h"
#include "tests/db/fixture.h"

typedef struct {
    const char *folder;
    family *tile;
    int machine_count;
} test_state;

static int set_up(void **state) {
    test_state *test = *state = calloc(1, sizeof *test);
    test->folder = test_folder();
    test->tile = fixture_tile(test->folder);
    return 0;
}

static int tear_down(void **state) {
    family_free(((test_state *)*state)->tile);
    free(*state);
    return 0;
}

static const char *new_machine(test_state *test) {
    return test_format("%s/machine-%d.db", test->folder, ++test->machine_count);
}

/* The export of a machine that has found this one winner at n=8. */
static const char *found_elsewhere(test_state *test, const family *family, environment environment, const char *config,
                                   double time_us) {
    const char *machine = new_machine(test);
    fixture_tune(machine, family, environment, "n=8", config, time_us);
    return fixture_export(machine, "jsonl", true);
}

static const char *replaced(const char *content, const char *old, const char *new) {
    const char *at = strstr(content, test_json(old));
    assert_non_null(at);
    return test_format("%.*s%s%s", (int)(at - content), content, test_json(new), at + strlen(old));
}

static const char *best_at_8(void) {
    return fixture_best(NULL, "tile", "H100", "n=8");
}

static void fill_with_everything(test_state *test, const char *path) {
    run run = fixture_begin(path, test->tile, H100);
    fixture_win(&run, "n=2147483904", "BLOCK=64", 0.1 + 0.2);
    fixture_win(&run, "n=2147483904", "BLOCK=256,SCALE=0.5", 0.25);
    fixture_fail(&run, "n=12", "BLOCK=256,SCALE=0.5");
    fixture_fail(&run, "n=16", "BLOCK=64");
    fixture_win(&run, "n=16", "BLOCK=64", 3);

    error err;
    trial logged = fixture_trial(&run, "n=16", "BLOCK=128", OUTCOME_COMPILE_ERROR, 0);
    string_copy(logged.detail, sizeof logged.detail, "error: \"<script>\" */\n\t\xC2\xB5");
    trial warm = fixture_trial(&run, "n=16", "VECTOR=4", OUTCOME_OK, 2);
    warm.l2 = L2_WARM;
    json_t *profile = json_pack("{s:f}", "l2_hit_rate", 0.1);
    bool added = false;
    assert_ok(trials_add(&run, &logged, &err) && run_set_roofline(&run, 3050.5, 52, &err) &&
                  winners_decide(&run, &(decision){.kind = DECISION_PINNED, &warm, 0, 2.5, profile}, &err) &&
                  reports_add(run.store, profile, 1000000, &added, &err),
              err);
    json_decref(profile);
    fixture_end(&run);

    family *rewritten = fixture_tile_with(test->folder, "// second", "");
    run = fixture_begin(path, rewritten, fixture_environment("\"GPU\" */ <b> =1+1", 80, 108));
    fixture_win(&run, "n=8", "", 9);
    trial broken = fixture_trial(&run, "n=8", "", OUTCOME_WRONG, 0);
    fixture_decide(&run, DECISION_FAILED, &broken);
    fixture_end(&run);
    family_free(rewritten);
}

static void export_then_import_loses_nothing_and_a_repeat_changes_nothing(void **state) {
    const char *source = new_machine(*state);
    fill_with_everything(*state, source);
    const char *everything = fixture_export(source, "jsonl", true);
    assert_contains(everything, "\"time_us\":0.30000000000000004,");
    assert_contains(everything, "\"profile\":{\"l2_hit_rate\":0.1}");

    import_summary first = fixture_import(NULL, everything);
    assert_int_equal(first.trials, 7);
    assert_int_equal(first.reports, 1);
    assert_string_equal(fixture_export(NULL, "jsonl", true), everything);

    const char *last_change = fixture_sql(NULL, "SELECT max(id) FROM changes");
    import_summary repeat = fixture_import(NULL, test_format("%s%s", everything, everything));
    assert_memory_equal(&repeat, &(import_summary){0}, sizeof repeat);
    assert_string_equal(fixture_export(NULL, "jsonl", true), everything);
    assert_string_equal(fixture_sql(NULL, "SELECT max(id) FROM changes"), last_change);
}

static void the_winners_alone_give_the_same_answers(void **state) {
    const char *source = new_machine(*state);
    fill_with_everything(*state, source);
    const char *winners = fixture_export(source, "jsonl", false);
    assert_lacks(winners, "\"type\":\"trial\"");
    assert_lacks(winners, "\"type\":\"decision\"");
    fixture_import(NULL, winners);

    assert_string_equal(fixture_export(NULL, "header", false), fixture_export(source, "header", false));
    const char *shapes[] = {"n=8", "n=12", "n=16", "n=2147483904"};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        assert_string_equal(fixture_best(NULL, "tile", "H100", shapes[i]),
                            fixture_best(source, "tile", "H100", shapes[i]));
    }

    fixture_import(NULL, fixture_export(source, "jsonl", true));
    assert_string_equal(fixture_export(NULL, "jsonl", true), fixture_export(source, "jsonl", true));
}

static void disjoint_shapes_are_all_kept_and_the_faster_wins(void **state) {
    test_state *test = *state;
    fixture_tune(NULL, test->tile, H100, "n=16", "BLOCK=128", 7);
    assert_int_equal(fixture_import(NULL, found_elsewhere(test, test->tile, H100, "BLOCK=64", 5)).winners_adopted, 1);
    assert_int_equal(fixture_import(NULL, found_elsewhere(test, test->tile, H100, "BLOCK=256", 6)).winners_rejected, 1);
    assert_int_equal(fixture_import(NULL, found_elsewhere(test, test->tile, H100, "BLOCK=64", 6)).winners_rejected, 1);
    assert_contains(best_at_8(), "`time_us`:5.0");

    fixture_import(NULL, found_elsewhere(test, test->tile, H100, "BLOCK=256", 4));
    assert_contains(best_at_8(), "`time_us`:4.0");
    assert_contains(fixture_best(NULL, "tile", "H100", "n=16"), "`time_us`:7.0");
    assert_string_equal(fixture_sql(NULL, "SELECT count(*) FROM trials"), "5");
}

static void a_late_upload_displaces_nothing_however_fast(void **state) {
    test_state *test = *state;
    environment upgraded = H100;
    string_copy(upgraded.driver, sizeof upgraded.driver, "590.2");
    family *rewritten = fixture_tile_with(test->folder, "// second", "");
    const char *old_driver = found_elsewhere(test, rewritten, H100, "BLOCK=64", 1);
    const char *old_source = found_elsewhere(test, test->tile, upgraded, "BLOCK=64", 1);

    fixture_tune(NULL, rewritten, upgraded, "n=8", "BLOCK=256", 5);
    fixture_import(NULL, old_driver);
    fixture_import(NULL, old_source);
    assert_contains(best_at_8(), "{`BLOCK`:256,`VECTOR`:1,`SCALE`:1.0},`match`:`exact`,`verified`:true,`stale`:false");
    family_free(rewritten);
}

static void a_machine_that_was_left_behind_does_not_pass_for_news(void **state) {
    test_state *test = *state;
    const char *behind = new_machine(test);
    fixture_tune(behind, test->tile, H100, "n=16", "", 1);

    environment upgraded = H100;
    string_copy(upgraded.nvrtc, sizeof upgraded.nvrtc, "13.1");
    family *rewritten = fixture_tile_with(test->folder, "// second", "");
    fixture_tune(NULL, rewritten, upgraded, "n=8", "BLOCK=256", 5);

    run run = fixture_begin(behind, test->tile, H100);
    fixture_win(&run, "n=8", "BLOCK=64", 1);
    fixture_fail(&run, "n=8", "BLOCK=256");
    fixture_end(&run);
    fixture_import(NULL, fixture_export(behind, "jsonl", true));
    assert_contains(best_at_8(), "{`BLOCK`:256,`VECTOR`:1,`SCALE`:1.0},`match`:`exact`,`verified`:true,`stale`:false");
    family_free(rewritten);
}

static void a_result_from_a_newer_environment_wins_though_slower(void **state) {
    test_state *test = *state;
    fixture_tune(NULL, test->tile, H100, "n=8", "BLOCK=64", 1);
    environment upgraded = H100;
    string_copy(upgraded.driver, sizeof upgraded.driver, "590.2");
    fixture_import(NULL, found_elsewhere(test, test->tile, upgraded, "BLOCK=256", 5));
    assert_contains(best_at_8(), "`time_us`:5.0");
}

static void neither_a_pin_nor_a_verified_result_yields(void **state) {
    test_state *test = *state;
    fixture_tune(NULL, test->tile, H100, "n=8", "BLOCK=64", 5);
    fixture_import(
        NULL, replaced(found_elsewhere(test, test->tile, H100, "BLOCK=256", 1), "`verified`:true", "`verified`:false"));
    assert_contains(best_at_8(), "`time_us`:5.0");

    run run = fixture_begin(NULL, test->tile, H100);
    trial chosen = fixture_trial(&run, "n=8", "BLOCK=64", OUTCOME_OK, 5);
    fixture_decide(&run, DECISION_PINNED, &chosen);
    fixture_end(&run);
    fixture_import(NULL, found_elsewhere(test, test->tile, H100, "BLOCK=256", 1));
    assert_contains(best_at_8(), "`pinned`:true");
}

static void news_of_the_incumbent_itself_is_taken(void **state) {
    test_state *test = *state;
    const char *node = new_machine(test);
    fixture_tune(NULL, test->tile, H100, "n=8", "BLOCK=64", 5);
    fixture_import(node, fixture_export(NULL, "jsonl", false));

    run run = fixture_begin(node, test->tile, H100);
    trial slower = fixture_trial(&run, "n=8", "BLOCK=64", OUTCOME_OK, 6);
    fixture_decide(&run, DECISION_RETIMED, &slower);
    fixture_import(NULL, fixture_export(node, "jsonl", false));
    assert_contains(best_at_8(), "`time_us`:6.0");

    trial broken = fixture_trial(&run, "n=8", "BLOCK=64", OUTCOME_WRONG, 0);
    fixture_decide(&run, DECISION_FAILED, &broken);
    fixture_import(NULL, fixture_export(node, "jsonl", false));
    assert_contains(best_at_8(), "`match`:`default`");

    fixture_win(&run, "n=8", "BLOCK=256", 9);
    fixture_import(NULL, fixture_export(node, "jsonl", false));
    assert_contains(best_at_8(), "`time_us`:9.0");
    fixture_end(&run);
}

static void assert_rejected(const char *content, size_t size, const char *cause) {
    FILE *in = fmemopen((void *)content, size, "r");
    error err;
    store *store = store_open(NULL, STORE_WRITE, &err);
    assert_ok(store, err);
    assert_false(import_read(store, in, "results.jsonl", &(import_summary){0}, &err));
    store_close(store);
    fclose(in);
    assert_contains(err.message, "results.jsonl:");
    assert_contains(fixture_backticks(err.message), cause);
}

static void a_fault_anywhere_is_named_and_nothing_is_imported(void **state) {
    test_state *test = *state;
    const char *good = found_elsewhere(test, test->tile, H100, "BLOCK=64", 5);
    const char *faults[][3] = {
        {"`format`:3", "`format`:4", ":1: a newer tuner wrote this"},
        {"`type`:`tuner`", "`type`:`other`", ":1: this is not what"},
        {"`name`:`NVIDIA", "`name`:`\\nNVIDIA", ":2: `name` must be at most 127 bytes, with no line break"},
        {"A family to", "A family we", ":3: `id` must be the digest of `content`"},
        {"`gpu`:`NVIDIA", "`gpu`:`AMD", ":4: `gpu` must be the name of an earlier record"},
        {"`time_us`:5.0", "`time_us`:-5.0", ":5: `time_us` must be a number from 0"},
        {"`time_us`:5.0", "`time_us`:0", ":5: `time_us` must be above 0"},
        {"`BLOCK`:64", "`BLOCK`:65", ":5: BLOCK cannot be 65"},
        {"`n`:8", "`n`:-8", ":5: n must be at least 0"},
        {"`kind`:`won`", "`kind`:`lost`", ":6: `kind` must be one of won, retimed"},
        {"`type`:`winner`", "`type`:`champion`", ":6: a record of type `champion`"},
        {"`records`:5", "`records`:6", ":7: the export was written with 6 records, but has 5"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const char *bad = replaced(good, faults[i][0], faults[i][1]);
        assert_rejected(bad, strlen(bad), faults[i][2]);
    }
    for (size_t size = 1; size + 1 < strlen(good); size += good[size + 1] == '\n' || good[size] == '\n' ? 1 : 7) {
        assert_rejected(good, size, "");
    }
    assert_rejected(good, (size_t)(strstr(good, "{\"type\":\"end\"") - good), "cut short");
    assert_rejected("\x1F\x8B\x08", 3, "compressed with gzip");

    char *endless = calloc(JSON_LINES_MAX_BYTES + 1024, 1);
    assert_rejected(endless, JSON_LINES_MAX_BYTES + 1024, "longer than the limit");
    free(endless);
    assert_string_equal(fixture_sql(NULL, "SELECT (SELECT count(*) FROM gpus) + (SELECT count(*) FROM families)"), "0");
}

static void a_file_that_passed_through_an_editor_reads_the_same(void **state) {
    test_state *test = *state;
    const char *clean = found_elsewhere(test, test->tile, H100, "BLOCK=64", 5);
    static const char *const line_ends[] = {" \r\n\r\n", "\r", " // checked\n# again\n"};
    text saved = {0};
    text_append(&saved, "\xEF\xBB\xBF");
    for (size_t at = 0, line = 0; clean[at + 1]; at++) {
        text_append(&saved, clean[at] == '\n' ? line_ends[line++ % COUNT_OF(line_ends)] : (char[]){clean[at], '\0'});
    }
    fixture_import(NULL, saved.data);
    assert_string_equal(fixture_export(NULL, "jsonl", true), clean);
    text_free(&saved);
}

static const char *ask_store(store *store, int64_t n) {
    error err;
    text json = {0};
    assert_ok(answer_ask(store, families_load(store, "tile", &err), &(query){.shape = {{1, n}}}, &json, &err), err);
    return fixture_backticks(test_keep(&json));
}

static void a_large_export_is_loaded_shape_by_shape(void **state) {
    const test_state *test = *state;
    run run = fixture_begin(NULL, test->tile, H100);
    error err;
    assert_ok(store_begin(run.store, STORE_WRITE, &err), err);
    for (int n = 1; n <= 500; n++) {
        fixture_win(&run, test_format("n=%d", 2 * n), n % 2 ? "BLOCK=64" : "BLOCK=256", n);
    }
    assert_ok(store_end(run.store, true, &err), err);
    fixture_end(&run);

    const char *whole = fixture_export(NULL, "jsonl", true);
    FILE *in = fopen(test_write(test->folder, "large.jsonl", whole), "re");
    export_file *file = export_file_open(in, "large.jsonl", &err);
    assert_ok(file && export_file_load(file, test->tile, &(shape){{1, 10}}, &err), err);
    assert_string_equal(ask_store(export_file_store(file), 10), fixture_best(NULL, "tile", NULL, "n=10"));
    assert_contains(ask_store(export_file_store(file), 100), "nearest_shape");
    assert_ok(export_file_load(file, test->tile, NULL, &err), err);
    assert_string_equal(ask_store(export_file_store(file), 101), fixture_best(NULL, "tile", NULL, "n=101"));
    export_file_close(file);
    fclose(in);

    in = fopen(test_write(test->folder, "cut.jsonl",
                          test_format("%.*s", (int)(strstr(whole, "{\"type\":\"end") - whole), whole)),
               "re");
    assert_null(export_file_open(in, "cut.jsonl", &err));
    assert_contains(err.message, "cut short");
    fclose(in);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(export_then_import_loses_nothing_and_a_repeat_changes_nothing),
        TEST(the_winners_alone_give_the_same_answers),
        TEST(disjoint_shapes_are_all_kept_and_the_faster_wins),
        TEST(a_late_upload_displaces_nothing_however_fast),
        TEST(a_machine_that_was_left_behind_does_not_pass_for_news),
        TEST(a_result_from_a_newer_environment_wins_though_slower),
        TEST(neither_a_pin_nor_a_verified_result_yields),
        TEST(news_of_the_incumbent_itself_is_taken),
        TEST(a_fault_anywhere_is_named_and_nothing_is_imported),
        TEST(a_large_export_is_loaded_shape_by_shape),
        TEST(a_file_that_passed_through_an_editor_reads_the_same),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
