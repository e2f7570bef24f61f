#include "tests/api/python/python.h"

/* The interpreter never frees all that it has. */
process_result run_python(const char *package_folder, const char *script, const char *argument) {
    return run_program("env", test_format("LD_PRELOAD=%s", sanitizer_runtime()),
                       "ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0", "TUNER_LIBRARY=api/c/libtuner.so.0",
                       test_format("PYTHONPATH=%s:tests/api/python", package_folder), "python3", "-B", script,
                       argument);
}
