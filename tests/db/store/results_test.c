/* Trials and winners, as the tuning loop writes and reads them. */
#include <string.h>

#include "kernels/model/config.h"
#include "tests/db/fixture.h"

typedef struct {
    trial items[4];
    size_t count;
} seen_trials;

static bool see_trial(const trial *trial, void *context, error *err) {
    (void)err;
    seen_trials *seen = context;
    assert_true(seen->count < COUNT_OF(seen->items));
    seen->items[seen->count++] = *trial;
    return true;
}

static size_t count_trials(const run *run, const problem *problem, l2_state l2, const digest *environment) {
    seen_trials seen = {0};
    error err;
    assert_ok(trials_visit(run->store, problem, l2, environment, see_trial, &seen, &err), err);
    return seen.count;
}

static winner winner_at(const run *run, const trial *trial) {
    winner result;
    error err;
    assert_ok(winners_get(run->store, &(problem){run->family, trial->shape, H100.gpu}, trial->l2, &result, &err), err);
    return result;
}

static void trials_come_back_as_they_went_in(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    environment here = H100;
    run run = fixture_begin(NULL, tile, here);
    trial passed = fixture_trial(&run, "n=2147483904", "BLOCK=64,SCALE=0.5", OUTCOME_OK, 0.1 + 0.2);
    passed.timing.disturbed = true;
    passed.spill_bytes = 24;
    trial failed = fixture_trial(&run, "n=2147483904", "BLOCK=256", OUTCOME_COMPILE_ERROR, 0);
    string_copy(failed.detail, sizeof failed.detail, "'); DROP TABLE trials; --\n\xFF");
    error err;
    assert_ok(trials_add(&run, &passed, &err) && trials_add(&run, &failed, &err), err);

    problem problem = {tile, passed.shape, here.gpu};
    digest fingerprint = environment_fingerprint(&here);
    seen_trials seen = {0};
    assert_ok(trials_visit(run.store, &problem, L2_COLD, &fingerprint, see_trial, &seen, &err), err);
    assert_int_equal(seen.count, 2);
    assert_true(config_equal(&seen.items[0].config, &passed.config));
    assert_true(seen.items[0].timing.time_us == 0.1 + 0.2 && seen.items[0].timing.disturbed);
    assert_string_equal(seen.items[0].variant.hex, passed.variant.hex);
    assert_int_equal(seen.items[0].spill_bytes, 24);
    assert_int_equal(seen.items[1].outcome, OUTCOME_COMPILE_ERROR);
    assert_string_equal(seen.items[1].detail, failed.detail);

    digest other = digest_of("other", 5);
    assert_int_equal(count_trials(&run, &problem, L2_COLD, NULL), 2);
    assert_int_equal(count_trials(&run, &problem, L2_COLD, &other), 0);
    assert_int_equal(count_trials(&run, &problem, L2_WARM, NULL), 0);
    problem.gpu.sm_count = 16;
    assert_int_equal(count_trials(&run, &problem, L2_COLD, NULL), 0);
    fixture_end(&run);
    family_free(tile);
}

static void trials_outlive_an_edit_of_the_parameters(void **state) {
    (void)state;
    test_folder();
    family *before = fixture_family("f", "`shape`: {`n`: {}}, `parameters`: {`A`: [1, 2], `B`: [5]}");
    family *after = fixture_family("f", "`shape`: {`n`: {}}, `parameters`: {`C`: [8, 9], `B`: [5], `A`: [3, 2]}");
    run run = fixture_begin(NULL, before, H100);
    fixture_win(&run, "n=1", "A=1", 5);
    fixture_win(&run, "n=1", "A=2", 4);

    seen_trials seen = {0};
    error err;
    assert_ok(trials_visit(run.store, &(problem){after, {{1}}, H100.gpu}, L2_COLD, NULL, see_trial, &seen, &err), err);
    assert_int_equal(seen.count, 1);
    assert_true(config_equal(&seen.items[0].config, &(config){{0, 0, 1}}));
    fixture_end(&run);
    family_free(before);
    family_free(after);
}

static void decisions_move_the_winner_and_stay_in_the_history(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    run run = fixture_begin(NULL, tile, H100);
    trial first = fixture_trial(&run, "n=8", "BLOCK=64", OUTCOME_OK, 5);
    assert_false(winner_at(&run, &first).exists);

    fixture_decide(&run, DECISION_WON, &first);
    first.timing.time_us = 7;
    fixture_decide(&run, DECISION_RETIMED, &first);
    winner retimed = winner_at(&run, &first);
    assert_true(retimed.exists && retimed.verified && retimed.timing.time_us == 7);
    assert_string_equal(retimed.card_uuid, "GPU-1");

    trial warm = first;
    warm.l2 = L2_WARM;
    assert_false(winner_at(&run, &warm).exists);

    trial broken = fixture_trial(&run, "n=8", "BLOCK=64", OUTCOME_WRONG, 0);
    error err;
    assert_false(winners_decide(&run, &(decision){.kind = DECISION_WON, .trial = &broken}, &err));
    fixture_decide(&run, DECISION_FAILED, &broken);
    assert_false(winner_at(&run, &first).exists);
    assert_string_equal(fixture_sql(NULL, "SELECT group_concat(kind) FROM decisions"), "won,retimed,failed");
    fixture_end(&run);
    family_free(tile);
}

