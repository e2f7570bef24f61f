#include "tests/support/families.h"

#include <stdlib.h>

#include "db/store/trials.h"
#include "db/store/winners.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"

const char *write_family(const char *manifest) {
    static const char *const sources[] = {"common.cuh", "faults.cu", "plumbing.cu", "subtle.cu"};
    const char *folder = test_folder();
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        test_write(folder, sources[i], test_read(test_format("tests/families/%s", sources[i])));
    }
    test_write(folder, "family.json", test_json(manifest));
    return folder;
}

family *load_family(const char *manifest) {
    error err;
    family *loaded = catalog_open(write_family(manifest), &err);
    assert_ok(loaded, err);
    return loaded;
}

static json_t *parse(const char *backticked) {
    json_error_t problem;
    json_t *parsed = json_loads(test_json(backticked), 0, &problem);
    if (!parsed) {
        fail_msg("%s in %s", problem.text, backticked);
    }
    return parsed;
}

const char *change_manifest(const char *original, const char *changes) {
    json_t *manifest = parse(original);
    assert_int_equal(json_object_update_new(manifest, parse(changes)), 0);

    char *dumped = json_dumps(manifest, JSON_INDENT(1));
    const char *kept = test_format("%s", dumped);
    free(dumped);
    json_decref(manifest);
    return kept;
}

const char *negate_manifest(const char *changes) {
    return change_manifest(
        "{`format`: 1, `name`: `negate`, `source`: `faults.cu`, `shapes`: [{`n`: 1000}],"
        " `shape`: {`n`: {}, `type`: {`choices`: [`float`, `int`, `half`], `default`: `float`}},"
        " `parameters`: {`FAULT`: [`none`], `US`: [20]},"
        " `define`: {`element`: `'f32' if type == 'float' else 'i32' if type == 'int' else 'f16'`,"
        "   `faults`: `['none', 'null_write', 'hang', 'half_written', 'not_a_number', 'infinite', 'far_off',"
        "   'past_the_end', 'before_the_start', 'changed_input', 'right_at_first', 'lucky', 'far_off_on_zero',"
        "   'right_until_reloaded_twice', 'slowed_by_input', 'slowed_by_scratch']`,"
        "   `fault`: `sum(i for i in range(len(faults)) if faults[i] == FAULT)`},"
        " `buffers`: {`x`: {`type`: `element`, `count`: `n`, `role`: `input`, `fill`: {`constant`: 1}},"
        "   `y`: {`type`: `element`, `count`: `n`, `role`: `output`},"
        "   `runs`: {`type`: `i32`, `count`: 1, `role`: `scratch`, `zeroed`: true}},"
        " `steps`: [{`kernel`: `negate<type>`, `grid`: `cdiv(n, 128)`, `block`: 128,"
        "   `args`: [`x`, `y`, {`i64`: `n`}, {`i32`: `fault`}, {`i64`: `US`}, `runs`]}],"
        " `reference`: [{`kernel`: `negate_reference<type>`, `grid`: `cdiv(n, 128)`, `block`: 128,"
        "   `args`: [`x`, `y`, {`i64`: `n`}]}],"
        " `tolerance`: {`relative`: 1e-3, `absolute`: 1e-3}, `work`: {`bytes`: `8 * n`}}",
        changes);
}

static bool take_gpu(const winner *found, void *context, error *err) {
    (void)err;
    ((problem *)context)->gpu = found->gpu;
    return true;
}

static bool take_if_same(const trial *found, void *context, error *err) {
    (void)err;
    trial *wanted = context;
    if (config_equal(&found->config, &wanted->config)) {
        *wanted = *found;
    }
    return true;
}

trial stored_trial(const char *family_folder, const char *typed_config) {
    error err;
    family *opened = catalog_open(family_folder, &err);
    assert_ok(opened, err);
    store *database = store_open(NULL, STORE_READ, &err);
    assert_ok(database, err);

    problem asked = {.family = opened, .shape = opened->shapes[0]};
    trial wanted = {.outcome = OUTCOME_COUNT};
    assert_ok(config_parse(opened, typed_config, &wanted.config, &err) &&
                  winners_visit(database, opened, L2_COLD, take_gpu, &asked, &err) &&
                  trials_visit(database, &asked, L2_COLD, NULL, take_if_same, &wanted, &err),
              err);
    store_close(database);
    family_free(opened);

    if (wanted.outcome == OUTCOME_COUNT) {
        fail_msg("there is no trial of %s", typed_config);
    }
    return wanted;
}

void assert_trial(const char *family_folder, const char *typed_config, outcome expected, const char *part) {
    trial found = stored_trial(family_folder, typed_config);
    if (found.outcome != expected) {
        fail_msg("%s ended as %s, not %s: %s", typed_config, outcome_names[found.outcome], outcome_names[expected],
                 found.detail);
    }
    assert_contains(found.detail, part);
}
