/* `tuner export --format cuda`. Built twice: to compile what it writes, and to run that on a real GPU. */
#include <stdlib.h>

#include "kernels/runtime/device.h"
#include "tests/api/c/calls.h"
#include "tests/support/compiler.h"

static const char *copy_family(const char *name) {
    const char *folder = test_format("%s/%s", test_folder(), name);
    assert_exit(run_program("cp", "-RL", test_format("tests/api/export/cuda/%s", name), folder), 0);
    return folder;
}

/* Exports the folder's family there, and builds `program` of these files with the flags that the export names. */
static void build_program(const char *folder, const char *files) {
    assert_exit(run_tuner("export", "--format", "cuda", "--family", folder, "-o", test_format("%s/tuned.cu", folder)),
                0);
    const char *script = "cd \"$1\" && \"$2\" $(sed -n 's/^ \\* Build with: nvcc //p' tuned.cu) -Werror=all-warnings"
                         " -Xcompiler=-Wall,-Wextra,-Werror $3 -o program";
    assert_exit(run_program("sh", "-c", script, "-", folder, nvcc_path, files), 0);
}

static const char *copy_awkward(const gpu_model *gpu) {
    const char *folder = copy_family("awkward");
    store_winner(folder, gpu, "n=64", "FACTOR=1.5,HOW=Slow");
    store_winner(folder, gpu, "n=64,sign=minus", "FACTOR=1.5,HOW=Slow");
    store_winner(folder, gpu, "n=4096", gpu->compute_capability >= 90 ? "FACTOR=2.5,MAPPED=true" : "FACTOR=2.5");
    return folder;
}

static gpu_model target_gpu(void) {
    environment found = {.gpu = {"NVIDIA H100 80GB HBM3", 90, 132, 232448}};
#ifdef ON_REAL_GPU
    require_gpu();
    cuda_driver cuda;
    error err;
    assert_ok(cuda_open(&cuda, &err) && device_describe(&cuda, 0, &found, &err), err);
#endif
    return found.gpu;
}

#define export_cuda(...) run_tuner("export", "--format", "cuda", __VA_ARGS__)

static void an_awkward_family_builds_without_warnings_and_runs(void **state) {
    (void)state;
    gpu_model gpu = target_gpu();
    if (!compiler_exists(LANGUAGE_CUDA)) {
        skip();
    }
    const char *folder = copy_awkward(&gpu);
    build_program(folder, "main.cu kernels.cu");

#ifdef ON_REAL_GPU
    const char *printed = assert_exit(run_program(test_format("%s/program", folder)), 0).out;
    assert_contains(printed, "captured: 27 27\nsmall: 7 7\noffset: 7.5 7.5\nuntuned: 11 11\nnegated: -7 -7\n"
                             "scratch: 32768\nlarge: 11 11\n");
    assert_contains(printed, "this shape needs finish<Slow, true>, which is not compiled in");
    assert_contains(printed, "illegal: no configuration is legal");
    assert_contains(printed, "argument 5: 1000000 does not fit in f16");
    assert_contains(printed, "misaligned: the buffer x must be aligned to 16 bytes");
#endif
}

static void a_winner_that_cannot_take_a_call_gives_way(void **state) {
    (void)state;
    gpu_model gpu = target_gpu();
    if (!compiler_exists(LANGUAGE_CUDA)) {
        skip();
    }
    const char *folder = copy_family("picky");
    store_checked_winner(folder, &gpu, "n=16", "WAY=1", 4, 1024, 16);
    store_checked_winner(folder, &gpu, "n=8", "WAY=2", 4, 32, 4);
    store_checked_winner(folder, &gpu, "n=8192", "WAY=3", 8192, 1 << 20, 4);
    store_checked_winner(folder, &gpu, "n=64", "WAY=4", 64, 512, 4);
    store_checked_winner(folder, &gpu, "n=4096", "WAY=4", 4096, 4096, 4);
    assert_exit(export_cuda("--family", "sum", "--shape", "n=1024", "-o", test_format("%s/other.cu", folder)), 0);
    build_program(folder, "--default-stream=per-thread main.cu");

#ifdef ON_REAL_GPU
    const char *printed = assert_exit(run_program(test_format("%s/program", folder)), 0).out;
    assert_contains(printed, "first call: 0 0\n");
    assert_contains(printed, "another thread: way 1\nafter a reset: way 1\n");
    assert_contains(printed, "aligned: way 1\noffset: way 2\naligned again: way 1\n"
                             "offset alone: the buffer x must be aligned to 16 bytes");
    assert_contains(printed,
                    "staged: way 3\ntoo long to stage: way 0\ncooperative: way 4\ntoo many to cooperate: way 0\n");
#endif
}

