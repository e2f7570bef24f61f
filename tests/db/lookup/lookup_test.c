#include "api/export/header/header.h"
#include "base/rng.h"
#include "db/lookup/snapshot.h"
#include "tests/db/fixture.h"

static const char *best(const char *gpu, const char *shape) {
    return fixture_best(NULL, "tile", gpu, shape);
}

static int set_up(void **state) {
    *state = fixture_tile(test_folder());
    return 0;
}

static int tear_down(void **state) {
    family_free(*state);
    return 0;
}

static void an_exact_answer_has_the_promised_form(void **state) {
    fixture_tune(NULL, *state, H100, "n=2147483904", "BLOCK=256,VECTOR=4,SCALE=0.5", 5120.4);
    assert_contains(best("h100", "n=2^31+256"),
                    "{`family`:`tile`,`gpu`:`NVIDIA H100 80GB HBM3`,`shape`:{`m`:1,`n`:2147483904,`layout`:`row`},"
                    "`config`:{`BLOCK`:256,`VECTOR`:4,`SCALE`:0.5},`match`:`exact`,`verified`:true,`stale`:false,"
                    "`measured`:{`gpu`:`NVIDIA H100 80GB HBM3`,`shape`:{`m`:1,`n`:2147483904,`layout`:`row`},"
                    "`time_us`:5120.4,");
    assert_contains(best("h100", "n=256"),
                    "`match`:`nearest_shape`,`verified`:false,`stale`:false,`distance`:8388609.0,");
}

static void a_family_with_nothing_tuned_answers_its_default(void **state) {
    (void)state;
    assert_contains(fixture_best(NULL, "sum", NULL, "n=1000"), "`gpu`:null");
    assert_contains(fixture_best(NULL, "sum", "NVIDIA L4", "n=1000"),
                    "`match`:`default`,`verified`:false,`stale`:false,`measured`:null,");
    assert_contains(fixture_best(NULL, "sun", NULL, "n=1000"), "did you mean `sum`?");
}

static void the_nearest_shape_is_by_ratio_and_ties_go_to_the_smaller(void **state) {
    run run = fixture_begin(NULL, *state, H100);
    fixture_win(&run, "n=100", "BLOCK=64", 1);
    fixture_win(&run, "n=400", "BLOCK=256", 2);
    fixture_win(&run, "n=201,layout=column", "BLOCK=128", 3);
    fixture_end(&run);

    assert_contains(best(NULL, "n=200"), "`BLOCK`:64");
    assert_contains(best(NULL, "n=201"), "`BLOCK`:256");
    assert_contains(best(NULL, "n=201"), "`distance`:1.99,");
    assert_contains(best(NULL, "n=0"), "`distance`:100.0,");
    assert_contains(best(NULL, "n=100,layout=column"), "`time_us`:3.0");
}

static void large_and_transposed_shapes_are_kept_apart(void **state) {
    (void)state;
    family *gemm = fixture_family("gemm", "`shape`: {`m`: {}, `n`: {}, `k`: {}}, `parameters`: {`T`: [0, 1, 2, 3]}");
    run run = fixture_begin(NULL, gemm, H100);
    fixture_win(&run, "m=2048,n=2048,k=1024", "T=1", 1);
    fixture_win(&run, "m=64,n=4096,k=1", "T=2", 1);
    fixture_win(&run, "m=4096,n=64,k=1", "T=3", 1);
    fixture_end(&run);

    assert_contains(fixture_best(NULL, "gemm", NULL, "m=2048,n=2048,k=1024"), "{`T`:1},`match`:`exact`");
    assert_contains(fixture_best(NULL, "gemm", NULL, "m=2^62,n=2^62,k=2^62"), "{`T`:1},`match`:`nearest_shape`");
    assert_contains(fixture_best(NULL, "gemm", NULL, "m=60,n=4000,k=1"), "{`T`:2}");
    assert_contains(fixture_best(NULL, "gemm", NULL, "m=4000,n=60,k=1"), "{`T`:3}");
    family_free(gemm);
}

static void exceed_a_limit(const run *run, const char *shape, const char *config) {
    error err;
    trial refused = fixture_trial(run, shape, config, OUTCOME_OVER_LIMIT, 0);
    assert_ok(trials_add(run, &refused, &err), err);
}

static void an_illegal_or_failing_configuration_is_never_the_answer(void **state) {
    run run = fixture_begin(NULL, *state, H100);
    fixture_win(&run, "n=1024", "BLOCK=256,VECTOR=4", 1);
    assert_contains(best(NULL, "n=1023"), "`VECTOR`:1,`SCALE`:1.0},`match`:`default`");
    fixture_win(&run, "n=7", "BLOCK=64", 1);
    assert_contains(best(NULL, "n=1023"), "{`BLOCK`:64,");

    assert_contains(best(NULL, "n=1020"), "{`BLOCK`:256,");
    exceed_a_limit(&run, "n=1020", "BLOCK=256,VECTOR=4");
    assert_contains(best(NULL, "n=1020"), "{`BLOCK`:64,");
    exceed_a_limit(&run, "n=1020", "BLOCK=64");
    assert_contains(best(NULL, "n=1020"), "`match`:`default`");
    exceed_a_limit(&run, "n=1020", "");
    assert_contains(best(NULL, "n=1020"), "on record as failing there");
    assert_contains(best(NULL, "n=1016"), "{`BLOCK`:256,");

    error err;
    trial passed = fixture_trial(&run, "n=1020", "BLOCK=64", OUTCOME_OK, 1);
    assert_ok(trials_add(&run, &passed, &err), err);
    assert_contains(best(NULL, "n=1020"), "{`BLOCK`:64,");

    exceed_a_limit(&run, "n=1024", "BLOCK=256,VECTOR=4");
    assert_contains(best(NULL, "n=1024"), "{`BLOCK`:64,");
    fixture_end(&run);
}

