/* Every kernel of the family `qr` under compute-sanitizer's memcheck and racecheck, on the least shapes that reach it.
 */
#include <string.h>

#include "tests/support/gpu.h"

#define RUN_ONCE "tests/gpu/run_once"

typedef struct {
    const char *shape;
    const char *config;
    const char *kernel; /* What the variant is here for. */
} variant;

static const variant portable[] = {
    {"batch=3,n=1", "ALGORITHM=resident,THREADS=32,LANES=1", "factor_resident<16, 32, 1,"},
    {"batch=3,n=32", "ALGORITHM=resident,THREADS=128,LANES=4", "factor_resident<32, 128, 4,"},
    {"batch=3,n=33", "ALGORITHM=resident,THREADS=32,LANES=2", "factor_resident<48, 32, 2,"},
    {"batch=2,n=177", "ALGORITHM=resident", "factor_resident<192, 256, 8,"},
    {"batch=2,n=177", "NB=32,THREAD_ROWS=8", "qr::mma, 32, 64, 32, 3, false>"},
    {"batch=2,n=260", "NB=128,TILE_COLS=128,STAGES=2,SLICES=2", "qr::mma, 128, 128, 32, 2, true>"},
    {"batch=1,n=1025", "NB=64", "factor_streamed_panel"},
};

static const variant hopper[] = {
    {"batch=2,n=176", "INSTRUCTION=wgmma,NB=32,CHUNK=64,STAGES=4,SPLIT=1,LOOKAHEAD=true,EARLY=true",
     "qr::wgmma, 32, 64, 64, 4, true>"},
    {"batch=2,n=301", "CLUSTER=2,SPLIT=4,LOOKAHEAD=true", "factor_panel<12, 4, 2,"},
    {"batch=2,n=301", "INSTRUCTION=wgmma,NB=128,INNER_TILE_COLS=128,INNER_STAGES=4,THREAD_ROWS=32",
     "qr::wgmma, 32, 128, 64, 4, false>"},
    {"batch=1,n=516", "INSTRUCTION=wgmma,NB=128,TILE_COLS=128,CLUSTER=4,SPLIT=1,LOOKAHEAD=true,EARLY=true",
     "factor_panel<12, 4, 4,"},
};

enum {
    MAX_VARIANTS = COUNT_OF(portable) + COUNT_OF(hopper)
};

static void require_sanitizer(void) {
    require_gpu();
    if (run_program("compute-sanitizer", "--version").status != 0) {
        skip();
    }
    test_folder();
}

static process start_watched(const char *tool, const char *family, const char *shape, const char *config) {
    return process_start((const char *[]){"compute-sanitizer", "--tool", tool, RUN_ONCE, family, shape, config, NULL});
}

static void assert_clean(const char *tool, const char *summary, const variant *variants, size_t count) {
    process watched[MAX_VARIANTS];
    for (size_t i = 0; i < count; i++) {
        watched[i] = start_watched(tool, "qr", variants[i].shape, variants[i].config);
    }
    for (size_t i = 0; i < count; i++) {
        print_message("%s: %s with %s\n", tool, variants[i].shape, variants[i].config);
        const char *report = assert_exit(process_finish(watched[i]), 0).out;
        assert_contains(report, variants[i].kernel);
        assert_contains(report, summary);
    }
}

static void assert_clean_for_both(const variant *variants, size_t count) {
    assert_clean("memcheck", "ERROR SUMMARY: 0 errors", variants, count);
    assert_clean("racecheck", "0 hazards displayed (0 errors, 0 warnings)", variants, count);
}

static void the_sanitizer_finds_planted_faults(void **state) {
    (void)state;
    require_sanitizer();
    const char *folder = test_folder();
    test_write(folder, "planted.cu",
               "template <int STRAY, bool RACES> __global__ void reverse(float *y) {\n"
               "    __shared__ float tile[64];\n"
               "    tile[threadIdx.x] = threadIdx.x;\n"
               "    if (!RACES) __syncthreads();\n"
               "    y[threadIdx.x + STRAY] = tile[63 - threadIdx.x];\n"
               "}\n");
    test_write(folder, "family.json",
               test_json("{`format`: 1, `name`: `planted`, `source`: `planted.cu`, `shape`: {`n`: {}},"
                         " `parameters`: {`STRAY`: [0, 1], `RACES`: [false, true]},"
                         " `default`: {`STRAY`: 0, `RACES`: false},"
                         " `buffers`: {`y`: {`type`: `f32`, `count`: `n`, `role`: `output`}},"
                         " `steps`: [{`kernel`: `reverse<STRAY, RACES>`, `grid`: [1], `block`: [64], `args`: [`y`]}],"
                         " `reference`: `default`}"));

    process stray = start_watched("memcheck", folder, "n=64", "STRAY=1");
    process race = start_watched("racecheck", folder, "n=64", "RACES=true");
    assert_contains(process_finish(stray).out, "Invalid __global__ write");
    assert_contains(process_finish(race).out, "Race reported");
}

static void the_portable_kernels_are_clean(void **state) {
    (void)state;
    require_sanitizer();
    assert_clean_for_both(portable, COUNT_OF(portable));
}

static void clusters_and_wgmma_are_clean(void **state) {
    (void)state;
    require_sanitizer();
    if (strstr(run_program(RUN_ONCE, "qr", "batch=1,n=129", "INSTRUCTION=wgmma").err, "compute_capability == 90")) {
        skip();
    }
    assert_clean_for_both(hopper, COUNT_OF(hopper));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sanitizer_finds_planted_faults),
        cmocka_unit_test(the_portable_kernels_are_clean),
        cmocka_unit_test(clusters_and_wgmma_are_clean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