static void a_winner_of_other_sources_is_left_out(void **state) {
    (void)state;
    gpu_model gpu = target_gpu();
    const char *folder = copy_family("picky");
    store_winner(folder, &gpu, "n=16", "WAY=1");
    assert_contains(assert_exit(export_cuda("--family", folder), 0).out, "add_way<1>");

    test_write(folder, "picky.cu", test_format("%s// Edited.\n", test_read(test_format("%s/picky.cu", folder))));
    assert_contains(assert_exit(export_cuda("--family", folder), 1).err, "has changed since it was tuned");

    setenv("TUNER_PATH", test_format("%s/..", folder), true);
    const char *written = assert_exit(export_cuda("--family", "picky", "--shape", "n=16"), 0).out;
    unsetenv("TUNER_PATH");
    assert_lacks(written, "add_way<1>");
    assert_contains(written, "add_way<0>");
}

static void it_holds_the_header_and_the_kernels_of_the_shapes_asked_for(void **state) {
    (void)state;
    gpu_model gpu = target_gpu();
    const char *folder = copy_awkward(&gpu);
    const char *all = assert_exit(export_cuda("--family", folder), 0).out;
    assert_contains(all, assert_exit(run_tuner("export", "--family", folder), 0).out);
    assert_contains(all, " --fmad=false\n");
    assert_contains(all, "#define FACTOR 2.5");
    assert_lacks(all, "finish<Slow, true>");
    assert_lacks(all, folder);
    assert_string_equal(all, assert_exit(export_cuda("--family", folder), 0).out);

    const char *one = assert_exit(export_cuda("--family", folder, "--shape", "n=192"), 0).out;
    assert_contains(one, "finish<Slow, true>");
    assert_lacks(one, "#define FACTOR 2.5");
}

static void a_plan_of_one_kernel_comes_for_its_neighbours_and_its_default(void **state) {
    (void)state;
    gpu_model gpu = target_gpu();
    const char *folder = write_family(
        "{`format`: 1, `name`: `single`, `source`: `plumbing.cu`, `shape`: {`n`: {}}, `parameters`: {`P`: [10, 20]},"
        " `buffers`: {`y`: {`type`: `f32`, `count`: 1, `role`: `output`}}, `reference`: [{`memset`: `y`}],"
        " `steps`: [{`let`: {`odd`: `n % 2`}, `kernel`: `k<P, odd>`, `grid`: 1, `block`: 1}]}");
    store_winner(folder, &gpu, "n=64", "P=20");

    const char *written = assert_exit(export_cuda("--family", folder), 0).out;
    const char *kernels[] = {"k<20, 0>", "k<20, 1>", "k<10, 0>", "k<10, 1>"};
    for (size_t i = 0; i < COUNT_OF(kernels); i++) {
        assert_contains(written, kernels[i]);
    }
}

static void what_cannot_be_exported_is_named(void **state) {
    (void)state;
    gpu_model gpu = target_gpu();
    const char *folder = copy_awkward(&gpu);

    assert_contains(assert_exit(export_cuda("--family", "awkward"), 1).err, "its sources are not installed");
    assert_lacks(assert_exit(export_cuda("--l2", "cold"), 0).out, "tuner_awkward_launch");
    assert_contains(assert_exit(export_cuda("--family", folder, "--shape", "n=65"), 1).err, "at n=65,sign=plus: no ");
    assert_contains(assert_exit(export_cuda("--family", folder, "--shape", "m=1"), 1).err, "no dimension \"m\"");
    assert_contains(assert_exit(export_cuda("--shape", "n=64"), 2).err, "one --family");
    assert_contains(assert_exit(run_tuner("export", "--family", folder, "--shape", "n=64"), 2).err, "--format cuda");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_awkward_family_builds_without_warnings_and_runs),
        cmocka_unit_test(a_winner_that_cannot_take_a_call_gives_way),
        cmocka_unit_test(a_winner_of_other_sources_is_left_out),
        cmocka_unit_test(it_holds_the_header_and_the_kernels_of_the_shapes_asked_for),
        cmocka_unit_test(a_plan_of_one_kernel_comes_for_its_neighbours_and_its_default),
        cmocka_unit_test(what_cannot_be_exported_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
