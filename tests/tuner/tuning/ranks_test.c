/* Tuning across ranks. Built twice: for the test driver, and for real NCCL ranks that share one GPU. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/model/config.h"
#include "tests/support/families.h"
#include "tests/support/gpu.h"
#include "tuner/workers/measurer.h"

#define EXAMPLE "examples/rank_sum"
#define share_gpu(...) run_tuner_json("tune", __VA_ARGS__, "--share-gpu", "--strategy", "exhaustive", "--jobs", "2")

static const json_t *first_result(const json_t *answer) {
    return json_array_get(json_object_get(answer, "results"), 0);
}

static json_int_t count_of(const json_t *answer, const char *outcome) {
    return json_integer_value(json_object_get(json_object_get(first_result(answer), "outcomes"), outcome));
}

static const char *first_failure(const json_t *answer) {
    return json_string_value(json_object_get(json_object_get(first_result(answer), "first_failure"), "detail"));
}

/* y = -x on two ranks, then the steps of `after`. FAULT strikes rank 1 alone, and a rank's kernel lasts `us`. */
static const char *pair_manifest(const char *us, const char *after, const char *changes) {
    static const char launch[] = "{`kernel`: `negate<type>`, `grid`: `cdiv(n, 128)`, `block`: 128, `args`: [`x`, `y`,"
                                 " {`i64`: `n`}, {`i32`: `fault * rank`}, {`i64`: `%s`}, `runs`]}";
    return negate_manifest(test_format(
        "{`shape`: {`n`: {}, `type`: {`choices`: [`float`], `default`: `float`}, `world`: {`max`: 4, `default`: 2}},"
        " `ranks`: {}, `steps`: [%s%s],"
        " `reference`: [{`kernel`: `negate_reference<type>`, `grid`: `cdiv(n, 128)`, `block`: 128,"
        "   `args`: [`x`, `y`, {`i64`: `n`}]}%s], %s}",
        test_format(launch, us), after, after, changes));
}

/* The same, summed over the ranks. */
static const char *write_pair(const char *us, const char *changes) {
    return write_family(pair_manifest(us, ", {`all_reduce`: `y`, `to`: `y`}", changes));
}

static void every_variant_of_the_example_is_verified_and_none_wins_on_a_shared_gpu(void **state) {
    (void)state;
    choose_gpu();
    const char *database = test_format("%s/untouched.db", test_folder());
    json_t *answer = share_gpu(EXAMPLE, "--ranks", "3", "--shape", "n=3072", "--db", database);
    assert_int_equal(count_of(answer, "ok"), 18);
    assert_true(json_is_null(json_object_get(first_result(answer), "winner")));
    assert_string_equal(json_string_value(json_object_get(answer, "interconnect")), "shared_gpu");
    assert_int_not_equal(access(database, F_OK), 0);
    json_decref(answer);
}

static void broadcasts_and_other_reductions_give_what_they_should(void **state) {
    (void)state;
    choose_gpu();
    const char *folder = write_family(
        "{`format`: 1, `name`: `mixed`, `shape`: {`world`: {`max`: 4, `default`: 1}}, `shapes`: [{}], `ranks`: {},"
        " `parameters`: {`ALGORITHM`: [`Ring`, `Tree`]}, `nccl`: {`algorithm`: `ALGORITHM`, `min_ctas`: 2},"
        " `buffers`: {`x`: {`type`: `f32`, `count`: 8, `role`: `input`, `fill`: {`formula`: `i + 10 * rank`}},"
        "   `sent`: {`type`: `f32`, `count`: 8, `role`: `output`, `expected`: {`formula`: `i + 10`}},"
        "   `mean`: {`type`: `f32`, `count`: 8, `role`: `output`, `expected`: {`formula`: `i + 5`}},"
        "   `least`: {`type`: `f32`, `count`: 4, `role`: `output`, `expected`: {`formula`: `i + 4 * rank`}}},"
        " `steps`: [{`broadcast`: `x`, `to`: `sent`, `root`: 1}, {`all_reduce`: `x`, `to`: `mean`, `op`: `avg`},"
        "   {`reduce_scatter`: `x`, `to`: `least`, `op`: `min`, `lane`: 1}]}");

    json_t *answer = share_gpu(folder, "--ranks", "2");
    assert_int_equal(count_of(answer, "ok"), 1);
    assert_int_equal(count_of(answer, "over_limit"), 1); /* NCCL has no tree for a broadcast. */
    assert_contains(first_failure(answer), "invalid usage");
    json_decref(answer);
}

static void a_fault_of_one_rank_ends_the_trial_on_all_and_the_search_goes_on(void **state) {
    (void)state;
    choose_gpu();
    const char *folder =
        write_pair("US", "`parameters`: {`FAULT`: [`changed_input`, `null_write`, `hang`, `none`], `US`: [20]}");

    json_t *answer = share_gpu(folder, "--ranks", "2", "--timeout", "2s");
    assert_int_equal(count_of(answer, "wrong"), 1);
    assert_int_equal(count_of(answer, "crashed"), 1);
    assert_int_equal(count_of(answer, "timeout"), 1);
    assert_int_equal(count_of(answer, "ok"), 1);
    assert_contains(first_failure(answer), "on rank 1: it changed an input");
    json_decref(answer);
}

