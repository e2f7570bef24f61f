/* A plan that calls host code, through libtuner. Built twice: for the test driver, and for a real GPU. */
#include <dlfcn.h>

#include "tests/api/c/gpu_fixture.h"
#include "tests/support/compiler.h"
#include "tests/support/launchers.h"

static void a_launcher_runs_on_any_stream_and_in_a_graph(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    if (!compiler_exists(LANGUAGE_CUDA)) {
        skip();
    }
#ifndef ON_REAL_GPU
    assert_non_null(
        dlopen("tests/driver/libtest_driver.so", RTLD_NOW | RTLD_GLOBAL)); /* Ahead of the real libcudart. */
#endif
    const char *slices = write_slices_family("{}");
    store_winner(slices, &fixture->gpu.environment.gpu, "n=64", "SLICE=64");
    tuner_plan *plan = prepare(fixture, slices, "n=64");
    assert_contains(tuner_plan_json(plan), "\"SLICE\":64");

    assert_succeeds(tuner_run, plan, &CALL(NULL, fixture->x, fixture->y));
    assert_float_equal(float_at(fixture, &fixture->y[63]), 0.5, 0);
    assert_succeeds(tuner_run, plan, &CALL(fixture->gpu.stream, fixture->y, fixture->x));
    assert_float_equal(float_at(fixture, &fixture->x[63]), 1, 0);

    CUgraphExec graph = capture(fixture, plan, &CALL(fixture->gpu.stream, fixture->x, fixture->y));
    assert_float_equal(float_at(fixture, &fixture->y[63]), 0.5, 0);
    assert_cuda(fixture, cuGraphLaunch, graph, fixture->gpu.stream);
    assert_float_equal(float_at(fixture, &fixture->y[63]), 1.5, 0);
    assert_cuda(fixture, cuGraphExecDestroy, graph);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_launcher_runs_on_any_stream_and_in_a_graph)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
