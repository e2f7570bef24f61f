#include "kernels/source/device_code.h"

#include <string.h>

#include "base/chars.h"
#include "kernels/source/tokens.h"
#include "tests/support/testing.h"

#define KERNEL_NAMED "{`steps`: [{`kernel`: `k<B>`}], `only_device_code`: true}"
#define LAUNCHER "void launch() { k<<<1, 1>>>(); }\n"

/* What follows the prelude, or NULL if the file is left alone. */
static const char *take(const char *manifest, const char *content) {
    json_t *root = json_loads(test_json(manifest), 0, NULL);
    header file = {.name = "k.cu", .content = content};
    arena memory = {0};
    error err;
    assert_ok(device_code_take(root, &file, 1, &memory, &err), err);

    const char *own = strstr(file.content, "#line 1\n");
    const char *taken = own ? test_format("%s", own + strlen("#line 1\n")) : NULL;
    arena_free(&memory);
    json_decref(root);
    return taken;
}

static const char *tokens_of(const char *content) {
    text spaced = {0};
    for (cpp_token at = cpp_first(content); at.kind != CPP_END; at = cpp_next(at)) {
        text_printf(&spaced, "%.*s ", (int)at.length, at.start);
    }
    return test_keep(&spaced);
}

static void what_the_kernel_needs_stays_and_all_else_goes(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        /* The first of each pair stays, and the second goes. */
        {"__global__ void k() {}", "__global__ void other(torch::PackedTensorAccessor32<float, 2> x) {}"},
        {"__global__ void k() { int add; }", "int add(int a) { return a; } static cublasHandle_t add;"},
        {"__global__ void k() {}", "torch::Tensor k(torch::Tensor x) { AT_DISPATCH(x, [&] { f({1}); }); }"},
        {"__global__ void k() {}", "PYBIND11_MODULE(NAME, m) { m.def(\"}\", &k); }"},
        {"__global__ void k() {}", "BIND(f32, float)\nBIND(f16, half)"},
        {"constexpr int A = 1, C = 2; const int D{C}; __global__ void k() { f(D); }", "const std::string NAME = \"\";"},
        {"enum E { FIRST, SECOND }; __global__ void k() { f(SECOND); }", "struct Timer { std::vector<int> t; } timer;"},
        {"struct __align__(8) P { int a; }; typedef P Q; __global__ void k(Q q) {}", "using at::Tensor;"},
        {"__device__ float2 operator+(float2 a, float2 b) { return a; } __global__ void k() {}",
         "std::ostream &operator<<(std::ostream &out, float2 a) { return out; }"},
        {"using namespace nvcuda; namespace cg = cooperative_groups; __global__ void k() { cg::sync(); }",
         "using namespace torch::indexing; namespace py = pybind11;"},
        {"template <class T = int> __device__ T f(); template <> __device__ int f<int>() { return 1; }"
         "__global__ void k() { f(); }",
         "template <class T> void check(T t) { if (t) { throw t; } }"},
        {"__constant__ float taps[3];\n#define TAP taps[0]\n__global__ void k() { TAP; }", "__constant__ int unused;"},
        {"#define DEFINE(name) __global__ void name() { f(); }\n__device__ void f() {}\nDEFINE(k)", "void f(int) {\n}"},
        {"template <int N, If<N < 4, int> = 0>\n__global__ void k() {}",
         "template <int N, If<N < 4> = 0>\nvoid f() {}"},
        {"#include <cub/cub.cuh>\n#include \"own.cuh\"\n__global__ void k() {}",
         "#include <vector>\n#include \"ATen/ATen.h\"\n#include <cublas_v2.h>"},
        {"#if A\n__global__ void k(int a) {\n#else\n__global__ void k(long a) {\n#endif\n}", "A::A() : a{1}, b{2} {}"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *content = test_format("%s\n%s\n" LAUNCHER "%s\n", rows[i][1], rows[i][0], rows[i][1]);
        assert_string_equal(tokens_of(take(KERNEL_NAMED, content)), tokens_of(rows[i][0]));
    }
}

static void lines_and_conditions_and_namespaces_keep_their_places(void **state) {
    (void)state;
    assert_string_equal(take(KERNEL_NAMED,
                             "namespace a::b { extern \"C\" {\nvoid f() { // Host.\n#ifdef X\n  k<<<1, 1>>>();\n"
                             "#endif\n}\n__global__ void k() {}\n} }\n"),
                        "namespace a::b { extern \"C\" {\n\n#ifdef X\n\n#endif\n\n__global__ void k() {}\n} }\n");
}

static void a_constexpr_function_becomes_the_devices(void **state) {
    (void)state;
    assert_contains(take(KERNEL_NAMED, "constexpr int f() { return 1; }\n__global__ void k() { f(); }\n" LAUNCHER),
                    "__device__ constexpr int f()");
}

static void it_applies_to_pytorchs_sources_and_else_only_on_request(void **state) {
    (void)state;
    assert_null(take("{}", LAUNCHER));
    assert_null(take(KERNEL_NAMED, "// As torch::add does.\n__global__ void k() {}\n"));
    assert_null(take("{`steps`: [{`call`: `launch`}], `only_device_code`: true}", LAUNCHER));
    assert_non_null(take("{}", "#include <torch/extension.h>\n"));
    assert_non_null(take("{}", "at::Tensor f();\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_the_kernel_needs_stays_and_all_else_goes),
        cmocka_unit_test(lines_and_conditions_and_namespaces_keep_their_places),
        cmocka_unit_test(a_constexpr_function_becomes_the_devices),
        cmocka_unit_test(it_applies_to_pytorchs_sources_and_else_only_on_request),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