#ifdef ON_REAL_GPU

static void a_rank_that_dies_takes_only_its_trial_along(void **state) {
    (void)state;
    require_gpu();
    const char *folder =
        write_pair("US if n == 2000 else 20", "`parameters`: {`FAULT`: [`none`], `US`: [5000000, 20]}");
    process run = start_tuner("tune", folder, "--ranks", "2", "--share-gpu", "--shape", "n=1000", "--shape", "n=2000");
    process_await(run, "no winner");
    sleep(1);
    assert_int_equal(kill(process_oldest_child(run.pid), SIGKILL), 0); /* The ranks are started first. */

    const char *table = assert_exit(process_finish(run), 0).out;
    assert_contains(table, "1 ok, 1 crashed");
    assert_contains(table, "on rank 0: the worker died with signal 9");
}

/*
 * A shared card yields no winner, so this reads the final's times. With no collective to make a rank wait for the
 * other, only their agreement can give rank 0 the longer of two times.
 */
static void ranks_that_see_opposite_timings_choose_by_the_slowest(void **state) {
    (void)state;
    require_gpu();
    family *family = load_family(pair_manifest("US if rank == 0 else 30000 - US", "",
                                               "`parameters`: {`FAULT`: [`none`], `US`: [1000, 15000, 29000]}"));
    static const char *const configs[] = {"FAULT=none,US=1000", "FAULT=none,US=15000", "FAULT=none,US=29000"};
    measure_request final = {.kind = MEASURE_FINAL, .shape = family->shapes[0], .count = COUNT_OF(configs)};
    error err;
    for (size_t i = 0; i < COUNT_OF(configs); i++) {
        assert_ok(config_parse(family, configs[i], &final.configs[i], &err), err);
    }

    compiler compiler;
    assert_ok(compiler_open(&compiler, &err), err);
    measurer *pair = measurer_open((placement){.ranks = 2, .share_gpu = true}, family, &compiler, 10, &err);
    measure_result result;
    bool ok = pair && measurer_occupy(pair, &err) && measurer_submit(pair, &final, &err) &&
              measurer_wait(pair, &result, &err);
    measurer_close(pair);
    compiler_close(&compiler);
    family_free(family);

    assert_ok(ok, err);
    assert_int_equal(result.outcome, OUTCOME_OK);
    assert_true(result.each[0].timing.time_us >= 29000);
    assert_true(result.each[2].timing.time_us >= 29000);
    assert_in_range(result.each[1].timing.time_us, 15000, 29000 - 1);
}

#else

static void use_cards(const char *count) {
    use_test_driver();
    setenv("TEST_DRIVER_CARDS", count, true);
}

static void a_rank_that_dies_takes_only_its_trial_along(void **state) {
    (void)state;
    use_cards("2");
    setenv("TEST_DRIVER_FATAL_CTAS", "8", true);
    const char *folder = write_pair("US", "`parameters`: {`FAULT`: [`none`], `US`: [20], `CTAS`: [2, 8, 4]},"
                                          " `nccl`: {`max_ctas`: `CTAS`}");
    const char *table = assert_exit(run_tuner("tune", folder, "--ranks", "2"), 0).out;
    assert_contains(table, "CTAS=4");
    assert_contains(table, "CTAS=8\n  crashed: on rank 1: the worker died with signal 9");

    /* A kill is not the variant's fault, so it is tried again. */
    unsetenv("TEST_DRIVER_FATAL_CTAS");
    assert_contains(assert_exit(run_tuner("tune", folder, "--ranks", "2"), 0).out, "\n1 new trials");
    assert_trial(folder, "CTAS=8", OUTCOME_OK, "");
}

static void the_environment_does_not_override_a_variants_settings(void **state) {
    (void)state;
    use_cards("2");
    setenv("NCCL_MAX_CTAS", "1", true);
    const char *folder = write_pair("US", "`parameters`: {`FAULT`: [`none`], `US`: [20], `CTAS`: [1, 8]},"
                                          " `nccl`: {`max_ctas`: `CTAS`}");
    assert_exit(run_tuner("tune", folder, "--ranks", "2"), 0);
    unsetenv("NCCL_MAX_CTAS");
    assert_true(stored_trial(folder, "CTAS=8").timing.time_us + 30 < stored_trial(folder, "CTAS=1").timing.time_us);
}

static void a_failure_of_the_transport_is_not_held_against_the_variant(void **state) {
    (void)state;
    static const char *const statuses[] = {"2", "6"}; /* ncclSystemError and ncclRemoteError. */
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        use_cards("2");
        setenv("TEST_DRIVER_NCCL_SAYS", statuses[i], true);
        const char *folder = write_pair("US", "`parameters`: {`FAULT`: [`none`], `US`: [20], `CTAS`: [0, 8]},"
                                              " `nccl`: {`max_ctas`: `CTAS`}");
        assert_contains(assert_exit(run_tuner("tune", folder, "--ranks", "2"), 0).out, "1 ok, 1 crashed");

        unsetenv("TEST_DRIVER_NCCL_SAYS");
        assert_contains(assert_exit(run_tuner("tune", folder, "--ranks", "2"), 0).out, "\n1 new trials");
    }
}

