/* What plans hold on the GPU is bounded. Built twice: for the test driver, and for a real GPU. */
#include <stdlib.h>

#include "tests/api/c/gpu_fixture.h"

/* The scratch of all the shapes together is more than the GPU has. */
enum {
#ifdef ON_REAL_GPU
    SCRATCH_MIB = 1024,
    SHAPES = 300,
#else
    SCRATCH_MIB = 100,
    SHAPES = 8,
#endif
    MAX_MODULES = 4096 /* As docs/library.md says. */
};

static gpu_fixture *open_small_gpu(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    setenv("TEST_DRIVER_FREE_MB", "400", true);
    return fixture;
}

/* Its one buffer gets the number of runs on its scratch, after `us` microseconds. */
static const char *write_counter(void) {
    return write_family("{`format`: 1, `name`: `counter`, `source`: `plumbing.cu`,"
                        " `shape`: {`n`: {`min`: 0}, `mib`: {`min`: 0}, `us`: {`min`: 0, `default`: 0}},"
                        " `buffers`: {`count`: {`type`: `i32`, `count`: 1, `role`: `output`},"
                        "  `room`: {`type`: `u8`, `count`: `(mib << 20) + 256 * n`, `role`: `scratch`},"
                        "  `runs`: {`type`: `i32`, `count`: 1, `role`: `scratch`, `zeroed`: true}},"
                        " `steps`: [{`kernel`: `count_runs`, `grid`: 1, `block`: 1,"
                        "   `args`: [`runs`, `count`, {`i64`: `us`}]}], `reference`: [{`memset`: `count`}]}");
}

static int count_runs(const gpu_fixture *fixture, tuner_plan *plan) {
    assert_succeeds(tuner_run, plan, &CALL(fixture->gpu.stream, fixture->y));
    return int_at(fixture, fixture->y);
}

static void scratch_does_not_pile_up_with_shapes(void **state) {
    gpu_fixture *fixture = open_small_gpu(state);
    const char *counter = write_counter();
    for (int n = 0; n < SHAPES; n++) {
        assert_int_equal(count_runs(fixture, prepare(fixture, counter, test_format("n=%d,mib=%d", n, SCRATCH_MIB))), 1);
    }
}

static void nor_with_graphs_that_are_gone(void **state) {
    gpu_fixture *fixture = open_small_gpu(state);
    const char *counter = write_counter();
    CUstream stream = fixture->gpu.stream;
    CUgraphExec lasting = capture(fixture, prepare(fixture, counter, "n=0,mib=1"), &CALL(stream, fixture->x));

    for (int n = 0; n < SHAPES; n++) {
        tuner_plan *plan = prepare(fixture, counter, test_format("n=%d,mib=%d", n, SCRATCH_MIB));
        CUgraphExec graph = capture(fixture, plan, &CALL(stream, fixture->y));
        assert_cuda(fixture, cuGraphLaunch, graph, stream);
        assert_cuda(fixture, cuGraphLaunch, lasting, stream);
        assert_int_equal(int_at(fixture, fixture->y), 1);
        assert_int_equal(int_at(fixture, fixture->x), n + 1);
        assert_cuda(fixture, cuGraphExecDestroy, graph);
    }
    assert_cuda(fixture, cuGraphExecDestroy, lasting);
}

static void a_run_in_flight_outlasts_its_unloading(void **state) {
    gpu_fixture *fixture = open_small_gpu(state);
    const char *counter = write_counter();
    tuner_plan *slow = prepare(fixture, counter, "n=0,mib=150,us=300000");
    tuner_plan *other = prepare(fixture, counter, "n=0,mib=150");

    assert_succeeds(tuner_run, slow, &CALL(NULL, fixture->x));
    CUgraphExec graph = capture(fixture, other, &CALL(fixture->gpu.stream, fixture->y));
    assert_int_equal(int_at(fixture, fixture->x), 1);
    assert_succeeds(tuner_run, slow, &CALL(NULL, fixture->x));
    assert_int_equal(int_at(fixture, fixture->x), 1); /* On its first scratch it would be 2. */
    assert_cuda(fixture, cuGraphExecDestroy, graph);
}

/* A plan that is loaded anew has new scratch, and so counts from 1 again. */
static void the_plans_used_longest_ago_are_unloaded_and_still_run(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *counter = write_counter();
    tuner_plan *neglected = prepare(fixture, counter, "n=0,mib=0");
    tuner_plan *busy = prepare(fixture, counter, "n=1,mib=0");
    assert_int_equal(count_runs(fixture, neglected), 1);
    CUgraphExec graph = capture(fixture, prepare(fixture, write_add_family(), "n=4"),
                                &CALL(fixture->gpu.stream, fixture->x, fixture->x + 4));

    for (int n = 1; n <= MAX_MODULES + 8; n++) {
        prepare(fixture, counter, test_format("n=%d,mib=0", n));
        assert_int_equal(count_runs(fixture, busy), n);
    }
    assert_int_equal(count_runs(fixture, neglected), 1);
    assert_int_equal(count_runs(fixture, neglected), 2);
    assert_cuda(fixture, cuGraphLaunch, graph, fixture->gpu.stream);
    assert_float_equal(float_at(fixture, fixture->x + 7), 1, 0);
    assert_cuda(fixture, cuGraphExecDestroy, graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(scratch_does_not_pile_up_with_shapes),
        TEST(nor_with_graphs_that_are_gone),
        TEST(a_run_in_flight_outlasts_its_unloading),
        TEST(the_plans_used_longest_ago_are_unloaded_and_still_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
