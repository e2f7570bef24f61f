/* Preparing and running plans. Built twice: for the test driver, and for a real GPU. */
#include <math.h>

#include "tests/api/c/gpu_fixture.h"

static void the_winner_runs_where_it_is_legal_and_the_default_elsewhere(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *add = write_add_family();
    store_winner(add, &fixture->gpu.environment.gpu, "n=64", "TIMES=2");

    const struct {
        const char *shape;
        size_t last;
        const char *match;
        float sum;
    } cases[] = {{"n=64", 63, "exact", 2}, {"n=2^7", 127, "nearest_shape", 2}, {"n=65", 64, "default", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tuner_plan *plan = prepare(fixture, add, cases[i].shape);
        assert_contains(tuner_plan_json(plan), test_format("\"match\":\"%s\"", cases[i].match));
        assert_succeeds(tuner_run, plan, &CALL(i == 0 ? NULL : fixture->gpu.stream, fixture->x, fixture->y));
        assert_float_equal(float_at(fixture, &fixture->y[cases[i].last]), cases[i].sum, 0);
    }

    assert_ptr_equal(prepare(fixture, add, "n=128"), prepare(fixture, add, "N = 2^7"));
    assert_contains(
        tuner_plan_json(prepare(fixture, add, "n=64")),
        test_json("`buffers`:[{`name`:`x`,`role`:`input`,`type`:`f32`,`extents`:[64],`bytes`:256,`alignment`:16},"));
}

static void a_plan_outlasts_a_reload_and_the_next_one_is_new(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *add = write_add_family();
    tuner_plan *plans[2] = {prepare(fixture, add, "n=64")};
    store_winner(add, &fixture->gpu.environment.gpu, "n=64", "TIMES=2");
    assert_succeeds(tuner_reload, fixture->results, add);
    plans[1] = prepare(fixture, add, "n=64");

    for (int i = 0; i < 2; i++) {
        tuner_call call = CALL(fixture->gpu.stream, fixture->x, fixture->y);
        call.flags = TUNER_WAIT;
        assert_succeeds(tuner_run, plans[i], &call);
        assert_float_equal(float_at(fixture, &fixture->y[63]), 1.0F + (float)i, 0);
    }
}

static void scalars_hold_for_one_call(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare(fixture, write_add_family(), "n=4");
    tuner_scalar addend = {"addend", TUNER_SCALAR_REAL, {.real = 2.5}};
    tuner_call call = CALL(fixture->gpu.stream, fixture->x, fixture->y);
    call.scalars = &addend;

    const struct {
        tuner_scalar addend;
        size_t count;
        float sum;
    } cases[] = {{addend, 1, 2.5F}, {addend, 0, 1}, {{"addend", TUNER_SCALAR_INTEGER, {-7}}, 1, -7}, {addend, 1, 2.5F}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        addend = cases[i].addend;
        call.scalar_count = cases[i].count;
        assert_succeeds(tuner_run, plan, &call);
        assert_float_equal(float_at(fixture, &fixture->y[3]), cases[i].sum, 0);
    }

    addend.value.real = 1e39;
    assert_fails(TUNER_ERROR_INVALID, "does not fit in f32", tuner_run, plan, &call);
    addend.value.real = NAN;
    assert_fails(TUNER_ERROR_INVALID, "addend is NaN", tuner_run, plan, &call);
    addend.name = "adend";
    assert_fails(TUNER_ERROR_INVALID, "did you mean \"addend\"?", tuner_run, plan, &call);
}

/* y = x + addend, and then twice y += `later`, which divides by the addend. */
static void assert_follows_scalar(gpu_fixture *fixture, const char *later, float at_2, float at_4) {
    const char *manifest = test_format(
        "{`format`: 1, `name`: `twice`, `source`: `plumbing.cu`, `scalars`: {`addend`: 1.0}, `buffers`: {"
        "  `x`: {`type`: `f32`, `count`: 1, `role`: `input`}, `y`: {`type`: `f32`, `count`: 1, `role`: `output`}},"
        " `steps`: [{`kernel`: `add<1>`, `grid`: 1, `block`: 1, `args`: [`x`, `y`, {`f32`: `addend`}, {`i64`: 0}]},"
        "  {`for`: `i`, `in`: `[1, 2]`, `steps`: [{`kernel`: `add<1>`, `grid`: 1, `block`: 1,"
        "   `args`: [`y`, `y`, {`f32`: `%s`}, {`i64`: 0}]}]}], `reference`: [{`memset`: `y`}]}",
        later);
    tuner_plan *plan = prepare(fixture, write_family(manifest), NULL);
    tuner_scalar addend = {"addend", TUNER_SCALAR_INTEGER, {0}};
    tuner_call call = CALL(fixture->gpu.stream, fixture->x, fixture->y);
    call.scalars = &addend;
    call.scalar_count = 1;

    const int addends[] = {2, 4, 0, 4, 2};
    for (size_t i = 0; i < COUNT_OF(addends); i++) {
        addend.value.integer = addends[i];
        if (addends[i] == 0) {
            assert_fails(TUNER_ERROR_INVALID, "with addend=0", tuner_run, plan, &call);
            continue;
        }
        assert_succeeds(tuner_run, plan, &call);
        assert_float_equal(float_at(fixture, fixture->y), addends[i] == 2 ? at_2 : at_4, 0);
    }
}

static void formulas_follow_a_scalar_also_after_a_refused_call(void **state) {
    assert_follows_scalar(open_gpu(state), "20 / addend", 2 + 10 + 10, 4 + 5 + 5);
}

static void a_formula_may_use_a_scalar_and_a_loops_variable(void **state) {
    assert_follows_scalar(open_gpu(state), "20 * i / addend", 2 + 10 + 20, 4 + 5 + 10);
}

/* Such a plan runs as a graph of the library's own. */
static void a_plan_of_many_launches_follows_its_buffers_and_scalars(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan =
        prepare(fixture,
                write_family(
                    "{`format`: 1, `name`: `chain`, `source`: `plumbing.cu`, `scalars`: {`addend`: 1.0}, `buffers`: {"
                    "  `x`: {`type`: `f32`, `count`: 1, `role`: `input`},"
                    "  `y`: {`type`: `f32`, `count`: 1, `role`: `output`}},"
                    " `steps`: [{`for`: `i`, `in`: `range(4)`, `steps`: [{`if`: `i == 0`, `kernel`: `add<2>`,"
                    "    `id`: `last`, `grid`: 1, `block`: 1, `args`: [`x`, `y`, {`f32`: 50}, {`i64`: 200}]},"
                    "   {`kernel`: `add<1>`, `lane`: `i // 2`, `id`: `last`, `after`: [`last`, `last`], `urgent`: true,"
                    "    `grid`: 1, `block`: 1, `args`: [`y`, `y`, {`f32`: `addend`}, {`i64`: 20}]}]}],"
                    " `reference`: [{`memset`: `y`}]}"),
                NULL);
    CUstream stream = fixture->gpu.stream;
    tuner_call with_scalar = CALL(stream, fixture->y + 1, fixture->y + 2);
    with_scalar.scalars = &(tuner_scalar){"addend", TUNER_SCALAR_INTEGER, {3}};
    with_scalar.scalar_count = 1;

    assert_succeeds(tuner_run, plan, &CALL(stream, fixture->x, fixture->y));
    assert_succeeds(tuner_run, plan, &CALL(stream, fixture->y, fixture->y + 1));
    assert_succeeds(tuner_run, plan, &CALL(stream, fixture->y + 1, fixture->y + 2));
    assert_succeeds(tuner_run, plan, &with_scalar);
    assert_float_equal(float_at(fixture, fixture->y + 1), 104 + 104, 0);
    assert_float_equal(float_at(fixture, fixture->y + 2), 104 + 104 + 112, 0);

    CUgraphExec captured = capture(fixture, plan, &CALL(stream, fixture->y + 2, fixture->y + 3));
    assert_succeeds(tuner_run, plan, &CALL(NULL, fixture->x, fixture->y + 2));
    assert_float_equal(float_at(fixture, fixture->y + 2), 104, 0);
    assert_cuda(fixture, cuGraphLaunch, captured, stream);
    assert_float_equal(float_at(fixture, fixture->y + 3), 104 + 104, 0);
    assert_cuda(fixture, cuGraphExecDestroy, captured);
}

static void constants_are_set_at_each_call_on_each_stream(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *folder = write_family(
        "{`format`: 1, `name`: `weigh`, `source`: `borrowed.cu`, `buffers`: {"
        "  `x`: {`type`: `f32`, `count`: 4, `role`: `input`}, `y`: {`type`: `f32`, `count`: 4, `role`: `output`}},"
        " `steps`: [{`kernel`: `filters::weigh`, `grid`: 1, `block`: 4, `args`: [`x`, `y`, {`i32`: 4}],"
        "   `constants`: {`filters::taps`: `x`}}], `reference`: [{`memset`: `y`}]}");
    test_write(folder, "borrowed.cu", test_read("tests/families/borrowed.cu"));
    tuner_plan *plan = prepare(fixture, folder, NULL);
    error err;
    assert_ok(device_write(&fixture->gpu, (CUdeviceptr)fixture->x, (float[]){1, 2, 3, 4, 5, 6, 7, 8}, 32, &err), err);

    assert_succeeds(tuner_run, plan, &CALL(fixture->gpu.stream, fixture->x, fixture->y));
    assert_succeeds(tuner_run, plan, &CALL(NULL, fixture->x + 4, fixture->y + 4));
    assert_float_equal(float_at(fixture, fixture->y + 3), 16, 0);
    assert_float_equal(float_at(fixture, fixture->y + 7), 64, 0);
}

static void a_wrong_call_is_refused_and_queues_nothing(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare(fixture, write_add_family(), "n=4");

    assert_fails(TUNER_ERROR_INVALID, "add: the buffer x must be aligned to 16 bytes", tuner_run, plan,
                 &CALL(NULL, fixture->x + 1, fixture->y));
    assert_fails(TUNER_ERROR_INVALID, "y must be aligned to 4 bytes", tuner_run, plan,
                 &CALL(NULL, fixture->x, (char *)fixture->y + 2));
    assert_fails(TUNER_ERROR_INVALID, "x is NULL", tuner_run, plan, &CALL(NULL, NULL, fixture->y));
    assert_fails(TUNER_ERROR_INVALID, "takes 2 buffers (x, y), not 1", tuner_run, plan, &CALL(NULL, fixture->x));
    assert_fails(TUNER_ERROR_INVALID, "sizeof(tuner_call)", tuner_run, plan, &(tuner_call){0});
    assert_int_equal(tuner_run(plan, NULL, NULL), TUNER_ERROR_INVALID);
    assert_float_equal(float_at(fixture, fixture->y), 0, 0);

    assert_succeeds(tuner_run, plan, &CALL(NULL, fixture->x + 4, fixture->y + 1));
    assert_float_equal(float_at(fixture, fixture->y + 1), 1, 0);
}

static void a_newer_header_works_until_it_uses_what_is_new(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare(fixture, write_add_family(), "n=4");
    struct {
        tuner_call call;
        void *added;
    } newer = {CALL(NULL, fixture->x, fixture->y), NULL};
    newer.call.size = sizeof newer;

    assert_succeeds(tuner_run, plan, &newer.call);
    newer.added = fixture;
    assert_fails(TUNER_ERROR_INVALID, "newer libtuner", tuner_run, plan, &newer.call);
}

#ifndef ON_REAL_GPU
/* The test driver's graphs hold 64 operations. */
static void a_plan_that_fails_midway_joins_its_lanes(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *folder =
        write_family("{`format`: 1, `name`: `long`, `source`: `plumbing.cu`,"
                     " `buffers`: {`y`: {`type`: `i32`, `count`: 1, `role`: `output`}},"
                     " `steps`: [{`for`: `i`, `in`: `range(100)`, `steps`: [{`memset`: `y`, `lane`: 1}]}],"
                     " `reference`: [{`memset`: `y`}]}");
    tuner_plan *plan = prepare(fixture, folder, NULL);

    CUgraph graph = NULL;
    assert_cuda(fixture, cuStreamBeginCapture, fixture->gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_fails(TUNER_ERROR_DEVICE, "cuMemsetD8Async", tuner_run, plan, &CALL(fixture->gpu.stream, fixture->y));
    assert_cuda(fixture, cuStreamEndCapture, fixture->gpu.stream, &graph);
    assert_cuda(fixture, cuGraphDestroy, graph);
}
#endif

static void what_cannot_be_prepared_says_why(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    const char *add = write_add_family();
    store_winner(add, &fixture->gpu.environment.gpu, "n=64", "TIMES=2");
    tuner_results *results = fixture->results = open_results(NULL);
    tuner_plan *plan = NULL;

    assert_fails(TUNER_ERROR_NOT_FOUND, "sources are not installed", tuner_prepare, results, "add", "n=64", NULL,
                 &plan);
    assert_fails(TUNER_ERROR_NOT_FOUND, "no GPU 99", tuner_prepare, results, add, "n=64", "device=99", &plan);
    assert_fails(TUNER_ERROR_INVALID, "only options are", tuner_prepare, results, add, "n=64", "gpu=H100", &plan);
    assert_fails(TUNER_ERROR_LIMIT, "the grid is 4294967296", tuner_prepare, results, add, "n=2^32", NULL, &plan);

    const char *broken = write_add_family();
    test_write(broken, "plumbing.cu", "nonsense");
    assert_fails(TUNER_ERROR_INVALID, "does not compile", tuner_prepare, results, broken, "n=64", NULL, &plan);
    assert_null(plan);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_winner_runs_where_it_is_legal_and_the_default_elsewhere),
        TEST(a_plan_outlasts_a_reload_and_the_next_one_is_new),
        TEST(scalars_hold_for_one_call),
        TEST(formulas_follow_a_scalar_also_after_a_refused_call),
        TEST(a_formula_may_use_a_scalar_and_a_loops_variable),
        TEST(a_plan_of_many_launches_follows_its_buffers_and_scalars),
        TEST(constants_are_set_at_each_call_on_each_stream),
        TEST(a_wrong_call_is_refused_and_queues_nothing),
        TEST(a_newer_header_works_until_it_uses_what_is_new),
#ifndef ON_REAL_GPU
        TEST(a_plan_that_fails_midway_joins_its_lanes),
#endif
        TEST(what_cannot_be_prepared_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
