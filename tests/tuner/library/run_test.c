/* Preparing and running plans. Built twice: for the test driver, and for a real GPU. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "kernels/cuda/device.h"
#include "tests/tuner/library/calls.h"

enum {
    COUNT = 128,
    THREADS = 4,
    RUNS = 50,
    MAX_STREAMS = 64, /* As docs/library.md says. */
    LASTING_STREAMS = 16
};

typedef struct {
    device gpu;
    tuner_results *results;
    float *x; /* COUNT zeros, and then room for COUNT more, which is y. */
    float *y;
} bench;

static int set_up(void **state) {
    *state = calloc(1, sizeof(bench));
    return *state ? 0 : 1;
}

static int tear_down(void **state) {
    bench *bench = *state;
    tuner_close(bench->results);
    device_free(&bench->gpu, (CUdeviceptr)bench->x);
    device_close(&bench->gpu);
    free(bench);
    return 0;
}

static bench *open_gpu(void **state) {
#ifdef ON_REAL_GPU
    require_gpu();
#else
    load_test_driver();
#endif
    bench *bench = *state;
    error err;
    CUdeviceptr memory = 0;
    size_t bytes = sizeof(float) * 2 * COUNT;
    assert_ok(device_open(0, &bench->gpu, &err) && device_allocate(&bench->gpu, bytes, &memory, &err) &&
                  device_set(&bench->gpu, memory, 0, bytes, &err) && device_wait(&bench->gpu, &err),
              err);
    bench->x = (float *)memory;
    bench->y = bench->x + COUNT;
    return bench;
}

#define assert_cuda(bench, function, ...) assert_int_equal((bench)->gpu.cuda.function(__VA_ARGS__), CUDA_SUCCESS)

static tuner_plan *prepare(bench *bench, const char *family, const char *shape) {
    bench->results = bench->results ? bench->results : open_results(NULL);
    tuner_plan *plan = NULL;
    assert_succeeds(tuner_prepare, bench->results, family, shape, NULL, &plan);
    return plan;
}

#define CALL(on, ...)                                                                                                  \
    ((tuner_call){.size = sizeof(tuner_call),                                                                          \
                  .buffers = (void *[]){__VA_ARGS__},                                                                  \
                  .buffer_count = COUNT_OF(((void *[]){__VA_ARGS__})),                                                 \
                  .stream = (on)})

static void fetch(const bench *bench, const void *address, void *word) {
    assert_int_equal(bench->gpu.cuda.cuCtxSynchronize(), CUDA_SUCCESS);
    assert_cuda(bench, cuMemcpyDtoH, word, (CUdeviceptr)address, 4);
}

static float float_at(const bench *bench, const float *address) {
    float number = 0;
    fetch(bench, address, &number);
    return number;
}

static int int_at(const bench *bench, const void *address) {
    int number = 0;
    fetch(bench, address, &number);
    return number;
}

