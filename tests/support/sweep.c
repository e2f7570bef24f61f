#include "tests/support/sweep.h"

#include <stdlib.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/space/space.h"

typedef struct {
    const family *family;
    const char *typed_shape;
    const problem_buffers *buffers;
    variant_check *check;
} sweep;

const gpu_session *shared_gpu_session(void) {
    static compiler compiler;
    static gpu_session *opened;
    require_gpu();
    if (!opened) {
        error err;
        test_folder();
        assert_ok(compiler_open(&compiler, &err), err);
        assert_ok(opened = gpu_session_open(0, &compiler, &err), err);
    }
    return opened;
}

static void try_variant(const sweep *sweep, const config *config) {
    text name = {0};
    config_format(sweep->family, config, &name);
    text_printf(&name, " at %s", sweep->typed_shape);

    error err;
    check_result checked;
    loaded_variant *variant = loaded_variant_load(sweep->buffers, config, &err);
    bool passed = variant && loaded_variant_verify(variant, &checked, &err) &&
                  (!checked.wrong || error_set(&err, ERROR_INVALID, "%s", checked.reason));
    assert_ok(passed || error_prefix(&err, "%s", text_string(&name)), err);
    if (sweep->check) {
        sweep->check(variant);
    }

    loaded_variant_free(variant);
    text_free(&name);
}

void sweep_variants(const char *family_name, const char *typed_shape, uint64_t stride, variant_check *check) {
    const gpu_session *session = shared_gpu_session();
    error err;
    shape shape;
    family *family = catalog_load(family_name, &err);
    assert_ok(family && shape_parse(family, typed_shape, &shape, &err), err);
    problem_buffers *buffers = problem_buffers_create(session, family, &shape, CASES_AS_STATED, &err);
    assert_ok(buffers, err);
    space *legal = space_build_for_search(&buffers->problem, &err);
    assert_ok(legal, err);

    sweep sweep = {family, typed_shape, buffers, check};
    try_variant(&sweep, problem_default(&buffers->problem));
    for (uint64_t position = 0; position < space_size(legal); position += stride) {
        config config = space_at(legal, position);
        try_variant(&sweep, &config);
    }

    space_free(legal);
    problem_buffers_free(buffers);
    family_free(family);
}

void *download_buffer(const loaded_variant *variant, const char *name) {
    int index = family_find_buffer(variant->buffers->problem.family, name);
    assert_true(index >= 0);
    device_array array = variant->arrays[index];
    void *copy = malloc(device_array_bytes(array));
    assert_non_null(copy);

    error err;
    assert_ok(device_read(&variant->buffers->session->device, copy, array.address, device_array_bytes(array), &err),
              err);
    return copy;
}
