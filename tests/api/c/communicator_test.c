/* Plans that span ranks, on the caller's communicator. Built twice: for the test driver, and for a real GPU. */
#include <stdlib.h>
#include <string.h>

#include "tests/api/c/calls.h"
#include "tests/support/ranks.h"

enum {
    WORLD = 3,
    TOTAL = 6
};

static const char gather_manifest[] =
    "{`format`: 1, `name`: `gather`, `shape`: {`n`: {}, `world`: {`max`: 4}},"
    " `ranks`: {`counts`: `[n // world for r in range(world)]`, `total`: `n`}, `nccl`: {`protocol`: `'LL'`},"
    " `buffers`: {`x`: {`type`: `i32`, `count`: `counts[rank]`, `role`: `input`},"
    "   `y`: {`type`: `i32`, `count`: `n`, `role`: `output`, `expected`: {`formula`: `10 + i`}}},"
    " `steps`: [{`all_gather`: `x`, `to`: `y`, `counts`: `counts`}]}";

static bool gathers(const rank_process *own, const char *options, const int counts[WORLD], error *err) {
    static const int32_t numbers[TOTAL] = {10, 11, 12, 13, 14, 15};
    int first = rank_first(own, counts);

    int32_t got[TOTAL] = {0};
    void *buffers[2];
    TRY(rank_upload(own, numbers + first, (size_t)counts[own->rank] * sizeof *numbers, &buffers[0], err));
    TRY(rank_upload(own, got, sizeof got, &buffers[1], err));
    TRY(rank_run(own, own->context, "n=6,world=3", test_format("rank=%d%s", own->rank, options),
                 (tuner_call){.buffers = buffers, .buffer_count = 2}, err));
    TRY(device_read(&own->gpu, got, (CUdeviceptr)buffers[1], sizeof got, err));
    return memcmp(got, numbers, sizeof got) == 0 || error_set(err, ERROR_INVALID, "y is wrong with \"%s\"", options);
}

static bool refuses(const rank_process *own, const char *options, const char *part, error *err) {
    void *buffers[] = {&(int32_t){0}, &(int32_t){0}};
    if (rank_run(own, own->context, "n=6,world=3", options, (tuner_call){.buffers = buffers, .buffer_count = 2}, err)) {
        return error_set(err, ERROR_INVALID, "\"%s\" was accepted", options);
    }
    return strstr(err->message, part) != NULL;
}

static bool reports_settings(const rank_process *own, error *err) {
    tuner_plan *plan = NULL;
    tuner_prepare(own->results, own->context, "n=6,world=3", "rank=1", &plan, NULL);
    const char *json = plan ? tuner_plan_json(plan) : "";
    return strstr(json,
                  "\"rank\":1,\"nccl\":{\"min_ctas\":0,\"max_ctas\":0,\"protocol\":\"LL\",\"algorithm\":\"auto\"}") ||
           error_set(err, ERROR_INVALID, "the plan is %s", json);
}

static bool run_one_rank(const rank_process *own, error *err) {
    rank_process unconnected = *own;
    unconnected.communicator = NULL;
    TRY(gathers(own, "", (int[]){2, 2, 2}, err));
    TRY(gathers(own, ",counts=(4,0,2)", (int[]){4, 0, 2}, err));
    TRY(gathers(own, ",counts=(0,1,5)", (int[]){0, 1, 5}, err));
    TRY(reports_settings(own, err));

    TRY(refuses(own, "", "the option rank must be given, from 0 to 2", err));
    TRY(refuses(own, "rank=3", "from 0 to 2", err));
    TRY(refuses(own, "rank=one", "a number from 0", err));
    TRY(refuses(own, "rank=0,counts=(3,3)", "a list of 3 integers from 0", err));
    TRY(refuses(own, "rank=0,counts=(7,0,-1)", "a list of 3 integers from 0", err));
    TRY(refuses(own, "rank=0,counts=(1,2,2)", "counts add up to 5, but must to 6", err));
    TRY(refuses(own, test_format("rank=%d", (own->rank + 1) % WORLD), "but the communicator is rank", err));
    return refuses(&unconnected, "rank=0", "needs the call's communicator", err);
}

static void each_rank_runs_its_part_and_mistakes_are_refused(void **state) {
    (void)state;
    choose_gpu();
#ifndef ON_REAL_GPU
    load_test_driver();
#endif
    assert_ranks_succeed(WORLD, run_one_rank, write_family(gather_manifest));
}

static void a_communicator_that_does_not_block_is_waited_for(void **state) {
    (void)state;
    choose_gpu();
#ifdef ON_REAL_GPU
    setenv("NCCL_COMM_BLOCKING", "0", true);
#else
    load_test_driver();
    setenv("TEST_DRIVER_NCCL_SAYS", "7", true);
#endif
    assert_ranks_succeed(WORLD, run_one_rank, write_family(gather_manifest));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_rank_runs_its_part_and_mistakes_are_refused),
        cmocka_unit_test(a_communicator_that_does_not_block_is_waited_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
