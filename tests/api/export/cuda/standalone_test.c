/* `tuner export --format cuda`. Built twice: to compile what it writes, and to run that on a real GPU. */
#include "kernels/runtime/device.h"
#include "tests/api/c/calls.h"
#include "tests/support/compiler.h"

static const char *copy_awkward(const gpu_model *gpu) {
    const char *folder = test_format("%s/awkward", test_folder());
    assert_exit(run_program("cp", "-RL", "tests/api/export/cuda/awkward", folder), 0);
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
    assert_exit(export_cuda("--family", folder, "-o", test_format("%s/tuned.cu", folder)), 0);
    const char *script = "cd \"$1\" && \"$2\" $(sed -n 's/^ \\* Build with: nvcc //p' tuned.cu) -Werror=all-warnings"
                         " -Xcompiler=-Wall,-Wextra,-Werror main.cu kernels.cu -o program";
    assert_exit(run_program("sh", "-c", script, "-", folder, nvcc_path), 0);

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
        cmocka_unit_test(it_holds_the_header_and_the_kernels_of_the_shapes_asked_for),
        cmocka_unit_test(a_plan_of_one_kernel_comes_for_its_neighbours_and_its_default),
        cmocka_unit_test(what_cannot_be_exported_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
