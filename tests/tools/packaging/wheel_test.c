/* The wheel, in a new environment that has NVIDIA's wheels of CUDA 12.4 and nothing on its PATH. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/families.h"
#include "tests/support/gpu.h"
#include "tests/support/process.h"

#define SITE "lib/python3.12/site-packages"

static const char *in_toolchain(const char *path) {
    assert_non_null(getenv("TUNER_TOOLCHAIN"));
    return test_format("%s/%s", getenv("TUNER_TOOLCHAIN"), path);
}

static int install(void **state) {
    if (sanitizer_runtime()[0]) {
        return 0; /* auditwheel would bundle the sanitizer. */
    }
    const char *script = "tools/packaging/wheel.sh tools/packaging/tuner.tar.gz \"$1\";"
                         "\"$2\" -m venv --without-pip \"$1\";"
                         "\"$2\" -m pip --python \"$1/bin/python\" install --no-index --no-deps \"$1\"/*.whl;"
                         "ln -s \"$3\" \"$1/" SITE "/nvidia\"";
    const char *folder = test_folder();
    assert_exit(run_program("bash", "-euc", script, "-", folder, in_toolchain("torch/bin/python"),
                            in_toolchain("cuda-12.4/nvidia")),
                0);
    *state = (void *)folder;
    return 0;
}

/* Runs the script in the environment's folder. */
static const char *run_there(const char *environment, const char *script) {
    if (!environment) {
        skip();
    }
    return assert_exit(run_program("bash", "-euc", test_format("cd \"$1\"; PATH=; %s", script), "-", environment), 0)
        .out;
}

static void it_tunes_and_answers_with_the_wheels_nvrtc(void **state) {
    use_test_driver();
    const char *family = write_family(negate_manifest("{`parameters`: {`FAULT`: [`none`], `US`: [40, 20]}}"));
    assert_contains(run_there(*state, test_format("bin/tuner tune %s", family)), "US=20");
    assert_contains(run_there(*state, "bin/python -m tuner history negate --json"), "\"12.4\"");
    assert_contains(run_there(*state, "bin/python -c 'import tuner; print(tuner.best(\"negate\", {\"n\": 1000}))'"),
                    "'US': 20");
}

static void ordinary_headers_need_no_toolkit(void **state) {
    const char *folder = test_folder();
    test_write(folder, "kernel.cu",
               "#include <cuda_runtime.h>\n#include <cuda_bf16.h>\n#include <cstdint>\n"
               "static_assert(__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 4 && sizeof(std::int64_t) == 8);\n"
               "__global__ void k(__half *y) { y[0] = uint8_t(INT32_MAX); }\n");
    test_write(folder, "family.json",
               "{\"format\": 1, \"name\": \"k\", \"source\": \"kernel.cu\", \"compiler\": \"nvrtc\", \"shape\": {},"
               " \"parameters\": {\"B\": [32]}, \"reference\": \"default\","
               " \"buffers\": {\"y\": {\"type\": \"f16\", \"count\": 1, \"role\": \"output\"}},"
               " \"steps\": [{\"kernel\": \"k\", \"grid\": [1], \"block\": [\"B\"], \"args\": [\"y\"]}]}");
    run_there(*state, test_format("bin/tuner check %s", folder));
    assert_contains(run_there(*state, "bin/tuner doctor"), "/nvidia/cuda_runtime/include");
}

static void the_program_finds_the_wheels_without_python(void **state) {
    assert_contains(run_there(*state, SITE "/tuner/bin/tuner doctor"), "/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
}

/* A copy stands in for CUDA 13's NVRTC. */
static void wheels_of_cuda_13_are_found_anywhere_on_the_python_path(void **state) {
    const char *site = test_folder();
    const char *script = "mkdir -p $1/nvidia/cu13/{lib,include}; cd $1/nvidia/cu13; touch include/cuda_fp16.h;"
                         "cp --reflink=auto \"$2\" lib/libnvrtc.so.13";
    assert_exit(
        run_program("bash", "-euc", script, "-", site, in_toolchain("cuda-12.4/nvidia/cuda_nvrtc/lib/libnvrtc.so.12")),
        0);

    const char *report = run_there(*state, test_format("PYTHONPATH=%s bin/tuner doctor", site));
    assert_contains(report, "/nvidia/cu13/lib/libnvrtc.so.13");
    assert_contains(report, "/nvidia/cu13/include");
}

static void a_named_toolkit_comes_first(void **state) {
    assert_lacks(run_there(*state, "CUDA_HOME=" TUNER_BUILD_CUDA_HOME " bin/tuner doctor"), "/cuda-12.4/");

    const char *named = test_format("CUDA_HOME=%s", in_toolchain("cuda-12.4/nvidia"));
    assert_contains(run_program("env", named, TUNER_BINARY, "doctor").out, "12.4, ");
}

static void every_library_but_the_c_library_and_zlib_is_bundled_with_its_licence(void **state) {
    const char *from_host = run_there(*state, "PATH=/usr/bin:/bin; ldd " SITE "/tuner/{bin/tuner,lib/*} | grep '=>' |"
                                              " grep -vE 'tuner.libs/|lib(c|m|resolv|z)[.]so' || true");
    assert_string_equal(from_host, "");

    const char *licences = run_there(*state, "echo " SITE "/tuner-*.dist-info/licenses/bundled/{*,*/*}");
    assert_contains(licences, "/libgnutls30");
    assert_contains(licences, "/libmicrohttpd");
    assert_contains(licences, "/LGPL-2.1");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_tunes_and_answers_with_the_wheels_nvrtc),
        cmocka_unit_test(ordinary_headers_need_no_toolkit),
        cmocka_unit_test(the_program_finds_the_wheels_without_python),
        cmocka_unit_test(wheels_of_cuda_13_are_found_anywhere_on_the_python_path),
        cmocka_unit_test(a_named_toolkit_comes_first),
        cmocka_unit_test(every_library_but_the_c_library_and_zlib_is_bundled_with_its_licence),
    };
    return cmocka_run_group_tests(tests, install, NULL);
}
