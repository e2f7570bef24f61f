/* The families of flawed/, whose flaws need a real GPU to show. In each, FAST=1 is the faster variant. */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kernels/runtime/device.h"
#include "tests/support/blend.h"

static const char *folder_of(const char *name) {
    require_gpu();
    test_folder();
    return test_format("tests/gpu/flawed/%s", name);
}

static const json_t *tune(const char *name, const char *fast) {
    const json_t *result = tune_first(folder_of(name), 0);
    assert_string_equal(member_text(result, "winner.config.FAST"), fast);
    return result;
}

static void assert_loses(const char *name, const char *reason) {
    assert_contains(member_text(tune(name, "0"), "first_failure.detail"), reason);
}

static void stray_reads_lose(void **state) {
    (void)state;
    assert_loses("overread", "it reads outside x");
    assert_loses("stale_shared", "it reads shared memory");
    assert_loses("stale_local", "local memory");
}

static void state_from_the_last_launch_loses(void **state) {
    (void)state;
    assert_loses("carry_over", "after a run on");
}

static void a_missing_barrier_loses(void **state) {
    (void)state;
    assert_loses("race", "counts[");
    assert_loses("reused_tile", "y[");
}

static void tiny_outputs_and_flat_inputs_hide_nothing(void **state) {
    (void)state;
    assert_non_null(remark_of(tune("tiny_outputs", "0"), "tightened"));
    assert_loses("flat_inputs", "with varied values");
}

static void a_wrong_default_leaves_no_winner(void **state) {
    (void)state;
    assert_non_null(remark_of(tune_first(folder_of("bad_default"), 1), "odd_default"));
}

static void a_vector_load_needs_its_alignment(void **state) {
    (void)state;
    assert_string_equal(member_text(tune("offset_pointer", "1"), "evidence.alignments"), "{\"x\":16,\"y\":16}");
}

static void a_winner_that_fails_at_another_shape_keeps_its_own(void **state) {
    (void)state;
    const json_t *result = tune("nearby_shape", "1");
    assert_string_equal(member_text(remark_of(result, "own_shape_only"), "constraint"), "FAST != 1 or n % 4 == 0");
    assert_contains(assert_exit(run_tuner("best", "add_one", "--shape", "n=2^20+3"), 0).out, "FAST=0");

    result = tune("narrow_index", "1");
    assert_true(strtod(member_text(remark_of(result, "range_ends"), "shape.n"), NULL) > 0x1p31);
}

static void right_variants_win(void **state) {
    (void)state;
    tune("expected_nan", "1");
    assert_null(remark_of(tune("right_gather", "1"), "own_shape_only"));
    assert_string_equal(member_text(tune_first(folder_of("rounded_bytes"), 0), "outcomes.ok"), "6");
    assert_true(strtod(member_text(remark_of(tune("long_sum", "0"), "near_miss"), "gain"), NULL) > 2);
}

static void shared_memory_that_grows_with_the_shape_ends_the_range(void **state) {
    (void)state;
    const json_t *result = tune_first(folder_of("staged_row"), 0);
    assert_string_equal(member_text(result, "winner.config.STAGED"), "true");
    assert_in_range(strtol(member_text(result, "evidence.most.c"), NULL, 10), 16384, 232448 / 4);
}

/* A child holds a context, and keeps the GPU busy or not. */
static const char *tune_beside_neighbour(bool is_busy) {
    const char *folder = folder_of("expected_nan");
    int ready[2];
    assert_int_equal(pipe(ready), 0);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        device neighbour;
        CUdeviceptr memory = 0;
        error err;
        bool ok = device_open(0, &neighbour, &err) && device_allocate(&neighbour, 1 << 30, &memory, &err) &&
                  write(ready[1], "", 1) == 1;
        while (ok && getppid() == parent) {
            ok = is_busy ? device_set(&neighbour, memory, 0, 1 << 30, &err) && device_wait(&neighbour, &err)
                         : usleep(10000) == 0;
        }
        _exit(1);
    }

    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 1);
    close(ready[0]);
    process_result result = run_tuner("tune", folder, "--no-profile", "--check-time", "100ms");
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return assert_exit(result, 0).out;
}

static void only_a_neighbour_that_works_disturbs(void **state) {
    (void)state;
    assert_lacks(tune_beside_neighbour(false), "!");
    assert_contains(tune_beside_neighbour(true), "(2!)");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stray_reads_lose),
        cmocka_unit_test(state_from_the_last_launch_loses),
        cmocka_unit_test(a_missing_barrier_loses),
        cmocka_unit_test(tiny_outputs_and_flat_inputs_hide_nothing),
        cmocka_unit_test(a_wrong_default_leaves_no_winner),
        cmocka_unit_test(a_vector_load_needs_its_alignment),
        cmocka_unit_test(a_winner_that_fails_at_another_shape_keeps_its_own),
        cmocka_unit_test(right_variants_win),
        cmocka_unit_test(shared_memory_that_grows_with_the_shape_ends_the_range),
        cmocka_unit_test(only_a_neighbour_that_works_disturbs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
