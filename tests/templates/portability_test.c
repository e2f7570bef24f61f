/* The built-in families on the GPUs at both ends of the range, and with the oldest CUDA that we claim. */
#include <stdlib.h>
#include <string.h>

#include "db/lookup/launch_check.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "kernels/runtime/driver.h"
#include "kernels/space/space.h"
#include "tests/support/process.h"

static const char *oldest_cuda(void) {
    assert_non_null(getenv("TUNER_TOOLCHAIN"));
    return test_format("%s/cuda-12.4/nvidia", getenv("TUNER_TOOLCHAIN"));
}

static void for_each_family(void (*test)(const family *)) {
    error err;
    catalog known;
    test_folder();
    const char *kept_cache = getenv("TUNER_TEMPLATES_CACHE"); /* See templates_test.c. */
    if (kept_cache) {
        setenv("TUNER_CACHE", kept_cache, true);
    }
    assert_ok(catalog_list(&known, &err), err);
    assert_true(known.count >= 5);
    for (size_t i = 0; i < known.count; i++) {
        family *built_in = catalog_load(known.names[i], &err);
        assert_ok(built_in, err);
        test(built_in);
        family_free(built_in);
    }
    catalog_free(&known);
}

static const char *spell_shape(const family *family, size_t position) {
    text spelt = {0};
    shape_format(family, &family->shapes[position], &spelt);
    return test_keep(&spelt);
}

/* Only on the oldest GPU may a family's constraints leave no configuration at all. */
static bool is_ruled_out(const problem *asked) {
    error why;
    if (asked->gpu.compute_capability > 75 || problem_allows(asked, problem_default(asked), NULL)) {
        return false;
    }
    space *legal = space_build_for_search(asked, &why);
    bool is_empty = !legal && strstr(why.message, "compute_capability");
    space_free(legal);
    return is_empty;
}

static void assert_has_defaults(const family *family) {
    static const int capabilities[] = {75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121};
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        for (size_t j = 0; j < family->shape_count; j++) {
            problem asked = {family, family->shapes[j], gpu_typical(capabilities[i])};
            const config *fallback = problem_default(&asked);
            error why = {.message = "it cannot launch"};
            if (!is_ruled_out(&asked) && !(problem_allows(&asked, fallback, &why) && launches_fit(&asked, fallback))) {
                fail_msg("%s has no default at %s on sm_%d: %s", family->name, spell_shape(family, j), capabilities[i],
                         why.message);
            }
        }
    }
}

static void every_gpu_has_a_default_at_every_listed_shape(void **state) {
    (void)state;
    for_each_family(assert_has_defaults);
}

/* At the last shape that the GPU can have, since all of them would take minutes. */
static void assert_compiles(const family *family, int capability, const char *variants) {
    size_t last = family->shape_count;
    while (last > 0 && is_ruled_out(&(problem){family, family->shapes[last - 1], gpu_typical(capability)})) {
        last--;
    }
    if (last > 0) {
        assert_exit(run_tuner("check", family->name, "--arch", test_format("sm_%d", capability), "--variants", variants,
                              "--shape", spell_shape(family, last - 1), "--compile-timeout", "10m"),
                    0);
    }
}

static void assert_compiles_at_both_ends(const family *family) {
    assert_compiles(family, 75, "0");
    assert_compiles(family, 121, "0");
}

static void the_defaults_compile_for_the_oldest_and_the_newest_gpu(void **state) {
    (void)state;
    for_each_family(assert_compiles_at_both_ends);
}

static void a_ring_on_blackwell_copies_to_its_own_block(void **state) {
    (void)state;
    test_folder();
    const char *ring = "ALGORITHM=ring,WARPS=8,ROWS=4,STAGES=4,IN_FLIGHT=2";
    const char *code = assert_exit(run_tuner("render", "scan", "--arch=sm_120", "--config", ring, "--ptx"), 0).out;
    assert_contains(code, "cp.async.bulk.shared::cta");
    assert_lacks(code, "shared::cluster");
}

static void assert_compiles_for_hopper(const family *family) {
    assert_compiles(family, 90, "2");
}

static void they_compile_with_the_oldest_nvrtc(void **state) {
    (void)state;
    setenv("CUDA_HOME", oldest_cuda(), true);
    test_folder();
    assert_contains(run_tuner("doctor").out, "12.4, ");
    for_each_family(assert_compiles_for_hopper);
}

#define QUOTE(name) #name
#define BOUND_NAME(name) QUOTE(name),

static void the_oldest_driver_has_every_function_that_is_bound(void **state) {
    (void)state;
    static const char *const names[] = {CUDA_FUNCTIONS(BOUND_NAME)};
    const char *header = test_format("%s/cuda_runtime/include/cuda.h", oldest_cuda());
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (run_program("grep", "-qw", names[i], header).status != 0) {
            fail_msg("CUDA 12.4 has no %s", names[i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_gpu_has_a_default_at_every_listed_shape),
        cmocka_unit_test(the_defaults_compile_for_the_oldest_and_the_newest_gpu),
        cmocka_unit_test(a_ring_on_blackwell_copies_to_its_own_block),
        cmocka_unit_test(the_oldest_driver_has_every_function_that_is_bound),
        cmocka_unit_test(they_compile_with_the_oldest_nvrtc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
