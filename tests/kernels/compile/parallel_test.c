#include "kernels/compile/parallel.h"

#include "tests/support/testing.h"

/* It compiles on a main thread, as when it is tuned, but overflows the 8 MiB of an ordinary one. */
static void a_deeply_nested_source_does_not_overflow_the_stack(void **state) {
    (void)state;
    enum {
        DEPTH = 4000
    };
    text content = {0};
    text_append(&content, "__global__ void k(int *out) { *out = ");
    for (int i = -DEPTH; i <= DEPTH; i++) {
        text_append(&content, i < 0 ? "(" : i > 0 ? ")" : "1");
    }
    text_append(&content, "; }");
    source file = {.path = "k.cu", .content = content.data, .digest = digest_of(content.data, content.length)};
    plan_kernel kernel = {.source = &file, .name = "k"};

    test_folder();
    compiler opened;
    digest key;
    error err;
    assert_ok(compiler_open(&opened, &err) && compiler_key(&opened, &kernel, 90, &key, &err), err);
    assert_ok(compile_plan(&opened, &(plan){.kernels = {.items = &kernel, .count = 1}}, 90, &err), err);

    binary cached;
    assert_true(compiler_find(&opened, &key, &cached));
    binary_free(&cached);
    compiler_close(&opened);
    text_free(&content);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deeply_nested_source_does_not_overflow_the_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
