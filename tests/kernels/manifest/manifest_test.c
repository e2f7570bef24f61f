#include "kernels/manifest/manifest.h"

#include <stdlib.h>

#include "kernels/manifest/catalog.h"
#include "tests/support/families.h"

#define LAUNCH "`kernel`: `k`, `grid`: 1, `block`: 1"

static void each_mistake_is_named(void **state) {
    (void)state;
    static const char *const rows[][2] = {
        {"`format`: 2", "reads manifests of format 1, not 2"},
        {"`name`: `a */ b`", "is not a name"},
        {"`constrains`: []", "has no key \"constrains\"; did you mean \"constraints\"?"},
        {"`constraints`: [`UZ > 1`]", "\"UZ\" is not defined here; did you mean \"US\"?"},
        {"`shape`: {`n`: {`min`: 5, `max`: 4}}", "needs 0 <= min <= max"},
        {"`shape`: {`l2`: {}}", "cannot be called \"l2\""},
        {"`shapes`: [{`n`: 0}]", "n must be at least 1"},
        {"`parameters`: {`n`: [1]}", "the name \"n\" is already taken"},
        {"`parameters`: {`A`: []}", "A must have 1 to 65535 values"},
        {"`parameters`: {`A`: [1, 2, 1]}", "A lists 1 twice"},
        {"`parameters`: {`A`: [1, `b`]}", "must be all numbers"},
        {"`parameters`: {`A`: [`x*/y`]}", "the value \"x*/y\" of A"},
        {"`default`: {`US`: 21}", "US cannot be 21"},
        {"`default`: {`US`: `21 if n > 4 else 20`}", "US cannot be 21"},
        {"`default`: {`FAULT`: `nonne`}", "FAULT cannot be nonne"},
        {"`default`: {`US`: `US + 1`}", "may depend only on the shape and the GPU"},
        {"`default`: [{`if`: `n > 4`}]", "the last default is for all else"},
        {"`default`: []", "must be an object"},
        {"`parameters`: {`FAULT`: [`none`], `US`: `range(1100)`}, `default`: {`US`: `n`}", "1024 outcomes"},
        {"`shape`: {`n`: {}, `m`: {`default`: `sm_count`}}", "only on the dimensions before it"},
        {"`shape`: {`n`: {`default`: `n`}}", "only on the dimensions before it"},
        {"`prune`: [`UZ > 1`]", "prune \"UZ > 1\""},
        {"`scalars`: {`alpha`: 2}, `constraints`: [`alpha > 1`]", "depends on a scalar"},
        {"`macros`: [`NOTHING`]", "is no parameter, dimension or definition"},
        {"`options`: [`-arch=sm_80`]", "the option -arch=sm_80 is refused"},
        {"`source`: `missing.cu`", "missing.cu: no such file"},
        {"`buffers`: {`x`: {`type`: `float`, `count`: 1, `role`: `input`}}", "there is no type \"float\""},
        {"`buffers`: {`x`: {`type`: `f32`, `count`: `US`, `role`: `input`}}", "depends on a parameter"},
        {"`buffers`: {`x`: {`type`: `f32`, `count`: 1, `role`: `input`, `fill`: `noise`}}", "a fill is"},
        {"`steps`: [{`grid`: 1}]", "a step is an object with"},
        {"`steps`: [{" LAUNCH ", `args`: [`rnus`]}]", "there is no buffer \"rnus\"; did you mean \"runs\"?"},
        {"`steps`: [{" LAUNCH ", `args`: [3]}]", "a scalar with its type"},
        {"`steps`: [{" LAUNCH ", `id`: `panel`, `after`: [`pannel`]}]", "did you mean \"panel\"?"},
        {"`steps`: [{`for`: `k`, `in`: `[1]`, `steps`: []}, {" LAUNCH ", `shared`: `k`}]", "\"k\" is not defined"},
        {"`reference`: [{`memset`: `runs`}]", "only the variant's steps may use"},
        {"`reference`: []", "nothing unverified can win"},
        {"`checker`: [{" LAUNCH "}]", "a checker and a buffer with the role residual need each other"},
        {"`tolerance`: {`relative`: -1}", "0 or more"},
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        error err;
        assert_null(catalog_open(write_family(negate_manifest(test_format("{%s}", rows[i][0]))), &err));
        assert_contains(err.message, "family.json:");
        assert_contains(err.message, rows[i][1]);
    }
}

static void a_mistake_has_its_line(void **state) {
    (void)state;
    error err;
    assert_null(catalog_open(write_family("{`format`: 1, `name`: `f`, // Comment.\r\n"
                                          " `parameters`: {`BLOCK`: [1,],},\r\n"
                                          " `constraints`: [`BLOCK > 0`,\r\n"
                                          "                 `BLOK < 2`]}"),
                             &err));
    assert_contains(err.message, "family.json:4: constraint \"BLOK < 2\"");
}

static digest digest_of_source(const char *folder) {
    error err;
    family *loaded = catalog_open(folder, &err);
    assert_ok(loaded, err);
    digest result = loaded->sources->digest;
    family_free(loaded);
    return result;
}

static void a_digest_covers_includes_but_not_line_endings(void **state) {
    (void)state;
    const char *folder = write_family(negate_manifest("{`source`: `k.cu`, `include`: [`far`]}"));
    test_write(folder, "k.cu", "#include \"near/a.cuh\"\n#include <cuda_fp16.h>\n");
    test_write(folder, "near/a.cuh", "#include \"../k.cu\"\n  #  include <b.cuh>\n");
    test_write(folder, "far/b.cuh", "int b;\n");
    digest original = digest_of_source(folder);

    test_write(folder, "far/b.cuh", "\xEF\xBB\xBFint b;\r\n");
    assert_string_equal(digest_of_source(folder).hex, original.hex);
    test_write(folder, "far/b.cuh", "int c;\n");
    assert_string_not_equal(digest_of_source(folder).hex, original.hex);
}

static void a_revision_loads_as_the_same_family(void **state) {
    (void)state;
    family *original = load_family(negate_manifest("{}"));
    error err;
    family *recalled = manifest_load_revision(original->revision, &err);
    assert_ok(recalled, err);

    assert_string_equal(recalled->revision_id.hex, original->revision_id.hex);
    assert_string_equal(recalled->sources->digest.hex, original->sources->digest.hex);
    assert_null(recalled->sources->content);
    assert_lacks(original->revision, "__global__");
    family_free(original);
    family_free(recalled);
}

static void names_are_found_on_the_path_but_never_as_paths(void **state) {
    (void)state;
    const char *folder = test_folder();
    test_write(folder, "mine/family.json", test_json("{`format`: 1, `name`: `mine`}"));
    setenv("TUNER_PATH", test_format("/nowhere::%s", folder), true);

    error err;
    catalog known;
    assert_ok(catalog_list(&known, &err), err);
    assert_true(string_index("mine", known.names, known.count) >= 0);
    assert_true(string_index("scan", known.names, known.count) >= 0);
    catalog_free(&known);

    family *found = catalog_load("mine", &err);
    assert_ok(found, err);
    family_free(found);
    assert_null(catalog_load("./mine", &err));
    assert_null(catalog_load("scna", &err));
    assert_contains(err.message, "did you mean \"scan\"?");
    unsetenv("TUNER_PATH");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mistake_is_named),
        cmocka_unit_test(a_mistake_has_its_line),
        cmocka_unit_test(a_digest_covers_includes_but_not_line_endings),
        cmocka_unit_test(a_revision_loads_as_the_same_family),
        cmocka_unit_test(names_are_found_on_the_path_but_never_as_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
