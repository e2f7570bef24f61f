#include "tests/api/python/python.h"

#include <stdio.h>
#include <stdlib.h>

/* The interpreter never frees all that it has. ASan must find libstdc++ when it starts, for PyTorch to throw. */
process_result run_python_with(const char *const *arguments) {
    const char *toolchain = getenv("TUNER_TOOLCHAIN");
    const char *cxx = toolchain ? test_format("%s/torch/lib/libstdc++.so.6", toolchain) : "libstdc++.so.6";
    const char *words[32] = {
        "env",
        *sanitizer_runtime() ? test_format("LD_PRELOAD=%s:%s", sanitizer_runtime(), cxx) : "LD_PRELOAD=",
        "ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0",
        "PYTHONPATH=api/python",
        "PYTHONDONTWRITEBYTECODE=1",
        toolchain ? test_format("%s/torch/bin/python", toolchain) : "python3",
    };
    for (size_t count = 6; *arguments; count++) {
        assert_true(count + 1 < COUNT_OF(words));
        words[count] = *arguments++;
    }
    return process_finish(process_start(words));
}

/* The report is longer than cmocka would print. */
void check_pytest(process_result result) {
    fputs(result.out, stdout);
    assert_exit(result, 0);
}
