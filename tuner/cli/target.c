#include "tuner/cli/target.h"

#include <stdio.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"

enum {
    DEFAULT_CAPABILITY = 90
};

bool target_gpu(const char *architecture, gpu_model *result, error *err) {
    int capability = DEFAULT_CAPABILITY;
    if (architecture && !gpu_parse_capability(architecture, &capability, err)) {
        err->code = ERROR_USAGE;
        return error_prefix(err, "--arch");
    }
    *result = gpu_typical(capability);
    snprintf(result->name, sizeof result->name, "sm_%d", capability);
    return true;
}

shape target_first_shape(const family *family) {
    shape smallest = {0};
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        smallest.values[i] = dimension->has_default ? dimension->default_value : dimension->min;
    }
    return family->shape_count > 0 ? family->shapes[0] : smallest;
}

family *target_open(const arguments *arguments, problem *result, error *err) {
    if (!target_gpu(argument_value(arguments, "arch"), &result->gpu, err)) {
        return NULL;
    }
    family *opened = catalog_open(argument_value(arguments, NULL), err);
    if (!opened) {
        return NULL;
    }

    const char *typed = argument_value(arguments, "shape");
    result->family = opened;
    result->shape = target_first_shape(opened);
    if (typed && !shape_parse(opened, typed, &result->shape, err)) {
        family_free(opened);
        return NULL;
    }
    return opened;
}
