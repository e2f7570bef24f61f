#include "tuner/cli/target.h"

#include <stdio.h>

#include "kernels/manifest/catalog.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"
#include "tuner/workers/compile_pool.h"

enum {
    DEFAULT_CAPABILITY = 90,
    DEFAULT_COMPILE_LIMIT_S = 600 /* nvcc can take minutes over one CUTLASS file on a busy host. */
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
    if (family->shape_count > 0) {
        return family->shapes[0];
    }
    shape smallest = family->range_count > 0 ? family->ranges[0].low : (shape){0};
    if (family->range_count > 0 && shape_range_complete(family, &family->ranges[0], &smallest)) {
        return smallest;
    }

    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        if (!dimension->has_default || !shape_default_extent(family, &smallest, i, &smallest.values[i], &(error){0})) {
            smallest.values[i] = dimension->min;
        }
    }
    return smallest;
}

family *target_open(const arguments *arguments, problem *result, error *err) {
    TRY_OR(target_gpu(argument_value(arguments, "arch"), &result->gpu, err), return NULL);
    family *opened = catalog_open(argument_value(arguments, NULL), err);
    TRY_OR(opened, return NULL);

    const char *typed = argument_value(arguments, "shape");
    result->family = opened;
    result->shape = target_first_shape(opened);
    if (typed && !shape_parse(opened, typed, &result->shape, err)) {
        family_free(opened);
        return NULL;
    }
    return opened;
}

bool shape_list_add(shape_list *shapes, const shape *added, error *err) {
    for (size_t i = 0; i < shapes->count; i++) {
        if (shape_equal(&shapes->items[i], added)) {
            return true;
        }
    }
    return array_push(shapes, *added, err);
}

bool target_shapes(const arguments *arguments, const family *family, shape_list *result, error *err) {
    size_t given = argument_count(arguments, "shape");
    bool ok = true;
    for (size_t i = 0; ok && i < given; i++) {
        shape typed;
        ok =
            shape_parse(family, argument_at(arguments, "shape", i), &typed, err) && shape_list_add(result, &typed, err);
    }
    for (size_t i = 0; ok && given == 0 && i < family->shape_count; i++) {
        ok = shape_list_add(result, &family->shapes[i], err);
    }
    if (ok && result->count == 0 && family->dimension_count == 0) {
        ok = shape_list_add(result, &(shape){{0}}, err);
    }
    return ok;
}

bool target_pool_options(const arguments *arguments, size_t *workers, double *limit_s, error *err) {
    int64_t jobs = (int64_t)compile_pool_default_workers();
    *limit_s = DEFAULT_COMPILE_LIMIT_S;
    bool ok = argument_integer(arguments, "jobs", 1, COMPILE_POOL_MAX_WORKERS, &jobs, err) &&
              argument_duration(arguments, "compile-timeout", limit_s, err);
    *workers = (size_t)jobs;
    return ok;
}
