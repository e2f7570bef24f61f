/* The Python package, as pip installs it. The cases are in on_test_driver.py. */
#include <stdlib.h>

#include "base/version.h"
#include "tests/api/c/calls.h"
#include "tests/api/python/python.h"

static int install(void **state) {
    char *folder = test_format("%s/packages", test_folder());
    char *project = test_format("%s/project", test_folder());
    assert_exit(run_program("cp", "-RL", "api/python", project), 0);
    assert_exit(run_program("/usr/bin/python3", "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation",
                            "--no-cache-dir", "--target", folder, project),
                0);
    use_test_driver();
    *state = folder;
    return 0;
}

static void run_cases(void **state, const char *family, const char *cases) {
    test_database_create();
    setenv("FAMILY", family, true);
    assert_exit(run_python(*state, "tests/api/python/on_test_driver.py", cases), 0);
}

static void it_is_typed_and_has_the_librarys_version(void **state) {
    assert_string_equal(test_read(test_format("%s/tuner/py.typed", (char *)*state)), "");
    assert_contains(test_read(test_format("%s/tuner-" TUNER_VERSION ".dist-info/METADATA", (char *)*state)),
                    "Name: tuner");
}

static void it_runs_winners_and_names_mistakes(void **state) {
    const char *add = write_add_family();
    store_winner(add, &(gpu_model){"Test Driver GPU", 90, 2, 232448}, "n=64", "TIMES=2");
    run_cases(state, add, "Add");
}

static void it_follows_the_frameworks_stream_and_allocator(void **state) {
    run_cases(state,
              write_family("{`format`: 1, `name`: `counter`, `source`: `plumbing.cu`, `shape`: {`scratch`: {}},"
                           " `buffers`: {`count`: {`type`: `i32`, `count`: 1, `role`: `output`},"
                           "  `runs`: {`type`: `i32`, `count`: `scratch`, `role`: `scratch`, `zeroed`: true}},"
                           " `steps`: [{`kernel`: `count_runs`, `grid`: 1, `block`: 1,"
                           "   `args`: [`runs`, `count`, {`i64`: 0}]}], `reference`: [{`memset`: `count`}]}"),
              "Counter");
}

static void it_raises_the_versions_of_the_tensors_that_it_overwrites(void **state) {
    run_cases(state,
              write_family("{`format`: 1, `name`: `twice`, `source`: `plumbing.cu`, `buffers`: {"
                           "  `x`: {`type`: `f32`, `count`: 1, `role`: `input`},"
                           "  `y`: {`type`: `f32`, `count`: 1, `role`: `inout`},"
                           "  `z`: {`type`: `f32`, `count`: 1, `role`: `output`}},"
                           " `steps`: [{`copy`: `y`, `to`: `z`}, {`copy`: `x`, `to`: `y`}],"
                           " `reference`: [{`memset`: `y`}, {`memset`: `z`}]}"),
              "Versions");
}

static void a_missing_library_says_how_to_get_it(void **state) {
    process_result result = run_program("env", "TUNER_LIBRARY=/absent.so", test_format("PYTHONPATH=%s", (char *)*state),
                                        "python3", "-c", "import tuner; tuner.best('sum')");
    assert_contains(assert_exit(result, 1).err, "set TUNER_LIBRARY");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_typed_and_has_the_librarys_version),
        cmocka_unit_test(it_runs_winners_and_names_mistakes),
        cmocka_unit_test(it_follows_the_frameworks_stream_and_allocator),
        cmocka_unit_test(it_raises_the_versions_of_the_tensors_that_it_overwrites),
        cmocka_unit_test(a_missing_library_says_how_to_get_it),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
