/* The build with random delays, on its own: it must expose a missing barrier with no help from the other checks. */
#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "tests/support/sweep.h"
#include "tuner/verify/checks/check.h"
#include "tuner/verify/checks/delayed_code.h"

static bool is_wrong_with_delays(const char *name, const char *typed_config) {
    error err;
    const gpu_session *session = shared_gpu_session();
    arena arena = {0};
    config chosen;
    check_subject subject = {.config = &chosen}; /* With no time to spare, it makes the fewest runs. */
    family *family = catalog_open(test_format("tests/gpu/flawed/%s", name), &err);
    assert_ok(family && config_parse(family, typed_config, &chosen, &err), err);
    assert_ok(delayed_sources_make(family, &arena, &subject.delayed_sources, &err), err);

    problem_buffers *buffers = problem_buffers_create(session, family, family->shapes, CASES_AS_STATED, &err);
    assert_ok(buffers, err);
    loaded_variant *variant = loaded_variant_load(buffers, &chosen, &err);
    subject.variant = variant;
    check_result result;
    assert_ok(variant && checks_run(CHECK_BIT(CHECK_DELAYS), &subject, &result, &err), err);

    loaded_variant_free(variant);
    problem_buffers_free(buffers);
    arena_free(&arena);
    family_free(family);
    return result.wrong;
}

static void delays_expose_a_missing_barrier_and_nothing_else(void **state) {
    (void)state;
    static const char *const names[] = {"race", "reused_tile"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        assert_true(is_wrong_with_delays(names[i], "FAST=1"));
        assert_false(is_wrong_with_delays(names[i], "FAST=0"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(delays_expose_a_missing_barrier_and_nothing_else)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