static void ranks_that_see_opposite_timings_choose_by_the_slowest(void **state) {
    (void)state;
    use_cards("2");
    const char *folder =
        write_pair("US if rank == 0 else 1000 - US", "`parameters`: {`FAULT`: [`none`], `US`: [100, 400, 900]}");
    json_t *answer = run_tuner_json("tune", folder, "--ranks", "2");
    const json_t *winner = json_object_get(first_result(answer), "winner");
    assert_int_equal(json_integer_value(json_object_get(json_object_get(winner, "config"), "US")), 400);
    assert_in_range(json_real_value(json_object_get(winner, "time_us")), 620, 625);
    assert_in_range(stored_trial(folder, "US=100").timing.time_us, 920, 925);
    assert_in_range(stored_trial(folder, "US=900").timing.time_us, 920, 925);
    json_decref(answer);
}

static void more_settings_than_there_is_room_for_communicators_are_all_tried(void **state) {
    (void)state;
    use_cards("2");
    const char *folder =
        write_pair("US", "`parameters`: {`FAULT`: [`none`], `US`: [20], `CTAS`: `list(range(1, 9))`,"
                         " `PROTOCOL`: [`Simple`, `LL`]}, `nccl`: {`max_ctas`: `CTAS`, `protocol`: `PROTOCOL`}");
    const char *table = assert_exit(run_tuner("tune", folder, "--ranks", "2", "--strategy", "exhaustive"), 0).out;
    assert_contains(table, "16 ok");
    assert_contains(table, "PROTOCOL=LL");
}

static const char *best(const char *shape) {
    return assert_exit(run_tuner("best", "rank_sum", "--shape", shape, "--gpu", "Test Driver GPU", "--json"), 0).out;
}

static void a_winner_keeps_its_interconnect_and_serves_only_its_number_of_ranks(void **state) {
    (void)state;
    use_cards("4");
    setenv("TEST_DRIVER_NO_NVLINK", "1", true);
    const char *exported = test_format("%s/export.jsonl", test_folder());
    assert_exit(run_tuner("tune", EXAMPLE, "--ranks", "2", "--device", "2", "--shape", "n=64", "--trials", "2"), 0);
    unsetenv("TEST_DRIVER_NO_NVLINK");
    assert_exit(run_tuner("tune", EXAMPLE, "--ranks", "4", "--shape", "n=64", "--trials", "2"), 0);
    assert_exit(run_tuner("export", "--format", "jsonl", "-o", exported), 0);

    test_folder();
    assert_exit(run_tuner("import", exported), 0);
    assert_contains(best("n=64,world=2"), "\"pcie\"");
    assert_contains(best("n=64,world=4"), "\"nvlink\"");
    assert_contains(best("n=128,world=2"), "\"nearest_shape\"");
    assert_contains(best("n=64,world=3"), "\"default\"");
}

static void what_is_lacking_is_named(void **state) {
    (void)state;
    use_cards("2");
    test_folder();
    assert_contains(assert_exit(run_tuner("tune", EXAMPLE, "--ranks", "3"), 1).err,
                    "3 ranks need the GPUs 0 to 2, but this machine has 2");
    assert_contains(assert_exit(run_tuner("tune", "sum", "--ranks", "2"), 2).err, "sum runs on one GPU");
    assert_contains(assert_exit(run_tuner("tune", EXAMPLE, "--shape", "n=8,world=2"), 2).err, "needs --ranks 2");
    assert_contains(assert_exit(run_tuner("tune", EXAMPLE, "--share-gpu"), 2).err, "needs --ranks 2 or more");

    setenv("TUNER_NCCL", "/nowhere/libnccl.so.2", true);
    assert_contains(assert_exit(run_tuner("tune", EXAMPLE, "--ranks", "2"), 1).err, "several ranks need NCCL");
    assert_contains(assert_exit(run_tuner("tune", EXAMPLE, "--shape", "n=64"), 0).out, "18 ok");
    unsetenv("TUNER_NCCL");
}

#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_variant_of_the_example_is_verified_and_none_wins_on_a_shared_gpu),
        cmocka_unit_test(broadcasts_and_other_reductions_give_what_they_should),
        cmocka_unit_test(a_fault_of_one_rank_ends_the_trial_on_all_and_the_search_goes_on),
        cmocka_unit_test(a_rank_that_dies_takes_only_its_trial_along),
        cmocka_unit_test(ranks_that_see_opposite_timings_choose_by_the_slowest),
#ifndef ON_REAL_GPU
        cmocka_unit_test(the_environment_does_not_override_a_variants_settings),
        cmocka_unit_test(a_failure_of_the_transport_is_not_held_against_the_variant),
        cmocka_unit_test(more_settings_than_there_is_room_for_communicators_are_all_tried),
        cmocka_unit_test(a_winner_keeps_its_interconnect_and_serves_only_its_number_of_ranks),
        cmocka_unit_test(what_is_lacking_is_named),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