static void a_name_finds_its_own_model_only(void **state) {
    fixture_tune(NULL, *state, H100, "n=8", "BLOCK=64", 1);
    fixture_tune(NULL, *state, H200_NVL, "n=8", "BLOCK=256", 1);
    fixture_tune(NULL, *state, A100, "n=8", "BLOCK=64", 1);

    const char *strangers[] = {"NVIDIA H100 PCIe", "H100 PCIe", "NVIDIA H200", "nvidia h100", "H20", "H10"};
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        assert_contains(best(strangers[i], "n=8"), "`match`:`default`");
    }
    assert_contains(best("hbm3 h100", "n=8"), "`gpu`:`" H100_NAME "`,`shape`");
    assert_contains(best("nvidia h200 nvl", "n=8"), "`gpu`:`NVIDIA H200 NVL`,`shape`");
    assert_contains(best("A100", "n=8"), "`match`:`exact`");
    assert_contains(best("80gb", "n=8"), "could be `NVIDIA A100-SXM4-80GB` (108 SMs) or `" H100_NAME "` (132 SMs)");
    assert_contains(best(NULL, "n=8"), "name a GPU");

    fixture_tune(NULL, *state, fixture_environment(H100_NAME, 90, 60), "n=8", "BLOCK=128", 1);
    assert_contains(best(H100_NAME, "n=8"), "give the SM count too");
}

static void a_similar_gpu_has_the_same_capability_and_the_nearest_sm_count(void **state) {
    fixture_tune(NULL, *state, A100, "n=8", "BLOCK=128,SCALE=0.5", 1);
    fixture_tune(NULL, *state, H100, "n=8", "BLOCK=64", 1);
    fixture_tune(NULL, *state, H200_NVL, "n=64", "BLOCK=256,VECTOR=4", 1);
    run idle = fixture_begin(NULL, *state, fixture_environment("NVIDIA H100 PCIe", 90, 114));
    fixture_end(&idle);

    assert_contains(best("H100 PCIe", "n=8"), "`match`:`similar_gpu`,`verified`:false,`stale`:false,`distance`:8.0,"
                                              "`measured`:{`gpu`:`NVIDIA H200 NVL`");
    assert_contains(best("H100 PCIe", "n=9"), "`measured`:{`gpu`:`" H100_NAME "`");
    assert_contains(best("H100 PCIe", "n=8,layout=column"), "`match`:`default`");
}

static void a_new_environment_makes_a_winner_stale(void **state) {
    fixture_tune(NULL, *state, H100, "n=8", "BLOCK=64", 1);
    fixture_tune(NULL, *state, A100, "n=8", "BLOCK=64", 1);
    environment upgraded = H100;
    string_copy(upgraded.driver, sizeof upgraded.driver, "590.2");
    fixture_tune(NULL, *state, upgraded, "n=16", "BLOCK=256", 1);

    assert_contains(best("H100", "n=8"), "`match`:`exact`,`verified`:true,`stale`:true");
    assert_contains(best("H100", "n=16"), "`verified`:true,`stale`:false");
    assert_contains(best("A100", "n=8"), "`verified`:true,`stale`:false");

    string_copy(upgraded.nvrtc, sizeof upgraded.nvrtc, "13.1");
    fixture_tune(NULL, *state, upgraded, "n=32", "BLOCK=256", 1);
    assert_contains(best("H100", "n=16"), "`verified`:true,`stale`:true");
}

static void only_a_change_of_the_variant_unverifies_a_winner(void **state) {
    const char *folder = test_folder();
    fixture_tune(NULL, *state, H100, "n=8", "BLOCK=64", 1);

    family *reworded = fixture_tile_with(folder, "// first", "Other words");
    fixture_tune(NULL, reworded, H100, "n=16", "", 1);
    assert_contains(best(NULL, "n=8"), "`verified`:true,`stale`:false");

    family *rewritten = fixture_tile_with(folder, "// second", "Other words");
    fixture_tune(NULL, rewritten, H100, "n=16", "", 1);
    assert_contains(best(NULL, "n=8"), "`match`:`exact`,`verified`:false,`stale`:true");

    fixture_choose(NULL, "tile", ((const family *)*state)->revision_id.hex);
    assert_contains(best(NULL, "n=8"), "`verified`:true,`stale`:false");
    family_free(reworded);
    family_free(rewritten);
}

