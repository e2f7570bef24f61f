/* Every kernel of the QR families under compute-sanitizer's memcheck and racecheck, on small shapes that reach it. */
#include <string.h>

#include "tests/support/gpu.h"

#define RUN_ONCE "tests/gpu/run_once"

typedef struct {
    const char *family;
    const char *shape;
    const char *config;
    const char *kernel; /* What the variant is here for. */
} variant;

#define PORTABLE "INSTRUCTION=mma,CLUSTER=1,STAGES=2,"

static const variant portable[] = {
    {"qr", "batch=19,m=7,n=5", "THREADS=8,LANES=1", "factor_resident<8, 8, 8, 1,"},
    {"qr", "batch=3,n=33", "THREADS=32,LANES=2", "factor_resident<48, 48, 32, 2,"},
    {"qr", "batch=2,m=100,n=260", PORTABLE "NB=128,GROUPS=1,SLICES=2", "factor_block<4, 2, 1, 1,"},
    {"qr", "batch=1,n=177", PORTABLE "NB=96,GROUPS=2", "factor_resident<96, 96, 256, 8,"},
    {"qr", "batch=1,m=1100,n=41", PORTABLE "NB=32", "subtract_shares"},
    {"qr_form_q", "batch=2,m=70,n=35,mode=complete", PORTABLE "NB=32", "write_couplings<32>"},
    {"qr_apply_q", "batch=1,m=900,n=40,columns=5", PORTABLE "NB=64", "project_shares"},
};

static const variant hopper[] = {
    {"qr", "batch=1,m=256,n=400", "NB=128,TILE_COLS=128,SPLIT=0,GROUPS=2", "qr::wgmma, 128, 128,"},
    {"qr", "batch=1,n=301", "NB=64,LOOKAHEAD=true,LATE=4,GROUPS=2", "factor_block<3, 4, 2, 2,"},
    {"qr", "batch=1,m=1000,n=132", "NB=128,GROUPS=2", "factor_block<4, 4, 2, 4,"},
    {"qr", "batch=1,m=1100,n=64", "CLUSTER=1,GROUPS=2", "factor_leaves<8, 4, 2,"},
    {"qr_form_q", "batch=1,m=300,n=130", "NB=128", "qr::wgmma, 128, 64,"},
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
        watched[i] = start_watched(tool, variants[i].family, variants[i].shape, variants[i].config);
    }
    for (size_t i = 0; i < count; i++) {
        print_message("%s: %s at %s with %s\n", tool, variants[i].family, variants[i].shape, variants[i].config);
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
