/* The results in db/shipped must be those of today's templates, for both models. */
#include <glob.h>
#include <stdlib.h>

#include "base/chars.h"
#include "db/store/winners.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "tests/support/process.h"

static const char *const models[] = {"NVIDIA H100 80GB HBM3", "NVIDIA H200"};

static bool assert_current(const winner *shipped, void *context, error *err) {
    (void)err;
    assert_true(shipped->exists && shipped->verified);
    assert_false(shipped->timing.disturbed);
    if (string_equal(shipped->gpu.name, "NVIDIA H200")) {
        assert_int_equal(shipped->evidence.checks_version, CHECKS_VERSION);
    }
    if (!winner_variant_holds(shipped, context)) {
        fail_msg("%s has changed since it was tuned: tune it again, and export it", ((const family *)context)->name);
    }
    return true;
}

static void assert_served(const family *built_in, const shape *shape, const char *gpu) {
    text typed = {0};
    shape_format(built_in, shape, &typed);
    json_t *answer = run_tuner_json("best", built_in->name, "--shape", test_keep(&typed), "--gpu", gpu);
    const char *match = json_string_value(json_object_get(answer, "match"));
    if (!string_equal(match, "exact")) {
        fail_msg("%s is answered as %s on the %s: tune it, and export it", built_in->name, match, gpu);
    }
    assert_true(json_is_true(json_object_get(answer, "verified")));
    assert_true(json_is_false(json_object_get(answer, "stale")));
    json_decref(answer);
}

static void assert_shipped(store *database, family *built_in) {
    error err;
    assert_ok(winners_visit(database, built_in, L2_COLD, assert_current, built_in, &err), err);
    for (size_t i = 0; i < built_in->shape_count; i++) {
        for (size_t j = 0; j < COUNT_OF(models); j++) {
            assert_served(built_in, &built_in->shapes[i], models[j]);
        }
    }
}

static void every_built_in_shape_has_a_current_winner(void **state) {
    (void)state;
    test_folder();
    glob_t exports;
    assert_int_equal(glob("db/shipped/*.jsonl", 0, NULL, &exports), 0);
    for (size_t i = 0; i < exports.gl_pathc; i++) {
        assert_exit(run_tuner("import", exports.gl_pathv[i]), 0);
    }
    globfree(&exports);

    error err;
    catalog known = {0};
    store *database = store_open(NULL, STORE_READ, &err);
    assert_ok(database && catalog_list(&known, &err), err);
    for (size_t i = 0; i < known.count; i++) {
        family *built_in = catalog_load(known.names[i], &err);
        assert_ok(built_in, err);
        assert_shipped(database, built_in);
        family_free(built_in);
    }
    catalog_free(&known);
    store_close(database);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_built_in_shape_has_a_current_winner)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
