#include <stdio.h>

#include "kernels/compile/compiler.h"
#include "kernels/model/config.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape.h"
#include "kernels/plan/agreement.h"
#include "kernels/plan/describe.h"
#include "kernels/plan/fingerprint.h"
#include "kernels/plan/limits.h"
#include "tuner/cli/target.h"

static json_t *describe_each(const plan *plan, size_t count, void (*describe)(const struct plan *, size_t, text *)) {
    json_t *lines = json_array();
    for (size_t i = 0; i < count; i++) {
        text line = {0};
        describe(plan, i, &line);
        json_array_append_new(lines, json_string(line.data));
        text_free(&line);
    }
    return lines;
}

static compiler_kind compiler_of(const plan_kernel *kernel) {
    return kernel->is_launcher ? COMPILER_NVCC : kernel->source->compiler;
}

static json_t *plan_to_json(const problem *problem, const config *config, const plan *plan, const digest *fingerprint) {
    const family *family = problem->family;
    json_t *options = json_array();
    for (size_t i = 0; i < plan->option_count; i++) {
        json_array_append_new(options, json_string(plan->options[i]));
    }
    json_t *kernels = json_array();
    for (size_t i = 0; i < plan->kernels.count; i++) {
        const plan_kernel *kernel = &plan->kernels.items[i];
        json_array_append_new(kernels, json_pack("{ss ss ss}", "name", kernel->name, "source", kernel->source->path,
                                                 "compiler", compiler_names[compiler_of(kernel)]));
    }

    return json_pack("{ss so ss so ss so so so so}", "family", family->name, "shape",
                     shape_to_json(family, &problem->shape), "arch", problem->gpu.name, "config",
                     config_to_json(family, config), "variant", fingerprint->hex, "options", options, "kernels",
                     kernels, "buffers", describe_each(plan, family->buffer_count, plan_describe_buffer), "steps",
                     describe_each(plan, plan->steps.count, plan_describe_step));
}

static bool print_plan(const problem *problem, const config *config, const plan *plan, const digest *fingerprint,
                       error *err) {
    const family *family = problem->family;
    text out = {0};
    text_printf(&out, "%s at ", family->name);
    shape_format(family, &problem->shape, &out);
    text_printf(&out, " on %s\nconfig   ", problem->gpu.name);
    config_format(family, config, &out);
    text_printf(&out, "\nvariant  %s\n", fingerprint->hex);

    for (size_t i = 0; i < plan->option_count; i++) {
        text_printf(&out, "option   %s\n", plan->options[i]);
    }
    for (size_t i = 0; i < plan->kernels.count; i++) {
        const plan_kernel *kernel = &plan->kernels.items[i];
        text_printf(&out, "%-8s %s in %s%s\n", kernel->is_launcher ? "launcher" : "kernel", kernel->name,
                    kernel->source->path, compiler_of(kernel) == COMPILER_NVCC ? ", by nvcc" : "");
    }
    for (size_t i = 0; i < family->buffer_count; i++) {
        text_append(&out, "buffer   ");
        plan_describe_buffer(plan, i, &out);
        text_append(&out, "\n");
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        text_printf(&out, "step %-3zu ", i + 1);
        plan_describe_step(plan, i, &out);
        text_append(&out, "\n");
    }

    fputs(text_string(&out), stdout);
    bool ok = text_check(&out, err);
    text_free(&out);
    return ok;
}

static bool print_assembly(const plan *plan, const gpu_model *gpu, assembly_kind kind, error *err) {
    compiler opened;
    text out = {0};
    bool ok = compiler_open(&opened, err);
    for (size_t i = 0; ok && i < plan->kernels.count; i++) {
        const plan_kernel *kernel = &plan->kernels.items[i];
        text_printf(&out, "// %s in %s\n", kernel->name, kernel->source->path);
        ok = compiler_append_assembly(&opened, kernel, gpu->compute_capability, kind, &out, err);
    }
    ok = ok && text_write(&out, stdout, "the output", err);
    text_free(&out);
    compiler_close(&opened);
    return ok;
}

static bool print(const arguments *arguments, const problem *target, const config *chosen, const plan *built,
                  error *err) {
    bool as_ptx = argument_given(arguments, "ptx");
    bool as_sass = argument_given(arguments, "sass");
    bool as_json = argument_given(arguments, "json");
    if (as_ptx + as_sass + as_json > 1) {
        return error_set(err, ERROR_USAGE, "give one of --ptx, --sass and --json");
    }
    if (as_ptx || as_sass) {
        return print_assembly(built, &target->gpu, as_ptx ? ASSEMBLY_PTX : ASSEMBLY_SASS, err);
    }

    digest fingerprint;
    TRY(variant_fingerprint(target, chosen, &fingerprint, err));
    return as_json ? command_print_json(plan_to_json(target, chosen, built, &fingerprint), err)
                   : print_plan(target, chosen, built, &fingerprint, err);
}

static bool render(const arguments *arguments, const problem *target, error *err) {
    const char *typed = argument_value(arguments, "config");
    config chosen;
    int64_t rank = 0;
    TRY(argument_integer(arguments, "rank", 0, ranks_world(target->family, &target->shape) - 1, &rank, err));
    TRY(config_parse_for(target, typed ? typed : "", &chosen, err));
    TRY(problem_allows(target, &chosen, err));
    TRY(plans_agree(target, &chosen, &target->family->steps, err));

    family view = family_at_rank(target->family, (int)rank);
    problem at_rank = {&view, target->shape, target->gpu};
    plan *built = plan_build(&at_rank, &chosen, &target->family->steps, err);
    if (!built) {
        return false;
    }
    if (!plan_check_limits(built, &target->gpu, err)) {
        fprintf(stderr, "warning: this variant cannot run: %s\n", err->message);
    }
    bool ok = print(arguments, target, &chosen, built, err);
    plan_free(built);
    return ok;
}

static bool run(const arguments *arguments, error *err) {
    problem target;
    family *opened = target_open(arguments, &target, err);
    bool ok = opened && (!opened->untunable || family_check_tunable(opened, err)) && render(arguments, &target, err);
    family_free(opened);
    return ok;
}

static const option options[] = {
    OPTION_SHAPE,
    {.name = "config", .value = "C", .help = "such as BLOCK=256,ITEMS=4; what it leaves out takes the default"},
    {.name = "rank", .value = "R", .help = "whose plan, where the shape has several (default: 0)"},
    OPTION_ARCH,
    {.name = "ptx", .help = "compile it, and print its PTX"},
    {.name = "sass", .help = "the same, for its machine code; this takes nvdisasm"},
    OPTION_JSON,
    {0},
};

const command render_command = {
    .name = "render",
    .operands = "FAMILY",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Print one variant's kernels, buffers and launch plan",
    .options = options,
    .run = run,
};
