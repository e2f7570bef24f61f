/* Whose scratch a run gets: by stream, graph, caller and thread. Built twice: for the test driver, and for a real GPU.
 */
#include <pthread.h>

#include "tests/api/c/gpu_fixture.h"

enum {
    THREADS = 4,
    RUNS = 50,
    MAX_STREAMS = 64, /* As docs/library.md says. */
    LASTING_STREAMS = 16
};

static CUstream new_stream(const gpu_fixture *fixture) {
    CUstream stream = NULL;
    assert_cuda(fixture, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

/* Its one buffer gets the number of runs on its scratch. It counts on a lane, and copies on another. */
static tuner_plan *prepare_counter(gpu_fixture *fixture) {
    return prepare(fixture,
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
static tuner_plan *prepare_plain_counter(gpu_fixture *fixture) {
    return prepare(fixture,
                   write_family("{`format`: 1, `name`: `counter`, `source`: `plumbing.cu`, `scalars`: {`us`: 30},"
                                " `buffers`: {`count`: {`type`: `i32`, `count`: 1, `role`: `output`},"
                                "  `runs`: {`type`: `i32`, `count`: 1, `role`: `scratch`, `zeroed`: true}},"
                                " `steps`: [{`kernel`: `count_runs`, `grid`: 1, `block`: 1,"
                                "   `args`: [`runs`, `count`, {`i64`: `us`}]}], `reference`: [{`memset`: `count`}]}"),
                   NULL);
}

static int count_on(const gpu_fixture *fixture, tuner_plan *plan, CUstream stream) {
    assert_succeeds(tuner_run, plan, &CALL(stream, fixture->y));
    return int_at(fixture, fixture->y);
}

static void each_stream_has_scratch_of_its_own(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare_counter(fixture);
    CUstream other = new_stream(fixture);

    assert_int_equal(count_on(fixture, plan, fixture->gpu.stream), 1);
    assert_int_equal(count_on(fixture, plan, fixture->gpu.stream), 2);
    assert_int_equal(count_on(fixture, plan, other), 1);
    assert_int_equal(count_on(fixture, plan, NULL), 1);
    assert_int_equal(count_on(fixture, plan, other), 2);
    assert_cuda(fixture, cuStreamDestroy, other);
}

static void streams_that_come_and_go_do_not_pile_up_scratch(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare_counter(fixture);
    for (int i = 0; i < MAX_STREAMS + 3; i++) {
        CUstream stream = new_stream(fixture);
        assert_int_equal(count_on(fixture, plan, stream), 1 + i / MAX_STREAMS);
        assert_cuda(fixture, cuStreamDestroy, stream);
    }
}

static void a_stream_too_many_waits_for_its_scratch_and_spares_a_capture(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare_plain_counter(fixture);
    CUstream streams[MAX_STREAMS + 1];
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        streams[i] = new_stream(fixture);
    }
    for (size_t i = 0; i < MAX_STREAMS; i++) {
        count_on(fixture, plan, streams[i]);
    }

    /* The stream that is to lose its scratch is still counting when it does. */
    tuner_scalar slow = {.name = "us", .kind = TUNER_SCALAR_INTEGER, .value.integer = 300000};
    for (size_t i = LASTING_STREAMS; i < MAX_STREAMS; i++) {
        tuner_call call = CALL(streams[i], fixture->x + i);
        call.scalars = &slow;
        call.scalar_count = i == LASTING_STREAMS;
        assert_succeeds(tuner_run, plan, &call);
    }

    CUgraph graph = NULL;
    assert_cuda(fixture, cuStreamBeginCapture, fixture->gpu.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    assert_succeeds(tuner_run, plan, &CALL(streams[MAX_STREAMS], fixture->y));
    assert_cuda(fixture, cuStreamEndCapture, fixture->gpu.stream, &graph);
    assert_int_equal(int_at(fixture, fixture->y), 3);

    assert_cuda(fixture, cuGraphDestroy, graph);
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        assert_cuda(fixture, cuStreamDestroy, streams[i]);
    }
}

static void the_callers_scratch_is_cleared_unless_it_is_kept(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare_counter(fixture);
    tuner_call call = CALL(fixture->gpu.stream, fixture->y);
    call.scratch_bytes = tuner_plan_scratch_bytes(plan);
    assert_int_equal(call.scratch_bytes, 256 + 512);
    assert_cuda(fixture, cuMemAlloc, (CUdeviceptr *)&call.scratch, call.scratch_bytes);
    assert_cuda(fixture, cuMemsetD8Async, (CUdeviceptr)call.scratch, 0x55, call.scratch_bytes, call.stream);

    for (int run = 0; run < 4; run++) {
        call.flags = run % 2 ? TUNER_SCRATCH_KEPT : 0;
        assert_succeeds(tuner_run, plan, &call);
        assert_int_equal(int_at(fixture, fixture->y), 1 + run % 2);
    }
    assert_int_equal(count_on(fixture, plan, fixture->gpu.stream), 1);

    call.scratch_bytes--;
    assert_fails(TUNER_ERROR_INVALID, "needs 768 bytes of scratch, not 767", tuner_run, plan, &call);
    device_free(&fixture->gpu, (CUdeviceptr)call.scratch);
    call.scratch_bytes++;
    call.scratch = fixture->x + 4;
    assert_fails(TUNER_ERROR_INVALID, "aligned to 256", tuner_run, plan, &call);
}

static void each_graph_has_scratch_of_its_own(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare_counter(fixture);
    CUstream stream = fixture->gpu.stream;
    assert_int_equal(count_on(fixture, plan, stream), 1);
    CUgraphExec first = capture(fixture, plan, &CALL(stream, fixture->x));
    CUgraphExec second = capture(fixture, plan, &CALL(stream, fixture->x + 1));
    assert_int_equal(int_at(fixture, fixture->x), 0);

    for (int run = 1; run <= 3; run++) {
        assert_cuda(fixture, cuGraphLaunch, first, stream);
        assert_cuda(fixture, cuGraphLaunch, second, stream);
        assert_int_equal(count_on(fixture, plan, stream), run + 1);
        assert_int_equal(int_at(fixture, fixture->x), run);
        assert_int_equal(int_at(fixture, fixture->x + 1), run);
    }

    /* One graph goes before the library's handle, and one after. */
    assert_cuda(fixture, cuGraphExecDestroy, first);
    tuner_close(fixture->results);
    fixture->results = NULL;
    assert_cuda(fixture, cuGraphExecDestroy, second);
}

/* The driver lets go of a graph's objects in its own time, so this allows it many turns. */
static void a_destroyed_graph_passes_its_scratch_on(void **state) {
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *plan = prepare_counter(fixture);
    for (int turn = 0; turn < 200 && int_at(fixture, fixture->x) < 2; turn++) {
        CUgraphExec graph = capture(fixture, plan, &CALL(fixture->gpu.stream, fixture->x));
        assert_cuda(fixture, cuGraphLaunch, graph, fixture->gpu.stream);
        assert_cuda(fixture, cuGraphExecDestroy, graph);
    }
    assert_int_equal(int_at(fixture, fixture->x), 2);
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
    gpu_fixture *fixture = open_gpu(state);
    tuner_plan *counter = prepare_counter(fixture);
    const char *add = write_add_family();

    job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        jobs[i] = (job){fixture->results,
                        add,
                        counter,
                        {new_stream(fixture), fixture->gpu.stream},
                        {fixture->x + i, fixture->y},
                        .cuda = &fixture->gpu.cuda};
        assert_int_equal(pthread_create(&threads[i], NULL, do_job, &jobs[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    }

    assert_int_equal(int_at(fixture, fixture->y), THREADS * RUNS);
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(jobs[i].without_context, TUNER_ERROR_INVALID);
        assert_int_equal(jobs[i].failures, 0);
        assert_null(jobs[i].left_current);
        assert_ptr_equal(jobs[i].prepared, prepare(fixture, add, "n=8"));
        assert_int_equal(int_at(fixture, fixture->x + i), RUNS);
        assert_cuda(fixture, cuStreamDestroy, jobs[i].streams[0]);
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
