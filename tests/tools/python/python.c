#include "tests/tools/python/python.h"

#include <dlfcn.h>

/* A library that was built with ASan needs its runtime loaded first. The interpreter never frees all it has. */
static const char *preload(void) {
    Dl_info runtime;
    void *symbol = dlsym(RTLD_DEFAULT, "__asan_init");
    return test_format("LD_PRELOAD=%s", symbol && dladdr(symbol, &runtime) ? runtime.dli_fname : "");
}

process_result run_python(const char *package_folder, const char *script, const char *argument) {
    return run_program("env", preload(), "ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0",
                       "TUNER_LIBRARY=tuner/library/libtuner.so.0",
                       test_format("PYTHONPATH=%s:tests/tools/python", package_folder), "python3", "-B", script,
                       argument);
}