static void a_later_revision_fills_in_and_drops_what_it_must(void **state) {
    (void)state;
    family *before = fixture_family("f", "`shape`: {`n`: {}}, `parameters`: {`A`: [1, 2, 3]}");
    family *after =
        fixture_family("f", "`shape`: {`n`: {}, `batch`: {`default`: 1}}, `parameters`: {`A`: [1, 2], `B`: [7, 8]}");
    fixture_tune(NULL, before, H100, "n=8", "A=2", 1);
    fixture_tune(NULL, before, H100, "n=16", "A=3", 1);
    fixture_tune(NULL, before, H100, "n=1000", "A=2", 1);
    fixture_tune(NULL, after, H100, "n=1000", "A=1,B=8", 2);

    assert_contains(fixture_best(NULL, "f", NULL, "n=8"), "{`A`:2,`B`:7},`match`:`exact`,`verified`:false");
    assert_contains(fixture_best(NULL, "f", NULL, "n=16"), "{`A`:2,`B`:7},`match`:`nearest_shape`");
    assert_contains(fixture_best(NULL, "f", NULL, "n=1000"), "{`A`:1,`B`:8},`match`:`exact`");
    family_free(before);
    family_free(after);
}

static void a_snapshot_rereads_only_what_changed(void **state) {
    family *other = fixture_family("other", "`shape`: {`n`: {}}, `parameters`: {`A`: [1]}");
    fixture_tune(NULL, *state, H100, "n=8", "", 1);
    fixture_tune(NULL, other, H100, "n=8", "", 1);
    error err;
    store *store = store_open(NULL, STORE_READ, &err);
    snapshot *first = store ? snapshot_load(store, NULL, &err) : NULL;
    assert_ok(first, err);

    fixture_tune(NULL, *state, H100, "n=16", "", 1);
    snapshot *second = snapshot_load(store, first, &err);
    assert_ok(second, err);
    assert_ptr_equal(snapshot_find(first, "other", &err), snapshot_find(second, "other", &err));
    assert_int_equal(snapshot_find(first, "tile", &err)->rankings[L2_COLD].winner_count, 1);
    snapshot_free(first);
    assert_int_equal(snapshot_find(second, "tile", &err)->rankings[L2_COLD].winner_count, 2);

    fixture_sql(NULL, "UPDATE revisions SET content = '{}' WHERE content LIKE '%other%'");
    snapshot *third = snapshot_load(store, second, &err);
    assert_ok(third && snapshot_find(third, "tile", &err), err);
    assert_null(snapshot_find(third, "other", &err));
    assert_contains(err.message, "the stored manifest of other");
    snapshot_free(second);
    snapshot_free(third);
    store_close(store);
    family_free(other);
}

static void an_updated_snapshot_is_the_same_as_a_fresh_one(void **state) {
    run runs[] = {fixture_begin(NULL, *state, H100), fixture_begin(NULL, *state, H200_NVL)};
    rng rng = {1};
    error err;
    snapshot *updated = NULL;
    for (int step = 0; step < 60; step++) {
        const run *run = &runs[rng_below(&rng, 2)];
        const char *shape = test_format("n=%d", 4 << rng_below(&rng, 6));
        const char *config = test_format("BLOCK=%d,VECTOR=%d", 64 << rng_below(&rng, 3), rng_below(&rng, 2) ? 1 : 4);
        uint64_t kind = rng_below(&rng, 20);
        if (kind < 12) {
            fixture_win(run, shape, config, 1);
        } else {
            (kind < 19 ? exceed_a_limit : fixture_fail)(run, shape, config);
        }

        snapshot *previous = updated;
        assert_ok(updated = snapshot_load(run->store, previous, &err), err);
        snapshot_free(previous);
        const family_index *index = snapshot_find(updated, "tile", &err);
        family_index *fresh = family_index_load(run->store, "tile", &index->gpus, &err);
        text headers[2] = {0};
        assert_ok(header_append(&index, 1, L2_COLD, &headers[0], &err) &&
                      header_append(&(const family_index *){fresh}, 1, L2_COLD, &headers[1], &err),
                  err);
        assert_string_equal(test_keep(&headers[0]), test_keep(&headers[1]));
        family_index_free(fresh);
    }
    snapshot_free(updated);
    fixture_end(&runs[0]);
    fixture_end(&runs[1]);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_exact_answer_has_the_promised_form),
        TEST(a_family_with_nothing_tuned_answers_its_default),
        TEST(the_nearest_shape_is_by_ratio_and_ties_go_to_the_smaller),
        TEST(large_and_transposed_shapes_are_kept_apart),
        TEST(an_illegal_or_failing_configuration_is_never_the_answer),
        TEST(a_name_finds_its_own_model_only),
        TEST(a_similar_gpu_has_the_same_capability_and_the_nearest_sm_count),
        TEST(a_new_environment_makes_a_winner_stale),
        TEST(only_a_change_of_the_variant_unverifies_a_winner),
        TEST(a_later_revision_fills_in_and_drops_what_it_must),
        TEST(a_snapshot_rereads_only_what_changed),
        TEST(an_updated_snapshot_is_the_same_as_a_fresh_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
