#include <stdio.h>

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

static json_t *plan_to_json(const problem *problem, const config *config, const plan *plan, const digest *fingerprint) {
    const family *family = problem->family;
    json_t *options = json_array();
    for (size_t i = 0; i < plan->option_count; i++) {
        json_array_append_new(options, json_string(plan->options[i]));
    }
    json_t *kernels = json_array();
    for (size_t i = 0; i < plan->kernels.count; i++) {
        const plan_kernel *kernel = &plan->kernels.items[i];
        json_array_append_new(kernels, json_pack("{ss ss}", "name", kernel->name, "source", kernel->source->path));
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
        text_printf(&out, "kernel   %s in %s\n", plan->kernels.items[i].name, plan->kernels.items[i].source->path);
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

static bool render(const arguments *arguments, const problem *target, error *err) {
    const char *typed = argument_value(arguments, "config");
    config chosen;
    digest fingerprint;
    int64_t rank = 0;
    if (!argument_integer(arguments, "rank", 0, ranks_world(target->family, &target->shape) - 1, &rank, err) ||
        !config_parse(target->family, typed ? typed : "", &chosen, err) || !problem_allows(target, &chosen, err) ||
        !variant_fingerprint(target, &chosen, &fingerprint, err) ||
        !plans_agree(target, &chosen, &target->family->steps, err)) {
        return false;
    }

    family view = family_at_rank(target->family, (int)rank);
    problem at_rank = {&view, target->shape, target->gpu};
    plan *built = plan_build(&at_rank, &chosen, &target->family->steps, err);
    if (!built) {
        return false;
    }
    if (!plan_check_limits(built, &target->gpu, err)) {
        fprintf(stderr, "warning: this variant cannot run: %s\n", err->message);
    }
    bool ok = argument_given(arguments, "json")
                  ? command_print_json(plan_to_json(target, &chosen, built, &fingerprint), err)
                  : print_plan(target, &chosen, built, &fingerprint, err);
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
