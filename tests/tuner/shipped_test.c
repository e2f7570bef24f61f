/* The results in db/shipped must be those of today's templates. */
#include <glob.h>
#include <stdlib.h>

#include "db/store/winners.h"
#include "kernels/manifest/catalog.h"
#include "tests/support/process.h"

static bool assert_current(const winner *shipped, void *context, error *err) {
    (void)err;
    assert_true(shipped->exists && shipped->verified);
    assert_false(shipped->timing.disturbed);
    if (!winner_variant_holds(shipped, context)) {
        fail_msg("%s has changed since it was tuned: tune it again, and export it", ((const family *)context)->name);
    }
    return true;
}

static void assert_shipped(store *database, family *built_in) {
    error err;
    assert_ok(winners_visit(database, built_in, L2_COLD, assert_current, built_in, &err), err);

    problem asked = {built_in, {{0}}, {"NVIDIA H100 80GB HBM3", 90, 132, 232448}};
    for (size_t i = 0; i < built_in->shape_count; i++) {
        winner found;
        asked.shape = built_in->shapes[i];
        assert_ok(winners_get(database, &asked, L2_COLD, &found, &err), err);
        assert_true(found.exists);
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
