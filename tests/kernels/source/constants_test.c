/* Values reach the constants that a manifest names, and nothing else. With the real NVRTC. */
#include <string.h>

#include "kernels/compile/compiler.h"
#include "kernels/compile/cubin.h"
#include "kernels/manifest/catalog.h"
#include "kernels/plan/fingerprint.h"
#include "kernels/space/space.h"
#include "tests/support/testing.h"

#define LAUNCH "`kernel`: `k`, `grid`: 1, `block`: 1, `args`: [`y`]"

/* The kernel has as many bytes of shared memory as the expression says. */
#define KERNEL(before, bytes)                                                                                          \
    "__global__ void k(char *y) { " before " __shared__ volatile char tile[" bytes "]; *y = tile[*y]; }\n"

/* The parameter TILE is 48 by default. */
static family *load(const char *code, const char *members, error *err) {
    const char *folder = test_folder();
    test_write(folder, "k.cu", code);
    test_write(folder, "sizes.cuh", "#pragma once\r\n#undef TILE\r\n#define TILE 32\r\n");
    test_write(folder, "family.json",
               test_json(test_format(
                   "{`format`: 1, `name`: `k`, `source`: `k.cu`, `parameters`: {`TILE`: [48, 96], `B`: [1, 2]},"
                   " `buffers`: {`y`: {`type`: `i8`, `count`: 1, `role`: `inout`}}, `reference`: `default`, %s}",
                   members)));
    return catalog_open(folder, err);
}

/* Of each kernel of the default's plan. */
static const char *shared_bytes(const char *code, const char *members) {
    error err;
    compiler opened;
    family *loaded = load(code, members, &err);
    assert_ok(loaded && compiler_open(&opened, &err), err);
    plan *built = plan_build(&(problem){.family = loaded}, &loaded->default_config, &loaded->steps, &err);
    assert_ok(built, err);

    text listed = {0};
    for (size_t i = 0; i < built->kernels.count; i++) {
        binary compiled;
        assert_ok(compiler_get(&opened, &built->kernels.items[i], 80, &compiled, &err), err);
        assert_string_equal(compiled.cubin_size > 0 ? "" : compiled.log, "");
        assert_int_equal(compiled.built_by, COMPILER_NVRTC);
        text_printf(&listed, "%s%d", i > 0 ? " " : "", cubin_resources(&compiled).shared_bytes);
        binary_free(&compiled);
    }
    plan_free(built);
    compiler_close(&opened);
    family_free(loaded);
    return test_keep(&listed);
}

static void a_value_replaces_its_definition_and_nothing_else(void **state) {
    (void)state;
    static const char *const sources[] = {
        "constexpr int TILE = 32;\n" KERNEL("", "TILE"),
        "namespace sizes { static const unsigned TILE{32}; }\n" KERNEL("", "sizes::TILE"),
        "#include \"sizes.cuh\"\n" KERNEL("", "TILE"),
        "#ifndef TILE\n#define TILE 32\n#endif\n#if TILE != 48\n#error\n#endif\n" KERNEL("", "TILE"),
        "#ifdef SMALL\n#define TILE 32\n#endif\n" KERNEL("", "TILE"),
        "#ifndef kernel_tuner\nconstexpr int TILE = 32;\n#endif\n" KERNEL("", "TILE"),
        KERNEL("", "TILE"),
        KERNEL("const int TILE =\n32; static_assert(__LINE__ == 2);", "TILE"),
        "template <int TILE> constexpr int twice = 2 * TILE; constexpr int TILE = 32;\n" KERNEL("", "twice<TILE> / 2"),
        "template <int TILE> constexpr int same = TILE;\n" KERNEL("", "same<48>"),
        "const int TILE = 32; __device__ void f() { const int TILE = 1; static_assert(TILE == 1); }\n" KERNEL("",
                                                                                                              "TILE"),
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        assert_string_equal(
            shared_bytes(sources[i], "`macros`: true, `options`: [`-Dkernel_tuner=1`], `steps`: [{" LAUNCH "}]"), "48");
    }
}

static void a_constant_may_share_its_name_with_one_in_cub(void **state) {
    (void)state;
    const char *code =
        "#include \"sizes.cuh\"\n#include <cub/block/block_reduce.cuh>\n#define BLOCK_THREADS 128\n" KERNEL(
            "", "BLOCK_THREADS");
    assert_string_equal(shared_bytes(code, "`macros`: {`BLOCK_THREADS`: `TILE + 1`}, `steps`: [{" LAUNCH "}]"), "49");
}

