#include "kernels/source/outline.h"

#include "kernels/source/dialect.h"
#include "tests/support/testing.h"

/* "scope::NAME=value;" for each. */
static const char *constants_of(const char *content) {
    outline found;
    error err;
    assert_ok(outline_read(content, &found, &err), err);
    text listed = {0};
    for (size_t i = 0; i < found.constants.count; i++) {
        const constant_definition *at = &found.constants.items[i];
        text_printf(&listed, "%s%.*s=%.*s%s;", at->scope, (int)at->name.length, at->name.start, (int)at->value_length,
                    at->value, at->is_conditional ? "?" : "");
    }
    outline_free(&found);
    return test_keep(&listed);
}

/* "scope::name;" for each, with a ! after a kernel and a > after a function that launches one. */
static const char *functions_of(const char *content) {
    outline found;
    error err;
    assert_ok(outline_read(content, &found, &err), err);
    text listed = {0};
    for (size_t i = 0; i < found.functions.count; i++) {
        const function_definition *at = &found.functions.items[i];
        text_printf(&listed, "%s%.*s%s%s;", at->scope, (int)at->name.length, at->name.length > 0 ? at->name.start : "",
                    at->is_kernel ? "!" : "", at->launches ? ">" : "");
    }
    outline_free(&found);
    return test_keep(&listed);
}

static void every_form_of_constant_is_found_with_its_value(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {" #  define A (1 + \\\n 2) // three\r\n#define B\n#define F(x) x\n", "A=(1 + \\\n 2);B=;"},
        {"constexpr int A = 1'000, B = most<1, 2>(), C{3};", "A=1'000;B=most<1, 2>();C=3;"},
        {"static const unsigned A{4}; int const B = 1e-3;", "A=4;B=1e-3;"},
        {"enum Sizes : int { A = 1, B, C = A << 2 };", "A=1;C=A << 2;"},
        {"using T = cuda::std::array<float, 2>;", "T=cuda::std::array<float, 2>;"},
        {"typedef float A; typedef unsigned long long B; typedef n::pair<int, 2> *C;",
         "A=float;B=unsigned long long;C=n::pair<int, 2> *;"},
        {"void n::S::f() { const int A = 1; } n::T g() { const int B = 2; }", "n::S::f::A=1;g::B=2;"},
        {"void f() { auto rows = cute::Int<128>{}; auto other = 5; }", "f::rows=128;"},
        {"namespace a::b { struct S : Base<1> { static constexpr int A = 1; }; }", "a::b::S::A=1;"},
        {"void f() { if (x) { const int A = 1; } g([&] { const int B = 2; }); } const int C = 3;",
         "f::A=1;f::B=2;C=3;"},
        {"#ifndef G\n#define G\n#ifndef A\n#define A 1\n#endif\n#if X\n#define B 2\n#endif\n#endif\n", "G=;A=1;B=2?;"},
        {"#if X\nvoid f() {\n#else\nvoid f(int) {\n#endif\n}\nconst int A = 1;", "A=1;"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(constants_of(rows[i][0]), rows[i][1]);
    }
}

static void what_only_looks_like_a_constant_is_passed_over(void **state) {
    (void)state;
    assert_string_equal(constants_of("template <const int A = 1, bool B = (1 > 0)> void f(const int C = 2) {\n"
                                     "    int D = 3; for (const int E = 0;;) {} if constexpr (A == 1) D = 4;\n"
                                     "    const float *F = x;\n"
                                     "}\n"
                                     "// const int G = 1; \\\n const int H = 1;\n"
                                     "/* #define I 1 */ auto *s = R\"x(\n#define J \"1\n)\" const int K = 1;)x\";\n"
                                     "typedef int L, M; typedef int N[2]; typedef int (*O)(int);\n"
                                     "typedef struct { int p; } P; typedef;\n"
                                     "struct S { int get() const override { return '{'; } };"),
                        "");
}

static void functions_are_told_from_their_attributes(void **state) {
    (void)state;
    assert_string_equal(
        functions_of("namespace n { template <int N> __global__ void __launch_bounds__(N, 2) k(int *x) {} }\n"
                     "extern \"C\" { BOUNDS(2) __global__ void c() noexcept(true) {} }\n"
                     "struct alignas(16) S { S() : a(1) {} bool operator==(S) const { return 1; } };\n"
                     "void declared(int); int sizes[] = {f(1)}; __global__ void n::m::late(std::size_t) {}\n"
                     "auto run(struct S s) -> decltype(g(1)) { for (;;) { n::k<1><<<1, 1>>>(0); } }"),
        "n::k!;c!;S::S;S::;n::m::late!;run>;");
}

static void a_source_for_nvrtc_is_put_in_words_that_nvcc_takes(void **state) {
    (void)state;
    text out = {0};
    dialect_append_for_nvcc("#pragma unroll\n#pragma unroll 4\n  # pragma unroll N / 2 // half\n", &out);
    assert_string_equal(test_keep(&out), "#pragma unroll\n#pragma unroll 4\n  TUNER_UNROLL(N / 2) // half\n");

    text marked = {0};
    error err;
    assert_ok(
        dialect_append_as_device_code("template <int N> int f() {} extern \"C\" int g() {} __global__ void k() {}\n"
                                      "struct S { public: S() {} };",
                                      &marked, &err),
        err);
    assert_string_equal(
        test_keep(&marked),
        "template <int N> __device__ int f() {} extern \"C\" __device__ int g() {} __global__ void k() {}\n"
        "struct S { public: __device__ S() {} };");
}

static void host_code_is_seen_unless_it_is_hidden_from_nvrtc(void **state) {
    (void)state;
    assert_true(dialect_has_host_code(&(source){.content = "int main() {}"}));
    assert_true(dialect_has_host_code(&(source){.content = "void f() { k<<<1, 1>>>(); }"}));
    assert_false(dialect_has_host_code(&(source){.content = "int remain(); // int main() calls k<<<1, 1>>>()"}));
    assert_false(dialect_has_host_code(&(source){.content = "#ifndef __CUDACC_RTC__\nint main() {}\n#endif"}));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_of_constant_is_found_with_its_value),
        cmocka_unit_test(what_only_looks_like_a_constant_is_passed_over),
        cmocka_unit_test(functions_are_told_from_their_attributes),
        cmocka_unit_test(a_source_for_nvrtc_is_put_in_words_that_nvcc_takes),
        cmocka_unit_test(host_code_is_seen_unless_it_is_hidden_from_nvrtc),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