static CUstream new_stream(const bench *bench) {
    CUstream stream = NULL;
    assert_cuda(bench, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

/* Its one buffer gets the number of runs on its scratch. It counts on a lane, and copies on another. */
static tuner_plan *prepare_counter(bench *bench) {
    return prepare(bench,
                   write_family("{`format`: 1, `name`: `counter`, `source`: `plumbing.cu`, `scalars`: {`us`: 30},"
                                " `buffers`: {"
                                "  `count`: {`type`: `i32`, `count`: 1, `role`: `output`},"
                                "  `staged`: {`type`: `i32`, `count`: 100, `role`: `scratch`},"
                                "  `runs`: {`type`: `i32`, `count`: 1, `role`: `scratch`, `zeroed`: true}},"
                                " `steps`: [{`kernel`: `count_runs`, `grid`: 1, `block`: 1, `lane`: 1, `id`: `counted`,"
                                "   `args`: [`runs`, `staged`, {`i64`: `us`}]},"
                                "  {`copy`: `staged`, `to`: `count`, `count`: 1, `after`: [`counted`]}],"
                                " `reference`: [{`memset`: `count`}]}"),
                   NULL);
}

/* The same in one launch, on the caller's stream. A lane is a stream of the workspace's, and would order its runs. */
static tuner_plan *prepare_plain_counter(bench *bench) {
    return prepare(bench,
                   write_family("{`format`: 1, `name`: `counter`, `source`: `plumbing.cu`, `scalars`: {`us`: 30},"
                                " `buffers`: {`count`: {`type`: `i32`, `count`: 1, `role`: `output`},"
                                "  `runs`: {`type`: `i32`, `count`: 1, `role`: `scratch`, `zeroed`: true}},"
                                " `steps`: [{`kernel`: `count_runs`, `grid`: 1, `block`: 1,"
                                "   `args`: [`runs`, `count`, {`i64`: `us`}]}], `reference`: [{`memset`: `count`}]}"),
                   NULL);
}

static int count_on(const bench *bench, tuner_plan *plan, CUstream stream) {
    assert_succeeds(tuner_run, plan, &CALL(stream, bench->y));
    return int_at(bench, bench->y);
}

static CUgraphExec capture(const bench *bench, tuner_plan *plan, const tuner_call *call) {
    CUgraph graph = NULL;
    CUgraphExec result = NULL;
    assert_cuda(bench, cuStreamBeginCapture, call->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_succeeds(tuner_run, plan, call);
    assert_cuda(bench, cuStreamEndCapture, call->stream, &graph);
    assert_cuda(bench, cuGraphInstantiate, &result, graph, 0);
    assert_cuda(bench, cuGraphDestroy, graph);
    return result;
}

static void the_winner_runs_where_it_is_legal_and_the_default_elsewhere(void **state) {
    bench *bench = open_gpu(state);
    const char *add = write_add_family();
    store_winner(add, &bench->gpu.environment.gpu, "n=64", "TIMES=2");

    const struct {
        const char *shape;
        size_t last;
        const char *match;
        float sum;
    } cases[] = {{"n=64", 63, "exact", 2}, {"n=2^7", 127, "nearest_shape", 2}, {"n=65", 64, "default", 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        tuner_plan *plan = prepare(bench, add, cases[i].shape);
        assert_contains(tuner_plan_json(plan), test_format("\"match\":\"%s\"", cases[i].match));
        assert_succeeds(tuner_run, plan, &CALL(i == 0 ? NULL : bench->gpu.stream, bench->x, bench->y));
        assert_float_equal(float_at(bench, &bench->y[cases[i].last]), cases[i].sum, 0);
    }

    assert_ptr_equal(prepare(bench, add, "n=128"), prepare(bench, add, "N = 2^7"));
    assert_contains(tuner_plan_json(prepare(bench, add, "n=64")),
                    test_json("`buffers`:[{`name`:`x`,`role`:`input`,`type`:`f32`,`extents`:[64],`alignment`:16},"));
}

static void a_winner_of_other_sources_is_not_called_verified(void **state) {
    bench *bench = open_gpu(state);
    const char *add = write_add_family();
    store_winner(add, &bench->gpu.environment.gpu, "n=64", "TIMES=2");
    test_write(add, "common.cuh", test_format("%s// Edited.\n", test_read(test_format("%s/common.cuh", add))));

    assert_contains(tuner_plan_json(prepare(bench, add, "n=64")), "\"verified\":false,\"stale\":true");
}

static void scalars_hold_for_one_call(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare(bench, write_add_family(), "n=4");
    tuner_scalar addend = {"addend", TUNER_SCALAR_REAL, {.real = 2.5}};
    tuner_call call = CALL(bench->gpu.stream, bench->x, bench->y);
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
        assert_float_equal(float_at(bench, &bench->y[3]), cases[i].sum, 0);
    }

    addend.value.real = 1e39;
    assert_fails(TUNER_ERROR_INVALID, "does not fit in f32", tuner_run, plan, &call);
    addend.value.real = NAN;
    assert_fails(TUNER_ERROR_INVALID, "addend is not finite", tuner_run, plan, &call);
    addend.name = "adend";
    assert_fails(TUNER_ERROR_INVALID, "did you mean \"addend\"?", tuner_run, plan, &call);
}

/* Such a plan runs as a graph of the library's own. */
static void a_plan_of_many_launches_follows_its_buffers_and_scalars(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan =
        prepare(bench,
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
    CUstream stream = bench->gpu.stream;
    tuner_call with_scalar = CALL(stream, bench->y + 1, bench->y + 2);
    with_scalar.scalars = &(tuner_scalar){"addend", TUNER_SCALAR_INTEGER, {3}};
    with_scalar.scalar_count = 1;

    assert_succeeds(tuner_run, plan, &CALL(stream, bench->x, bench->y));
    assert_succeeds(tuner_run, plan, &CALL(stream, bench->y, bench->y + 1));
    assert_succeeds(tuner_run, plan, &CALL(stream, bench->y + 1, bench->y + 2));
    assert_succeeds(tuner_run, plan, &with_scalar);
    assert_float_equal(float_at(bench, bench->y + 1), 104 + 104, 0);
    assert_float_equal(float_at(bench, bench->y + 2), 104 + 104 + 112, 0);

    CUgraphExec captured = capture(bench, plan, &CALL(stream, bench->y + 2, bench->y + 3));
    assert_succeeds(tuner_run, plan, &CALL(NULL, bench->x, bench->y + 2));
    assert_float_equal(float_at(bench, bench->y + 2), 104, 0);
    assert_cuda(bench, cuGraphLaunch, captured, stream);
    assert_float_equal(float_at(bench, bench->y + 3), 104 + 104, 0);
    assert_cuda(bench, cuGraphExecDestroy, captured);
}

static void constants_are_set_at_each_call_on_each_stream(void **state) {
    bench *bench = open_gpu(state);
    const char *folder = write_family(
        "{`format`: 1, `name`: `weigh`, `source`: `borrowed.cu`, `buffers`: {"
        "  `x`: {`type`: `f32`, `count`: 4, `role`: `input`}, `y`: {`type`: `f32`, `count`: 4, `role`: `output`}},"
        " `steps`: [{`kernel`: `filters::weigh`, `grid`: 1, `block`: 4, `args`: [`x`, `y`, {`i32`: 4}],"
        "   `constants`: {`filters::taps`: `x`}}], `reference`: [{`memset`: `y`}]}");
    test_write(folder, "borrowed.cu", test_read("tests/families/borrowed.cu"));
    tuner_plan *plan = prepare(bench, folder, NULL);
    error err;
    assert_ok(device_write(&bench->gpu, (CUdeviceptr)bench->x, (float[]){1, 2, 3, 4, 5, 6, 7, 8}, 32, &err), err);

    assert_succeeds(tuner_run, plan, &CALL(bench->gpu.stream, bench->x, bench->y));
    assert_succeeds(tuner_run, plan, &CALL(NULL, bench->x + 4, bench->y + 4));
    assert_float_equal(float_at(bench, bench->y + 3), 16, 0);
    assert_float_equal(float_at(bench, bench->y + 7), 64, 0);
}

static void a_wrong_call_is_refused_and_queues_nothing(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare(bench, write_add_family(), "n=4");

    assert_fails(TUNER_ERROR_INVALID, "add: the buffer x must be aligned to 16 bytes", tuner_run, plan,
                 &CALL(NULL, bench->x + 1, bench->y));
    assert_fails(TUNER_ERROR_INVALID, "y must be aligned to 4 bytes", tuner_run, plan,
                 &CALL(NULL, bench->x, (char *)bench->y + 2));
    assert_fails(TUNER_ERROR_INVALID, "x is NULL", tuner_run, plan, &CALL(NULL, NULL, bench->y));
    assert_fails(TUNER_ERROR_INVALID, "takes 2 buffers (x, y), not 1", tuner_run, plan, &CALL(NULL, bench->x));
    assert_fails(TUNER_ERROR_INVALID, "sizeof(tuner_call)", tuner_run, plan, &(tuner_call){0});
    assert_int_equal(tuner_run(plan, NULL, NULL), TUNER_ERROR_INVALID);
    assert_float_equal(float_at(bench, bench->y), 0, 0);

    assert_succeeds(tuner_run, plan, &CALL(NULL, bench->x + 4, bench->y + 1));
    assert_float_equal(float_at(bench, bench->y + 1), 1, 0);
}

static void a_newer_header_works_until_it_uses_what_is_new(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare(bench, write_add_family(), "n=4");
    struct {
        tuner_call call;
        void *added;
    } newer = {CALL(NULL, bench->x, bench->y), NULL};
    newer.call.size = sizeof newer;

    assert_succeeds(tuner_run, plan, &newer.call);
    newer.added = bench;
    assert_fails(TUNER_ERROR_INVALID, "newer libtuner", tuner_run, plan, &newer.call);
}

static void each_stream_has_scratch_of_its_own(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare_counter(bench);
    CUstream other = new_stream(bench);

    assert_int_equal(count_on(bench, plan, bench->gpu.stream), 1);
    assert_int_equal(count_on(bench, plan, bench->gpu.stream), 2);
    assert_int_equal(count_on(bench, plan, other), 1);
    assert_int_equal(count_on(bench, plan, NULL), 1);
    assert_int_equal(count_on(bench, plan, other), 2);
    assert_cuda(bench, cuStreamDestroy, other);
}

static void streams_that_come_and_go_do_not_pile_up_scratch(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare_counter(bench);
    for (int i = 0; i < MAX_STREAMS + 3; i++) {
        CUstream stream = new_stream(bench);
        assert_int_equal(count_on(bench, plan, stream), 1 + i / MAX_STREAMS);
        assert_cuda(bench, cuStreamDestroy, stream);
    }
}

static void a_stream_too_many_waits_for_its_scratch_and_spares_a_capture(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare_plain_counter(bench);
    CUstream streams[MAX_STREAMS + 1];
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        streams[i] = new_stream(bench);
    }
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        count_on(bench, plan, streams[i]);
    }

    /* The stream that is to lose its scratch is still counting when it does. */
    tuner_scalar slow = {.name = "us", .kind = TUNER_SCALAR_INTEGER, .value.integer = 300000};
    for (size_t i = LASTING_STREAMS; i < MAX_STREAMS; i++) {
        tuner_call call = CALL(streams[i], bench->x + i);
        call.scalars = &slow;
        call.scalar_count = i == LASTING_STREAMS;
        assert_succeeds(tuner_run, plan, &call);
    }

    CUgraph graph = NULL;
    assert_cuda(bench, cuStreamBeginCapture, bench->gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_succeeds(tuner_run, plan, &CALL(streams[MAX_STREAMS], bench->y));
    assert_cuda(bench, cuStreamEndCapture, bench->gpu.stream, &graph);
    assert_int_equal(int_at(bench, bench->y), 3);

    assert_cuda(bench, cuGraphDestroy, graph);
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        assert_cuda(bench, cuStreamDestroy, streams[i]);
    }
}

#ifndef ON_REAL_GPU
/* The test driver's graphs hold 64 operations. */
static void a_plan_that_fails_midway_joins_its_lanes(void **state) {
    bench *bench = open_gpu(state);
    const char *folder =
        write_family("{`format`: 1, `name`: `long`, `source`: `plumbing.cu`,"
                     " `buffers`: {`y`: {`type`: `i32`, `count`: 1, `role`: `output`}},"
                     " `steps`: [{`for`: `i`, `in`: `range(100)`, `steps`: [{`memset`: `y`, `lane`: 1}]}],"
                     " `reference`: [{`memset`: `y`}]}");
    tuner_plan *plan = prepare(bench, folder, NULL);

    CUgraph graph = NULL;
    assert_cuda(bench, cuStreamBeginCapture, bench->gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_fails(TUNER_ERROR_DEVICE, "cuMemsetD8Async", tuner_run, plan, &CALL(bench->gpu.stream, bench->y));
    assert_cuda(bench, cuStreamEndCapture, bench->gpu.stream, &graph);
    assert_cuda(bench, cuGraphDestroy, graph);
}
#endif

static void the_callers_scratch_is_cleared_unless_it_is_kept(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare_counter(bench);
    tuner_call call = CALL(bench->gpu.stream, bench->y);
    call.scratch_bytes = tuner_plan_scratch_bytes(plan);
    assert_int_equal(call.scratch_bytes, 256 + 512);
    assert_cuda(bench, cuMemAlloc, (CUdeviceptr *)&call.scratch, call.scratch_bytes);
    assert_cuda(bench, cuMemsetD8Async, (CUdeviceptr)call.scratch, 0x55, call.scratch_bytes, call.stream);

    for (int run = 0; run < 4; run++) {
        call.flags = run % 2 ? TUNER_SCRATCH_KEPT : 0;
        assert_succeeds(tuner_run, plan, &call);
        assert_int_equal(int_at(bench, bench->y), 1 + run % 2);
    }
    assert_int_equal(count_on(bench, plan, bench->gpu.stream), 1);

    call.scratch_bytes--;
    assert_fails(TUNER_ERROR_INVALID, "needs 768 bytes of scratch, not 767", tuner_run, plan, &call);
    device_free(&bench->gpu, (CUdeviceptr)call.scratch);
    call.scratch_bytes++;
    call.scratch = bench->x + 4;
    assert_fails(TUNER_ERROR_INVALID, "aligned to 256", tuner_run, plan, &call);
}

static void each_graph_has_scratch_of_its_own(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare_counter(bench);
    CUstream stream = bench->gpu.stream;
    assert_int_equal(count_on(bench, plan, stream), 1);
    CUgraphExec first = capture(bench, plan, &CALL(stream, bench->x));
    CUgraphExec second = capture(bench, plan, &CALL(stream, bench->x + 1));
    assert_int_equal(int_at(bench, bench->x), 0);

    for (int run = 1; run <= 3; run++) {
        assert_cuda(bench, cuGraphLaunch, first, stream);
        assert_cuda(bench, cuGraphLaunch, second, stream);
        assert_int_equal(count_on(bench, plan, stream), run + 1);
        assert_int_equal(int_at(bench, bench->x), run);
        assert_int_equal(int_at(bench, bench->x + 1), run);
    }

    /* One graph goes before the library's handle, and one after. */
    assert_cuda(bench, cuGraphExecDestroy, first);
    tuner_close(bench->results);
    bench->results = NULL;
    assert_cuda(bench, cuGraphExecDestroy, second);
}

/* The driver lets go of a graph's objects in its own time, so this allows it many turns. */
static void a_destroyed_graph_passes_its_scratch_on(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *plan = prepare_counter(bench);
    for (int turn = 0; turn < 200 && int_at(bench, bench->x) < 2; turn++) {
        CUgraphExec graph = capture(bench, plan, &CALL(bench->gpu.stream, bench->x));
        assert_cuda(bench, cuGraphLaunch, graph, bench->gpu.stream);
        assert_cuda(bench, cuGraphExecDestroy, graph);
    }
    assert_int_equal(int_at(bench, bench->x), 2);
}

typedef struct {
    tuner_results *results;
    const char *add;
    tuner_plan *counter;
    CUstream streams[2];
    float *counts[2];
    const cuda_driver *cuda;

    tuner_plan *prepared;
    tuner_status without_context;
    int failures;
    CUcontext left_current;
} job;

/* The thread has no context, and must have none afterwards. */
static void *do_job(void *argument) {
    job *job = argument;
    job->without_context = tuner_prepare(job->results, job->add, "n=8", NULL, &job->prepared, NULL);
    job->failures = tuner_prepare(job->results, job->add, "n=8", "device=0", &job->prepared, NULL) != TUNER_OK;
    for (int i = 0; i < 2 * RUNS; i++) {
        job->failures += tuner_run(job->counter, &CALL(job->streams[i % 2], job->counts[i % 2]), NULL) != TUNER_OK;
    }
    job->cuda->cuCtxGetCurrent(&job->left_current);
    return NULL;
}

static void threads_prepare_and_run_at_once(void **state) {
    bench *bench = open_gpu(state);
    tuner_plan *counter = prepare_counter(bench);
    const char *add = write_add_family();

    job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (job){
            bench->results,          add, counter, {new_stream(bench), bench->gpu.stream}, {bench->x + i, bench->y},
            .cuda = &bench->gpu.cuda};
        assert_int_equal(pthread_create(&threads[i], NULL, do_job, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }

    assert_int_equal(int_at(bench, bench->y), THREADS * RUNS);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(jobs[i].without_context, TUNER_ERROR_INVALID);
        assert_int_equal(jobs[i].failures, 0);
        assert_null(jobs[i].left_current);
        assert_ptr_equal(jobs[i].prepared, prepare(bench, add, "n=8"));
        assert_int_equal(int_at(bench, bench->x + i), RUNS);
        assert_cuda(bench, cuStreamDestroy, jobs[i].streams[0]);
    }
}

static void what_cannot_be_prepared_says_why(void **state) {
    bench *bench = open_gpu(state);
    const char *add = write_add_family();
    store_winner(add, &bench->gpu.environment.gpu, "n=64", "TIMES=2");
    tuner_results *results = bench->results = open_results(NULL);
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

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_winner_runs_where_it_is_legal_and_the_default_elsewhere),
        TEST(a_winner_of_other_sources_is_not_called_verified),
        TEST(scalars_hold_for_one_call),
        TEST(a_plan_of_many_launches_follows_its_buffers_and_scalars),
        TEST(constants_are_set_at_each_call_on_each_stream),
        TEST(a_wrong_call_is_refused_and_queues_nothing),
        TEST(a_newer_header_works_until_it_uses_what_is_new),
        TEST(each_stream_has_scratch_of_its_own),
        TEST(streams_that_come_and_go_do_not_pile_up_scratch),
        TEST(a_stream_too_many_waits_for_its_scratch_and_spares_a_capture),
#ifndef ON_REAL_GPU
        TEST(a_plan_that_fails_midway_joins_its_lanes),
#endif
        TEST(the_callers_scratch_is_cleared_unless_it_is_kept),
        TEST(each_graph_has_scratch_of_its_own),
        TEST(a_destroyed_graph_passes_its_scratch_on),
        TEST(threads_prepare_and_run_at_once),
        TEST(what_cannot_be_prepared_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
