/* What happens to a worker from outside, and a limit that has been raised since, are not held against a variant. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"
#include "tuner/workers/compile_pool.h"

/* One kernel, in a pool of one worker. */
typedef struct {
    compiler compiler;
    source file;
    compile_pool *pool;
    compile_batch batch;
} compilation;

/* The header keeps the compiler busy for several looks at it, and takes far over 20 MB. */
static void start_compiling(compilation *result, double limit_s) {
    static const char content[] = "#include <cuda/std/complex>\n__global__ void k() {}\n";
    *result = (compilation){.file = {.path = "k.cu", .content = content, .digest = digest_of(content, sizeof content)}};
    plan asked = {.kernels = {.items = &(plan_kernel){.source = &result->file, .name = "k"}, .count = 1}};
    error err;
    assert_ok(compiler_open(&result->compiler, &err) &&
                  (result->pool = compile_pool_create(&result->compiler, 1, limit_s, &err)) &&
                  compile_pool_submit(result->pool, &asked, 90, &result->batch, &err),
              err);
}

/* The worker gets the signal at each of the first so many looks at it. */
static compile_job finish_compiling(compilation *compilation, int signal, int times) {
    error err;
    for (int sent = 0; !compile_batch_is_settled(&compilation->batch); sent++) {
        assert_ok(compile_pool_advance(compilation->pool, -1, &err), err);
        if (sent < times && !compile_batch_is_settled(&compilation->batch)) {
            assert_int_equal(kill(process_oldest_child(getpid()), signal), 0);
        }
    }

    compile_job job = *compilation->batch.items[0];
    job.detail = test_format("%s", job.detail);
    free(compilation->batch.items);
    compile_pool_free(compilation->pool);
    compiler_close(&compilation->compiler);
    return job;
}

static compile_job compile_under_signals(int signal, int times) {
    setenv("TUNER_CACHE", test_folder(), true);
    compilation compilation;
    start_compiling(&compilation, 300);
    return finish_compiling(&compilation, signal, times);
}

/* Slurm, `timeout` and systemd signal every process of a job. */
static void a_compiler_leaves_sigterm_to_its_parent(void **state) {
    (void)state;
    assert_int_equal(compile_under_signals(SIGTERM, INT32_MAX).outcome, OUTCOME_OK);
}

static void a_compiler_that_dies_has_a_second_try_and_only_its_own_fault_lasts(void **state) {
    (void)state;
    assert_int_equal(compile_under_signals(SIGKILL, 1).outcome, OUTCOME_OK);

    compile_job killed = compile_under_signals(SIGKILL, INT32_MAX);
    assert_contains(killed.detail, "the compiler died with signal 9");
    assert_true(killed.is_transient);

    /* With cmocka's handler, the worker would live on and run the remaining tests. */
    signal(SIGILL, SIG_DFL);
    assert_int_equal(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), 0);
    compile_job crashed = compile_under_signals(SIGILL, INT32_MAX);
    assert_contains(crashed.detail, "the compiler died with signal 4");
    assert_int_equal(crashed.outcome, OUTCOME_COMPILE_ERROR);
    assert_false(crashed.is_transient);
}

static void a_compiler_that_overruns_is_gone_when_its_job_is_settled(void **state) {
    (void)state;
    setenv("TUNER_CACHE", test_folder(), true);
    compilation compilation;
    start_compiling(&compilation, 1e-3);
    error err;
    while (!compile_batch_is_settled(&compilation.batch)) {
        assert_ok(compile_pool_advance(compilation.pool, -1, &err), err);
    }
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(finish_compiling(&compilation, 0, 0).outcome, OUTCOME_TIMEOUT);
}

static void a_lack_of_memory_is_not_taken_for_a_mistake_in_the_source(void **state) {
    (void)state;
    if (sanitizer_runtime()[0]) {
        skip(); /* Its allocator ends the process instead. */
    }
    setenv("TUNER_CACHE", test_folder(), true);
    compilation compilation;
    start_compiling(&compilation, 300);

    struct rlimit usual;
    assert_int_equal(getrlimit(RLIMIT_AS, &usual), 0);
    rlim_t used = strtoul(test_read("/proc/self/statm"), NULL, 10) * (rlim_t)getpagesize();
    assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){used + (20 << 20), usual.rlim_max}), 0);
    compile_job starved = finish_compiling(&compilation, 0, 0);
    assert_int_equal(setrlimit(RLIMIT_AS, &usual), 0);
    assert_contains(starved.detail, "out of memory");
    assert_true(starved.is_transient);
}

