#include <stdio.h>
#include <stdlib.h>

#include "base/table.h"
#include "kernels/manifest/catalog.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/plan/verification.h"
#include "tuner/check/family_check.h"
#include "tuner/check/notes.h"
#include "tuner/cli/target.h"

typedef struct {
    family *family;
    shape_list shapes;
    compiler compiler;
    compile_pool *pool;
    int64_t max_variants;
    json_t *architectures; /* NULL without --json. */
} check_run;

static void print_findings(const char *label, const mistake_list *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        fprintf(stderr, "%s: %s\n", label, findings->items[i].message);
    }
}

static bool report_mistakes(const mistake_list *mistakes, const char *where, error *err) {
    print_findings("error", mistakes);
    return mistakes->count == 0 ||
           error_set(err, ERROR_INVALID, "%zu mistake%s %s", mistakes->count, mistakes->count > 1 ? "s" : "", where);
}

static size_t count_over_limit(const family_check *found) {
    size_t count = 0;
    for (size_t i = 0; i < found->variants.count; i++) {
        count += found->variants.items[i].over_limit;
    }
    return count;
}

static void print_warnings(const family_check *found, const gpu_model *gpu) {
    print_findings("warning", &found->plan_check.warnings);
    if (found->shapes_without_default > 0) {
        fprintf(stderr, "warning: on %s the default breaks a constraint at %zu of the shapes\n", gpu->name,
                found->shapes_without_default);
    }
    if (count_over_limit(found) > 0) {
        fprintf(
            stderr,
            "warning: on %s, %zu of the variants exceed a limit of the GPU; a constraint would spare their trials\n",
            gpu->name, count_over_limit(found));
    }
}

static const char *compilers_of(const checked_variant *variant) {
    if (variant->was_built_by[COMPILER_NVCC]) {
        return variant->was_built_by[COMPILER_NVRTC] ? "both" : compiler_names[COMPILER_NVCC];
    }
    return variant->was_built_by[COMPILER_NVRTC] ? compiler_names[COMPILER_NVRTC] : "-";
}

static bool print_variants(const family *family, const family_check *found, error *err) {
    table rows = table_begin("<shape|>registers|>spill bytes|>shared bytes|<compiler|<configuration");
    for (size_t i = 0; i < found->variants.count; i++) {
        const checked_variant *variant = &found->variants.items[i];
        const int amounts[] = {variant->resources.registers, variant->resources.local_bytes,
                               variant->resources.shared_bytes};
        shape_format(family, &variant->shape, table_cell(&rows));
        for (size_t j = 0; j < sizeof amounts / sizeof *amounts; j++) {
            text_printf(table_cell(&rows), variant->resources.registers > 0 ? "%d" : "-", amounts[j]);
        }
        text_append(table_cell(&rows), compilers_of(variant));
        text *chosen = table_cell(&rows);
        config_format(family, &variant->config, chosen);
        text_append(chosen, variant->over_limit ? " (over a limit)" : "");
    }

    text out = {0};
    table_finish(&rows, &out);
    puts(text_string(&out));
    bool ok = text_check(&out, err);
    text_free(&out);
    return ok;
}

static json_t *variants_to_json(const family *family, const family_check *found) {
    json_t *list = json_array();
    for (size_t i = 0; i < found->variants.count; i++) {
        const checked_variant *variant = &found->variants.items[i];
        json_array_append_new(list,
                              json_pack("{so so si si si sb ss}", "shape", shape_to_json(family, &variant->shape),
                                        "config", config_to_json(family, &variant->config), "registers",
                                        variant->resources.registers, "spill_bytes", variant->resources.local_bytes,
                                        "shared_bytes", variant->resources.shared_bytes, "over_limit",
                                        variant->over_limit, "compiler", compilers_of(variant)));
    }
    return list;
}