static void a_pin_holds_until_it_is_lifted(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    run run = fixture_begin(NULL, tile, H100);
    trial chosen = fixture_trial(&run, "n=8", "BLOCK=64", OUTCOME_OK, 5);
    fixture_decide(&run, DECISION_PINNED, &chosen);
    fixture_decide(&run, DECISION_RETIMED, &chosen);
    fixture_win(&run, "n=8", "BLOCK=256", 1);
    winner held = winner_at(&run, &chosen);
    assert_true(held.pinned && config_equal(&held.config, &chosen.config));

    fixture_decide(&run, DECISION_UNPINNED, &chosen);
    fixture_win(&run, "n=8", "BLOCK=256", 1);
    assert_true(winner_at(&run, &chosen).timing.time_us == 1);
    fixture_end(&run);
    family_free(tile);
}

static void a_decision_that_was_overtaken_has_to_compete(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    run run = fixture_begin(NULL, tile, H100);
    fixture_tune(NULL, tile, H100, "n=8", "BLOCK=256", 3);

    error err;
    trial slower = fixture_trial(&run, "n=8", "BLOCK=64", OUTCOME_OK, 5);
    assert_ok(winners_decide(&run, &(decision){.kind = DECISION_WON, .trial = &slower, .replaces = 0}, &err), err);
    assert_true(winner_at(&run, &slower).timing.time_us == 3);

    trial faster = fixture_trial(&run, "n=8", "BLOCK=128", OUTCOME_OK, 2);
    assert_ok(winners_decide(&run, &(decision){.kind = DECISION_WON, .trial = &faster, .replaces = 0}, &err), err);
    assert_true(winner_at(&run, &slower).timing.time_us == 2);
    fixture_end(&run);
    family_free(tile);
}

static void evidence_comes_back_and_outlives_a_retiming_and_an_export(void **state) {
    (void)state;
    const char *folder = test_folder();
    family *tile = fixture_tile(folder);
    run run = fixture_begin(NULL, tile, H100);
    trial best = fixture_trial(&run, "n=8", "BLOCK=64", OUTCOME_OK, 5);
    evidence found = {CHECKS_VERSION, {{1, 3}}, {{4, INT64_C(1) << 40}}, 0x1p41, {16}};
    error err;
    assert_ok(winners_decide(&run, &(decision){.kind = DECISION_WON, .trial = &best, .evidence = &found}, &err), err);
    fixture_decide(&run, DECISION_RETIMED, &best);
    fixture_end(&run);

    const char *copy = test_format("%s/copy.db", folder);
    const char *exported = fixture_export(NULL, "jsonl", false);
    int alignment_end = (int)(strstr(exported, "\"y\":16") - exported) + 6;
    fixture_import(copy, test_format("%.*s.0%s", alignment_end, exported, exported + alignment_end));
    run = fixture_begin(copy, tile, H100);
    evidence back = winner_at(&run, &best).evidence;
    assert_true(back.checks_version == CHECKS_VERSION && back.most_volume == 0x1p41 && back.alignments[0] == 16);
    assert_memory_equal(&back.least, &found.least, sizeof(shape));
    assert_memory_equal(&back.most, &found.most, sizeof(shape));
    fixture_end(&run);
    family_free(tile);
}

static bool add_time(const winner *winner, void *total_us, error *err) {
    (void)err;
    *(double *)total_us += winner->timing.time_us;
    return true;
}

static void winners_of_every_shape_and_gpu_can_be_visited(void **state) {
    (void)state;
    family *tile = fixture_tile(test_folder());
    family *other = fixture_family("other", "`shape`: {`n`: {}}, `parameters`: {`A`: [1]}");
    fixture_tune(NULL, tile, H100, "n=8", "BLOCK=64", 1000);
    fixture_tune(NULL, tile, H100, "n=8", "BLOCK=256", 1);
    fixture_tune(NULL, tile, H100, "n=16", "", 10);
    fixture_tune(NULL, other, H100, "n=8", "", 10000);
    run run = fixture_begin(NULL, tile, A100);
    fixture_win(&run, "n=8", "", 100);

    double total_us = 0;
    error err;
    assert_ok(winners_visit(run.store, tile, L2_COLD, add_time, &total_us, &err), err);
    assert_true(total_us == 111);
    fixture_end(&run);
    family_free(tile);
    family_free(other);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trials_come_back_as_they_went_in),
        cmocka_unit_test(trials_outlive_an_edit_of_the_parameters),
        cmocka_unit_test(decisions_move_the_winner_and_stay_in_the_history),
        cmocka_unit_test(a_pin_holds_until_it_is_lifted),
        cmocka_unit_test(a_decision_that_was_overtaken_has_to_compete),
        cmocka_unit_test(evidence_comes_back_and_outlives_a_retiming_and_an_export),
        cmocka_unit_test(winners_of_every_shape_and_gpu_can_be_visited),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
