/* Every built-in family, through the real NVRTC, for the architecture that is the argument. */
#include <stdlib.h>

#include "tests/support/process.h"

static void they_compile(void **state) {
    const char *architecture = *state;
    test_folder();

    /* tools/test keeps this cache between runs, so that only the kernels that have changed are compiled again. */
    const char *kept_cache = getenv("TUNER_TEMPLATES_CACHE");
    if (kept_cache) {
        setenv("TUNER_CACHE", kept_cache, true);
    }

    json_t *listed = run_tuner_json("list");
    const json_t *families = json_object_get(listed, "families");
    assert_true(json_array_size(families) >= 3);

    for (size_t i = 0; i < json_array_size(families); i++) {
        const char *name = json_string_value(json_object_get(json_array_get(families, i), "name"));
        process_result result =
            assert_exit(run_tuner("check", name, "--arch", architecture, "--compile-timeout", "10m"), 0);
        assert_contains(result.out, test_format("%s is sound for %s", name, architecture));
        assert_string_equal(result.err, "");
    }
    json_decref(listed);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(they_compile, argv[argc - 1])};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
