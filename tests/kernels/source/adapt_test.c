#include "kernels/source/adapt.h"

#include <string.h>

#include "tests/support/testing.h"

static const char *adapt(const char *content) {
    macro tuned = {"BLOCK", NULL};
    family family = {.macros = &tuned, .macro_count = 1};
    header file = {"a.cu", content};
    error err;
    assert_ok(adapt_files(&family, &file, 1, &err), err);
    const char *kept = test_format("%s", file.content);
    arena_free(&family.arena);
    return kept;
}

static void only_a_tuned_macro_loses_its_definition(void **state) {
    (void)state;
    assert_string_equal(adapt(" # define BLOCK \\\n 8\n#define BLOCKS BLOCK\n#define\n"),
                        " # define TUNER_REPLACED_BLOCK \\\n 8\n#define BLOCKS BLOCK\n#define\n");
}

static void the_hosts_declarations_are_blanked(void **state) {
    (void)state;
    static const char *const rows[] = {
        "static float *buffer;",
        "int sizes[] = {1'000, '}'};",
        "void fill(float *x);",
        "extern \"C\" const char *name() { return \"\\\"}\"; }",
        "template <int COUNT, typename T>\n__host__ std::vector<T> make() { if (COUNT) { return {}; } }",
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *adapted = adapt(test_format("%s\nint main() {}", rows[i]));
        assert_int_equal(strspn(adapted, " \n;"), strlen(rows[i]) + strlen("\nint main() {}"));
    }
    assert_string_equal(adapt("namespace a::b {\nvoid f() {\n#if X // }\nk<<<1, 1>>>();\n#endif\n}\n}"),
                        "namespace a::b {\n          \n#if X // }\n              \n#endif\n \n}");
}

static void the_devices_declarations_are_kept(void **state) {
    (void)state;
    static const char kept[] = "#define either __host__ __device__\n"
                               "either float twice(float x) { return 2 * x; }\n"
                               "DEVICE_INLINE float half_of(float x) { return x / 2; }\n"
                               "static const int lanes = 32;\n"
                               "constexpr int square(int x) { return x * x; }\n"
                               "typedef struct { float x; } point, *point_address;\n"
                               "struct alignas(16) pair { __device__ pair() {} };\n"
                               "using namespace nvcuda;\n"
                               "namespace groups = cooperative_groups;\n"
                               "extern __shared__ float shared[];\n"
                               "__constant__ float taps[] = {1, 2};\n"
                               "extern \"C\" { template <int N = (1 > 0)> void __global__ k() {} }\n";
    assert_contains(adapt(test_format("%sint main() {}", kept)), kept);
}

static void a_source_with_no_sign_of_a_host_is_left_alone(void **state) {
    (void)state;
    static const char source[] = "float helper() { return 1; } // main() calls k<<<1, 1>>>()\n";
    assert_string_equal(adapt(source), source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_tuned_macro_loses_its_definition),
        cmocka_unit_test(the_hosts_declarations_are_blanked),
        cmocka_unit_test(the_devices_declarations_are_kept),
        cmocka_unit_test(a_source_with_no_sign_of_a_host_is_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
