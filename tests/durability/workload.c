#include "tests/durability/workload.h"

#include <stdlib.h>
#include <unistd.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"

const char *workload_install(void) {
    use_test_driver();
    const char *folder =
        write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: [90, 80, 20, 70, 60, 50, 40, 30]}}"));
    assert_int_equal(symlink(".", test_format("%s/negate", folder)), 0);
    setenv("TUNER_PATH", folder, true);
    return folder;
}

const char *workload_upload(int n, int trial_count) {
    const char *database = fixture_database();
    family *tile = fixture_tile(test_folder());
    run run = fixture_begin(NULL, tile, H100);
    const char *shape = test_format("n=%d", n);
    trial slow = fixture_trial(&run, shape, "BLOCK=64", OUTCOME_OK, 2);

    error err;
    bool ok = store_begin(run.store, STORE_WRITE, &err);
    for (int i = 1; ok && i < trial_count; i++) {
        ok = trials_add(&run, &slow, &err);
    }
    fixture_win(&run, shape, "BLOCK=256", 1);
    assert_ok(ok && store_end(run.store, true, &err), err);
    fixture_end(&run);
    family_free(tile);

    const char *upload = fixture_export(NULL, "jsonl", true);
    unlink(fixture_database());
    setenv("TUNER_DB", database, true);
    return upload;
}

void workload_use_test_disk(const char *folder) {
    unsetenv("LD_PRELOAD");
    if (folder) {
        char *resolved = realpath(folder, NULL);
        assert_non_null(resolved);
        setenv("TEST_DISK", resolved, true);
        setenv("LD_PRELOAD", test_format("%s tests/durability/libtest_disk.so", sanitizer_runtime()), true);
        free(resolved);
    }
}

long workload_count(const char *database, const char *query) {
    return strtol(fixture_sql(database, query), NULL, 10);
}

void assert_whole(const char *database) {
    assert_string_equal(fixture_sql(database, "PRAGMA integrity_check"), "ok");
    assert_string_equal(fixture_sql(database, "PRAGMA foreign_key_check"), "");
}

void assert_tuned_once(const char *database, int n) {
    const char *trials = test_format("SELECT count(*) || ' of ' || count(DISTINCT config) FROM trials "
                                     "JOIN problems ON problems.id = problem_id WHERE json_extract(shape, '$.n') = %d",
                                     n);
    assert_string_equal(fixture_sql(database, trials), test_format("%d of %d", WORKLOAD_CONFIGS, WORKLOAD_CONFIGS));
    assert_contains(fixture_best(database, "negate", NULL, test_format("n=%d", n)),
                    "`US`:20},`match`:`exact`,`verified`:true");
}