static const char two_locals[] = "__device__ constexpr int other() { const int TILE = 1; return TILE; }\n" KERNEL(
    "const int TILE = 32;", "TILE + other()");

static void a_scope_picks_one_of_several_constants(void **state) {
    (void)state;
    assert_string_equal(shared_bytes(two_locals, "`macros`: [`k::TILE`], `steps`: [{" LAUNCH "}]"), "49");
    assert_string_equal(shared_bytes(two_locals, "`macros`: [`other::TILE`], `steps`: [{" LAUNCH "}]"), "80");

    error err;
    assert_null(load(two_locals, "`macros`: true, `steps`: [{" LAUNCH "}]", &err));
    assert_contains(err.message, "k.cu defines both other::TILE and k::TILE; write the one to tune in full");
    assert_null(load(two_locals, "`macros`: [`ther::TILE`], `steps`: [{" LAUNCH "}]", &err));
    assert_contains(err.message, "no constant TILE is defined inside ther");
    assert_null(load(two_locals, "`macros`: {`k TILE`: 1}, `steps`: [{" LAUNCH "}]", &err));
    assert_contains(err.message, "is not the name of a constant");
}

static void each_step_may_have_a_value_of_its_own(void **state) {
    (void)state;
    const char *code = "constexpr int TILE = 32;\n" KERNEL("", "TILE");
    const char *steps = "`steps`: [{" LAUNCH "}, {`macros`: {`TILE`: `B`}, `steps`: [{" LAUNCH
                        "}, {`macros`: {`TILE`: 7}, " LAUNCH "}, {" LAUNCH "}]}]";
    assert_string_equal(shared_bytes(code, steps), "32 1 7");
    assert_string_equal(shared_bytes(code, test_format("`macros`: [`TILE`], %s", steps)), "48 1 7");

    error err;
    digest variants[2];
    family *loaded = load(code, steps, &err);
    for (uint16_t i = 0; i < 2; i++) {
        assert_ok(variant_fingerprint(&(problem){.family = loaded}, &(config){{0, i}}, &variants[i], &err), err);
    }
    assert_false(digest_equal(&variants[0], &variants[1]));
    family_free(loaded);
}

/* "TILE,B" for each configuration that a search may try, with B in use. */
static const char *searched(const char *code, const char *members) {
    error err;
    family *loaded = load(code, test_format("%s, `steps`: [{`shared`: `B`, " LAUNCH "}]", members), &err);
    assert_ok(loaded, err);
    space *legal = space_build_for_search(&(problem){.family = loaded}, &err);
    assert_ok(legal, err);

    text listed = {0};
    for (uint16_t i = 0; i < 4; i++) {
        config each = {{i / 2, i % 2}};
        text_append(&listed, space_contains(legal, &each) ? test_format("%d,%d ", 48 << (i / 2), 1 + i % 2) : "");
    }
    assert_int_equal(space_size(legal), listed.length / strlen("48,1 "));
    space_free(legal);
    family_free(loaded);
    return test_keep(&listed);
}

static void a_parameter_that_reaches_nothing_is_not_searched(void **state) {
    (void)state;
    const char *used = "#define TILE 32\n" KERNEL("", "TILE");
    assert_string_equal(searched(used, "`macros`: [`TILE`]"), "48,1 48,2 96,1 96,2 ");
    assert_string_equal(searched(used, "`default`: {`TILE`: 96}"), "96,1 96,2 ");
    assert_string_equal(searched("#define TILE 32\n" KERNEL("", "1"), "`macros`: [`TILE`]"), "48,1 48,2 ");
    assert_string_equal(searched(KERNEL("", "1"), "`macros`: [`TILE`]"), "48,1 48,2 ");
    assert_string_equal(searched(used, "`constraints`: [`TILE >= 48 * B`]"), "48,1 96,2 ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_replaces_its_definition_and_nothing_else),
        cmocka_unit_test(a_constant_may_share_its_name_with_one_in_cub),
        cmocka_unit_test(a_scope_picks_one_of_several_constants),
        cmocka_unit_test(each_step_may_have_a_value_of_its_own),
        cmocka_unit_test(a_parameter_that_reaches_nothing_is_not_searched),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