static const char *tune_with(const char *folder, const char *option) {
    return assert_exit(run_tuner("tune", folder, "--no-profile", option), 0).out;
}

static void a_killed_compile_is_tried_in_the_next_run_and_a_time_out_under_a_longer_limit(void **state) {
    (void)state;
    use_test_driver();
    const char changes[] = "{`parameters`: {`FAULT`: [`none`], `US`: [20], `COMPILE_FOREVER`: [0%s]},"
                           " `macros`: [`COMPILE_FOREVER`]}";
    const char *folder = write_family(negate_manifest(test_format(changes, "")));
    tune_with(folder, NULL);
    test_write(folder, "family.json", negate_manifest(test_format(changes, ", 1")));

    /* Only that compiler uses up its processor time. An ignored SIGCHLD must not hide how it ended. */
    process_result killed =
        run_program("env", "--ignore-signal=CHLD", "prlimit", "--cpu=2", TUNER_BINARY, "tune", folder, "--no-profile");
    assert_contains(assert_exit(killed, 0).out, "compile_error: the compiler died with signal 9");

    assert_contains(tune_with(folder, "--compile-timeout=333.3333ms"), "\n1 new trials");
    assert_contains(tune_with(folder, "--compile-timeout=333.3333ms"), "\n0 new trials");
    assert_contains(tune_with(folder, "--compile-timeout=400ms"), "\n1 new trials");
    assert_trial(folder, "COMPILE_FOREVER=1", OUTCOME_TIMEOUT, "still compiling after 0.4 s");
}

static void a_run_that_timed_out_is_tried_again_only_under_a_longer_limit(void **state) {
    (void)state;
    use_test_driver();
    const char *folder = write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`, `hang`], `US`: [20]}}"));
    tune_with(folder, "--timeout=2s");
    assert_contains(tune_with(folder, "--timeout=2s"), "\n0 new trials");
    assert_contains(tune_with(folder, "--timeout=2.5s"), "\n1 new trials");
    assert_trial(folder, "FAULT=hang", OUTCOME_TIMEOUT, "still running after 2.5 s");
}

static void a_fault_of_the_hardware_stops_the_run_and_bars_no_variant(void **state) {
    (void)state;
    use_test_driver();
    const char changes[] = "{`parameters`: {`FAULT`: [`none`%s], `US`: [20]}}";
    const char *folder = write_family(negate_manifest(test_format(changes, "")));
    tune_with(folder, NULL);
    test_write(folder, "family.json", negate_manifest(test_format(changes, ", `null_write`")));

    setenv("TEST_DRIVER_BAD_MEMORY", "1", true);
    assert_contains(assert_exit(run_tuner("tune", folder), 1).err, "the GPU's hardware failed");
    unsetenv("TEST_DRIVER_BAD_MEMORY");
    assert_contains(tune_with(folder, NULL), "\n1 new trials");
}

static void a_channel_does_not_take_the_place_of_a_closed_stream(void **state) {
    (void)state;
    use_test_driver();
    const char *folder = write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: [20]}}"));
    process_result mute = run_program("sh", "-c", "exec \"$0\" tune \"$1\" <&- >&-", TUNER_BINARY, folder);
    assert_contains(assert_exit(mute, 1).err, "cannot write to standard output");
    assert_trial(folder, "FAULT=none", OUTCOME_OK, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compiler_leaves_sigterm_to_its_parent),
        cmocka_unit_test(a_compiler_that_dies_has_a_second_try_and_only_its_own_fault_lasts),
        cmocka_unit_test(a_compiler_that_overruns_is_gone_when_its_job_is_settled),
        cmocka_unit_test(a_lack_of_memory_is_not_taken_for_a_mistake_in_the_source),
        cmocka_unit_test(a_killed_compile_is_tried_in_the_next_run_and_a_time_out_under_a_longer_limit),
        cmocka_unit_test(a_run_that_timed_out_is_tried_again_only_under_a_longer_limit),
        cmocka_unit_test(a_fault_of_the_hardware_stops_the_run_and_bars_no_variant),
        cmocka_unit_test(a_channel_does_not_take_the_place_of_a_closed_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
