#include "tests/support/sweep.h"

#include <stdlib.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/space/space.h"

typedef struct {
    const family *family;
    const char *typed_shape;
    const workbench *bench;
    variant_check *check;
} sweep;

/* One context serves the whole program. */
static const rig *shared_rig(void) {
    static compiler compiler;
    static rig *opened;
    require_gpu();
    if (!opened) {
        error err;
        test_folder();
        assert_ok(compiler_open(&compiler, &err), err);
        assert_ok(opened = rig_open(0, &compiler, &err), err);
    }
    return opened;
}

static void try_variant(const sweep *sweep, const config *config) {
    text name = {0};
    config_format(sweep->family, config, &name);
    text_printf(&name, " at %s", sweep->typed_shape);

    error err;
    verdict verdict;
    contender *variant = contender_load(sweep->bench, config, &err);
    bool passed = variant && contender_verify(variant, &verdict, &err) &&
                  (!verdict.wrong || error_set(&err, ERROR_INVALID, "%s", verdict.reason));
    assert_ok(passed || error_prefix(&err, "%s", text_string(&name)), err);
    if (sweep->check) {
        sweep->check(variant);
    }

    contender_free(variant);
    text_free(&name);
}

void sweep_variants(const char *family_name, const char *typed_shape, uint64_t stride, variant_check *check) {
    const rig *rig = shared_rig();
    error err;
    shape shape;
    family *family = catalog_load(family_name, &err);
    assert_ok(family && shape_parse(family, typed_shape, &shape, &err), err);
    workbench *bench = workbench_create(rig, family, &shape, &err);
    assert_ok(bench, err);
    space *legal = space_build(&bench->problem, &err);
    assert_ok(legal, err);

    sweep sweep = {family, typed_shape, bench, check};
    try_variant(&sweep, &family->default_config);
    for (uint64_t position = 0; position < space_size(legal); position += stride) {
        config config = space_at(legal, position);
        try_variant(&sweep, &config);
    }

    space_free(legal);
    workbench_free(bench);
    family_free(family);
}

void *download_buffer(const contender *variant, const char *name) {
    int index = family_find_buffer(variant->bench->problem.family, name);
    assert_true(index >= 0);
    device_array array = variant->arrays[index];
    void *copy = malloc(device_array_bytes(array));
    assert_non_null(copy);

    error err;
    assert_ok(device_read(&variant->bench->rig->device, copy, array.address, device_array_bytes(array), &err), err);
    return copy;
}
