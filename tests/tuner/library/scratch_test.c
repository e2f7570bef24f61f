/* Whose scratch a run gets: by stream, graph, caller and thread. Built twice: for the test driver, and for a real GPU.
 */
#include <pthread.h>

#include "tests/tuner/library/bench.h"

enum {
    THREADS = 4,
    RUNS = 50,
    MAX_STREAMS = 64, /* As docs/library.md says. */
    LASTING_STREAMS = 16
};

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

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(each_stream_has_scratch_of_its_own),
        TEST(streams_that_come_and_go_do_not_pile_up_scratch),
        TEST(a_stream_too_many_waits_for_its_scratch_and_spares_a_capture),
        TEST(the_callers_scratch_is_cleared_unless_it_is_kept),
        TEST(each_graph_has_scratch_of_its_own),
        TEST(a_destroyed_graph_passes_its_scratch_on),
        TEST(threads_prepare_and_run_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