static bool report_sound(const check_run *run, const gpu_model *gpu, const family_check *found, compile_totals before,
                         error *err) {
    const family *family = run->family;
    compile_totals after = compile_pool_totals(run->pool);
    size_t compiled = after.compiled - before.compiled;
    size_t cached = after.cached - before.cached;
    if (run->architectures) {
        json_t *report =
            json_pack("{ss sI sI sI sI so}", "arch", gpu->name, "variants", (json_int_t)found->variants.count,
                      "over_limit", (json_int_t)count_over_limit(found), "kernels_compiled", (json_int_t)compiled,
                      "kernels_cached", (json_int_t)cached, "resources", variants_to_json(family, found));
        return json_array_append_new(run->architectures, report) == 0 || error_out_of_memory(err);
    }

    bool ok = print_variants(family, found, err);
    printf("%s is sound for %s (variants: %zu, shapes: %zu, kernels compiled: %zu, cached: %zu)\n", family->name,
           gpu->name, found->variants.count, run->shapes.count, compiled, cached);
    return ok;
}

static void print_assumed_fills(const problem *first) {
    text assumed = {0};
    fills_describe_assumed(first, &assumed);
    if (assumed.length > 0) {
        fprintf(stderr, "warning: %s\n", assumed.data);
    }
    text_free(&assumed);
}

static bool check_architecture(const check_run *run, const char *architecture, error *err) {
    gpu_model gpu;
    if (!target_gpu(architecture, &gpu, err)) {
        return false;
    }

    compile_totals before = compile_pool_totals(run->pool);
    family_check found = {.plan_check.compiler = &run->compiler};
    bool ok = family_check_run(run->pool, run->family, &gpu, run->shapes.items, run->shapes.count,
                               (size_t)run->max_variants, &found, err);
    if (ok) {
        print_assumed_fills(&(problem){run->family, run->shapes.items[0], gpu});
        print_warnings(&found, &gpu);
    }
    ok = ok && report_mistakes(&found.plan_check.mistakes, "in the family", err) &&
         report_sound(run, &gpu, &found, before, err);
    family_check_free(&found);
    return ok || error_prefix(err, "for %s", gpu.name);
}

static bool check_all(const arguments *arguments, check_run *run, error *err) {
    bool as_json = argument_given(arguments, "json");
    run->architectures = as_json ? json_array() : NULL;

    bool ok = check_architecture(run, argument_value(arguments, "arch"), err);
    for (size_t i = 1; ok && i < argument_count(arguments, "arch"); i++) {
        ok = check_architecture(run, argument_at(arguments, "arch", i), err);
    }

    ok = ok &&
         (!as_json || command_print_json(
                          json_pack("{ss sO}", "family", run->family->name, "architectures", run->architectures), err));
    json_decref(run->architectures);
    return ok;
}

static family *open_family(const char *name_or_path, error *err) {
    mistake_list mistakes = {0};
    family *opened = catalog_examine(name_or_path, &mistakes, err);
    if (opened && !family_check_tunable(opened, err)) {
        family_free(opened);
        opened = NULL;
    }
    if (!opened && mistakes.count > 0 && array_push(&mistakes, *err, err)) {
        report_mistakes(&mistakes, "in the manifest", err);
    }
    free(mistakes.items);
    return opened;
}

static bool check_family(const arguments *arguments, check_run *run, error *err) {
    size_t workers = 0;
    double limit_s = 0;
    TRY(target_pool_options(arguments, &workers, &limit_s, err));
    TRY(argument_integer(arguments, "variants", 0, INT64_MAX, &run->max_variants, err));
    TRY(run->family = open_family(argument_value(arguments, NULL), err));
    TRY(target_shapes(arguments, run->family, &run->shapes, err));
    TRY(run->shapes.count > 0 || array_push(&run->shapes, target_first_shape(run->family), err));
    family_print_notes(run->family, stderr);

    TRY(compiler_open(&run->compiler, err));
    TRY(run->pool = compile_pool_create(&run->compiler, workers, limit_s, err));
    return check_all(arguments, run, err);
}

static bool run(const arguments *arguments, error *err) {
    check_run state = {.max_variants = INT64_MAX};
    bool ok = check_family(arguments, &state, err);
    compile_pool_free(state.pool);
    compiler_close(&state.compiler);
    free(state.shapes.items);
    family_free(state.family);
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
