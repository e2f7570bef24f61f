#include <stdio.h>
#include <stdlib.h>

#include "kernels/manifest/catalog.h"
#include "tuner/cli/target.h"
#include "tuner/tuning/survey.h"

typedef struct {
    const family *family;
    shape_list shapes;
    compile_pool *pool;
    int64_t max_variants;
    json_t *architectures; /* NULL without --json. */
} checkup;

static bool check_architecture(const checkup *checkup, const char *architecture, error *err) {
    const family *family = checkup->family;
    compile_totals before = compile_pool_totals(checkup->pool);
    gpu_model gpu;
    survey found;
    if (!target_gpu(architecture, &gpu, err)) {
        return false;
    }
    if (!survey_family(checkup->pool, family, &gpu, checkup->shapes.items, checkup->shapes.count,
                       (size_t)checkup->max_variants, &found, err)) {
        return error_prefix(err, "for %s", gpu.name);
    }

    if (found.shapes_without_default > 0) {
        fprintf(stderr, "warning: on %s the default breaks a constraint at %zu of the shapes\n", gpu.name,
                found.shapes_without_default);
    }
    if (found.over_limit > 0) {
        fprintf(
            stderr,
            "warning: on %s, %zu of the variants exceed a limit of the GPU; a constraint would spare their trials\n",
            gpu.name, found.over_limit);
    }

    compile_totals after = compile_pool_totals(checkup->pool);
    size_t compiled = after.compiled - before.compiled;
    size_t cached = after.cached - before.cached;
    if (checkup->architectures) {
        json_array_append_new(checkup->architectures,
                              json_pack("{ss sI sI sI sI}", "arch", gpu.name, "variants", (json_int_t)found.variants,
                                        "over_limit", (json_int_t)found.over_limit, "kernels_compiled",
                                        (json_int_t)compiled, "kernels_cached", (json_int_t)cached));
    } else {
        printf("%s is sound for %s: %zu variants at %zu shapes, %zu kernels compiled, %zu cached\n", family->name,
               gpu.name, found.variants, checkup->shapes.count, compiled, cached);
    }
    return true;
}

static bool check_all(const arguments *arguments, checkup *checkup, error *err) {
    bool as_json = argument_given(arguments, "json");
    checkup->architectures = as_json ? json_array() : NULL;

    bool ok = check_architecture(checkup, argument_value(arguments, "arch"), err);
    for (size_t i = 1; ok && i < argument_count(arguments, "arch"); i++) {
        ok = check_architecture(checkup, argument_at(arguments, "arch", i), err);
    }

    ok = ok && (!as_json || command_print_json(json_pack("{ss sO}", "family", checkup->family->name, "architectures",
                                                         checkup->architectures),
                                               err));
    json_decref(checkup->architectures);
    return ok;
}

static bool run(const arguments *arguments, error *err) {
    checkup checkup = {.max_variants = INT64_MAX};
    compiler compiler = {0};
    family *opened = NULL;
    size_t workers = 0;
    double limit_s = 0;

    bool ok = target_pool_options(arguments, &workers, &limit_s, err) &&
              argument_integer(arguments, "variants", 0, INT64_MAX, &checkup.max_variants, err) &&
              (checkup.family = opened = catalog_open(argument_value(arguments, NULL), err)) &&
              (opened->steps.count > 0 || error_set(err, ERROR_INVALID, "%s has no \"steps\" to tune", opened->name)) &&
              target_shapes(arguments, opened, &checkup.shapes, err) &&
              (checkup.shapes.count > 0 || array_push(&checkup.shapes, target_first_shape(opened), err)) &&
              compiler_open(&compiler, err) && (checkup.pool = compile_pool_create(&compiler, workers, limit_s, err)) &&
              check_all(arguments, &checkup, err);

    compile_pool_free(checkup.pool);
    compiler_close(&compiler);
    free(checkup.shapes.items);
    family_free(opened);
    return ok;
}

static const option options[] = {
    {.name = "arch", .value = "ARCH", .help = "compile for this architecture (default: sm_90)", .repeats = true},
    OPTION_SHAPES,
    {.name = "variants", .value = "N", .help = "at most N besides the default (default: enough to use every value)"},
    OPTION_JOBS,
    OPTION_COMPILE_TIMEOUT,
    OPTION_JSON,
    {0},
};

const command check_command = {
    .name = "check",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Validate a family and compile its variants, with no GPU",
    .options = options,
    .run = run,
};
