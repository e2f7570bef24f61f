/* How cross-measurements are stored and exchanged, and what the lookup makes of them. */
#include <math.h>

#include "db/lookup/estimate.h"
#include "db/store/pruning.h"
#include "db/store/timestamp.h"
#include "tests/db/fixture.h"

/* BLOCK=64 is the best below, and 256 above, but each is poor on the other side. 128 wins only far away. */
static void tune_cliff(const char *path, const family *tile, environment card, int64_t most_of_128) {
    run run = fixture_begin(path, tile, card);
    fixture_win_timed(&run, "n=1000", (fixture_time[]){{"BLOCK=64", 10}, {"BLOCK=128", 10.3}, {"BLOCK=256", 20}, {0}});
    fixture_win_timed(&run, "n=2000", (fixture_time[]){{"BLOCK=256", 10}, {"BLOCK=128", 10.3}, {"BLOCK=64", 20}, {0}});
    evidence reach = {CHECKS_VERSION, {{1, 1}}, {{1, most_of_128}}, 1e9, {0}};
    fixture_win_checked(&run, "n=8", "BLOCK=128", 1, reach);
    fixture_end(&run);
}

static const char *best(const char *gpu, const char *shape) {
    return fixture_best(NULL, "tile", gpu, shape);
}

static void the_logarithm_is_close_and_never_falls(void **state) {
    (void)state;
    for (int64_t extent = 1; extent < INT64_MAX / 2; extent += extent / 7 + 1) {
        assert_true(fabs(tuner_logarithm(extent) - TUNER_OCTAVE * log2((double)extent)) < 12);
        assert_true(tuner_logarithm(extent) <= tuner_logarithm(extent + 1));
    }
    assert_int_equal(tuner_logarithm(0), 0);
}

static void near_a_cliff_what_suits_both_sides_answers(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    tune_cliff(NULL, tile, H100, 100000);
    assert_contains(best("h100", "n=1000"), "`BLOCK`:64,");
    assert_contains(best("h100", "n=1008"), "`BLOCK`:64,");
    assert_contains(best("h100", "n=1344"), "`BLOCK`:128,`VECTOR`:1,`SCALE`:1.0},`match`:`nearest_shape`");
    assert_contains(best("h100", "n=1984"), "`BLOCK`:256,");
    assert_contains(best("h100", "n=1344,layout=column"), "`match`:`default`");
    family_free(tile);
}

static void the_estimate_stays_inside_the_evidence(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    tune_cliff(NULL, tile, H100, 1300);
    assert_contains(best("h100", "n=1296"), "`BLOCK`:128,");
    assert_contains(best("h100", "n=1344"), "`BLOCK`:64,");
    family_free(tile);
}

static void a_pin_overrules_the_times_at_its_shape(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    tune_cliff(NULL, tile, H100, 100000);
    run run = fixture_begin(NULL, tile, H100);
    trial slow = fixture_trial(&run, "n=1000", "BLOCK=256", OUTCOME_OK, 20);
    fixture_decide(&run, DECISION_PINNED, &slow);
    fixture_end(&run);
    assert_contains(best("h100", "n=1008"), "`BLOCK`:256,");
    family_free(tile);
}

static void a_model_with_few_winners_borrows_a_range(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    tune_cliff(NULL, tile, H100, 100000);
    fixture_tune(NULL, tile, H200_NVL, "n=4000", "BLOCK=64,VECTOR=4", 5);
    assert_contains(best("h200 nvl", "n=4000"), "`match`:`exact`");
    assert_contains(best("h200 nvl", "n=3600"), "`VECTOR`:4,`SCALE`:1.0},`match`:`nearest_shape`");
    assert_contains(best("h200 nvl", "n=1344"), "`BLOCK`:128,`VECTOR`:1,`SCALE`:1.0},`match`:`similar_gpu`");
    family_free(tile);
}

static void times_outlive_an_edit_only_if_the_winner_does(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *revisions[] = {fixture_tile(folder), fixture_tile_with(folder, "// first", "only the words differ"),
                           fixture_tile_with(folder, "// other code", "")};
    tune_cliff(NULL, revisions[0], H100, 100000);
    for (size_t i = 1; i < COUNT_OF(revisions); i++) {
        run run = fixture_begin(NULL, revisions[i], H100);
        fixture_win(&run, "n=1000", "BLOCK=64", 10);
        fixture_win(&run, "n=2000", "BLOCK=256", 10);
        fixture_win(&run, "n=8", "BLOCK=128", 1);
        fixture_end(&run);
        assert_contains(best("h100", "n=1344"), i == 1 ? "`BLOCK`:128," : "`BLOCK`:64,");
    }
    for (size_t i = 0; i < COUNT_OF(revisions); i++) {
        family_free(revisions[i]);
    }
}

static void new_times_count_beside_a_winner_from_before_an_edit(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *before = fixture_tile(folder);
    family *after = fixture_tile_with(folder, "// first", "only the words differ");
    fixture_tune(NULL, before, H100, "n=1000", "BLOCK=64", 10);
    run run = fixture_begin(NULL, after, H100);
    fixture_win(&run, "n=2000", "BLOCK=256", 10);
    fixture_put_times(&run, "n=1000", (fixture_time[]){{"BLOCK=64", 10}, {"BLOCK=256", 10.01}, {0}});
    fixture_end(&run);
    assert_contains(best("h100", "n=1344"), "`BLOCK`:256,");
    family_free(before);
    family_free(after);
}

static void times_are_exchanged_and_the_latest_stay(void **state) {
    (void)state;
    const char *folder = test_folder();
    const char *other = test_format("%s/other.db", folder);
    family *tile = fixture_tile(folder);
    tune_cliff(other, tile, H100, 100000);
    const char *early = fixture_export(other, "jsonl", false);
    assert_contains(fixture_backticks(early), "`times_ns`:{`0`:10000,`1`:10300,`2`:20000}");
    fixture_import(NULL, early);
    assert_string_equal(fixture_export(NULL, "jsonl", false), early);
    assert_contains(best("h100", "n=1344"), "`BLOCK`:128,");

    run run = fixture_begin(other, tile, H100);
    fixture_win_timed(&run, "n=2000", (fixture_time[]){{"BLOCK=256", 10}, {"BLOCK=64", 10.1}, {"BLOCK=128", 0}, {0}});
    fixture_end(&run);
    fixture_import(NULL, fixture_export(other, "jsonl", false));
    fixture_import(NULL, early);
    assert_contains(best("h100", "n=1344"), "`BLOCK`:64,");

    error err;
    pruning dropped;
    store *store = store_open(NULL, STORE_WRITE, &err);
    assert_ok(store && store_prune(store, timestamp_now() + 1, &dropped, &err), err);
    store_close(store);
    assert_string_equal(fixture_export(NULL, "jsonl", false), fixture_export(other, "jsonl", false));
    family_free(tile);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_logarithm_is_close_and_never_falls),
        cmocka_unit_test(near_a_cliff_what_suits_both_sides_answers),
        cmocka_unit_test(the_estimate_stays_inside_the_evidence),
        cmocka_unit_test(a_pin_overrules_the_times_at_its_shape),
        cmocka_unit_test(a_model_with_few_winners_borrows_a_range),
        cmocka_unit_test(times_outlive_an_edit_only_if_the_winner_does),
        cmocka_unit_test(new_times_count_beside_a_winner_from_before_an_edit),
        cmocka_unit_test(times_are_exchanged_and_the_latest_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
