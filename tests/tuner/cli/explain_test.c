/* Winners' profiles. Built twice: the test driver denies hardware counters, and a real GPU gives them. */
#include <stdlib.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"

enum {
    ELEMENTS = 1 << 16
};

static double number_at(const json_t *object, const char *key) {
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

/* A memset and two launches of one kernel, of which US decides the time and SPARE nothing. */
static const char *write_three_steps(void) {
    choose_gpu();
    return write_family(test_format(
        "{`format`: 1, `name`: `steps`, `source`: `plumbing.cu`, `shape`: {`n`: {}}, `shapes`: [{`n`: %d}],"
        " `parameters`: {`SPARE`: [1, 2, 3], `US`: [400, 100, 200]}, `work`: {`bytes`: `12 * n`},"
        " `buffers`: {`x`: {`type`: `f32`, `count`: `n`, `role`: `input`, `fill`: `integers`},"
        "   `y`: {`type`: `f32`, `count`: `n`, `role`: `output`}},"
        " `steps`: [{`memset`: `y`},"
        "   {`kernel`: `add<1>`, `grid`: `n // 256`, `block`: 256, `args`: [`x`, `y`, {`f32`: `SPARE`}, {`i64`: "
        "`US`}]},"
        "   {`kernel`: `add<1>`, `grid`: `n // 256`, `block`: 256, `args`: [`y`, `y`, {`f32`: `-SPARE`}, {`i64`: 0}]}],"
        " `reference`: [{`copy`: `x`, `to`: `y`}]}",
        ELEMENTS));
}

static void assert_counters(const json_t *kernel, process_result tuned) {
#ifdef ON_REAL_GPU
    assert_lacks(tuned.err, "incomplete");
    assert_true(number_at(kernel, "dram_bytes") >= sizeof(float) * ELEMENTS); /* L2 was cold. */
    assert_true(number_at(kernel, "occupancy_percent") > 0 && number_at(kernel, "occupancy_percent") <= 100);
    assert_true(number_at(kernel, "sm_percent") > 0 && number_at(kernel, "sm_percent") <= 100);
    assert_true(number_at(kernel, "l2_hit_percent") > 0 && number_at(kernel, "l2_hit_percent") < 100);
    assert_true(number_at(kernel, "tensor_percent") == 0);
#else
    assert_contains(tuned.err, "counters are not available (an administrator can load the driver with");
    assert_null(json_object_get(kernel, "dram_bytes"));
    assert_true(number_at(kernel, "time_us") == 102);
#endif
}

static void a_winner_is_explained(void **state) {
    (void)state;
    const char *folder = write_three_steps();
    process_result tuned = assert_exit(run_tuner("tune", folder), 0);
    json_t *facts = run_tuner_json("explain", "steps");

    const json_t *kernel = json_array_get(json_object_get(facts, "kernels"), 0);
    assert_string_equal(json_string_value(json_object_get(kernel, "name")), "add<1>");
    assert_true(number_at(kernel, "launches") == 2 && number_at(kernel, "registers") > 0);
    assert_counters(kernel, tuned);

    const json_t *steps = json_object_get(facts, "steps");
    assert_int_equal(json_array_size(steps), 3);
    assert_true(number_at(json_array_get(steps, 1), "time_us") > number_at(json_array_get(steps, 2), "time_us"));
    assert_true(number_at(json_object_get(facts, "roofline"), "gb_per_s") > 0);

    const json_t *parameters = json_object_get(facts, "parameters");
    assert_string_equal(json_string_value(json_object_get(json_array_get(parameters, 0), "name")), "US");
    assert_true(number_at(json_array_get(parameters, 0), "share") > 0.9);
    assert_true(number_at(json_array_get(parameters, 1), "share") < 0.1);
    json_decref(facts);

    const char *page = assert_exit(run_tuner("explain", "steps"), 0).out;
    assert_contains(page, "memset(0 to y)");
    assert_contains(page, "memory alone takes");
}

static void a_profile_can_come_later_and_then_stays(void **state) {
    (void)state;
    const char *folder = write_three_steps();
    assert_exit(run_tuner("tune", folder, "--no-profile", "--trials", "1"), 0);
    assert_contains(assert_exit(run_tuner("explain", "steps"), 0).out, "none is stored");
    assert_contains(assert_exit(run_tuner("explain", "steps", "--shape", "n=256"), 1).err,
                    "at n=256: steps has no winner");

    /* The second shape is timed after the first was profiled, by the same worker. */
    assert_exit(run_tuner("tune", folder, "--trials", "1", "--shape", "n=65536", "--shape", "n=256"), 0);
    assert_exit(run_tuner("tune", folder, "--no-profile", "--trials", "1"), 0);
    assert_contains(assert_exit(run_tuner("explain", "steps"), 0).out, "add<1>");
    assert_contains(assert_exit(run_tuner("explain", "steps", "--shape", "n=256"), 0).out, "add<1>");
}

#ifndef ON_REAL_GPU
static void of_several_models_this_machines_is_meant(void **state) {
    (void)state;
    const char *folder = write_three_steps();
    const char *const models[] = {"Card A", "Card B"};
    for (size_t i = 0; i < 2; i++) {
        setenv("TEST_DRIVER_GPU", models[i], true);
        assert_exit(run_tuner("tune", folder, "--trials", "1"), 0);
    }
    assert_contains(assert_exit(run_tuner("explain", "steps"), 0).out, "on Card B");
    assert_contains(assert_exit(run_tuner("pin", "steps", "--shape=n=65536"), 0).out, "on the Card B");
    assert_contains(assert_exit(run_tuner("explain", "steps", "--gpu=a"), 0).out, "on Card A");
    assert_contains(assert_exit(run_tuner("history", "steps", "--gpu=a", "--sm-count=999"), 1).err, "none of the GPU");

    setenv("TEST_DRIVER_GPU", "", true);
    assert_contains(assert_exit(run_tuner("explain", "steps"), 2).err, "say which GPU with --gpu");
}
#endif

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_winner_is_explained),
        cmocka_unit_test(a_profile_can_come_later_and_then_stays),
#ifndef ON_REAL_GPU
        cmocka_unit_test(of_several_models_this_machines_is_meant),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
