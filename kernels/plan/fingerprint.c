#include "kernels/plan/fingerprint.h"

#include "base/chars.h"
#include "kernels/model/config.h"
#include "kernels/model/ranks.h"
#include "kernels/plan/describe.h"
#include "kernels/plan/verification.h"

static void describe_plan(const plan *plan, text *out) {
    text_append(out, "plan\n");
    for (size_t i = 0; i < plan->option_count && plan->kernels.count > 0; i++) {
        text_printf(out, "option %s\n", plan->options[i]);
    }
    for (size_t i = 0; i < plan->kernels.count; i++) {
        text_printf(out, "source %s\n", plan->kernels.items[i].source->digest.hex);
    }
    for (size_t i = 0; i < plan->steps.count; i++) {
        plan_describe_step(plan, i, out);
        text_append(out, "\n");
    }
}

static void describe_fill(const char *label, const buffer *buffer, const fill *fill, text *out) {
    if (fill->kind == FILL_DEFAULT) {
        return;
    }
    text_printf(out, "%s %s %d %s %s\n", label, buffer->name, (int)fill->kind, string_from_double(fill->a).text,
                string_from_double(fill->b).text);
    if (fill->file || fill->formula) {
        text_printf(out, "from %s\n", fill->file ? fill->file->digest.hex : fill->formula_source);
    }
}

static void describe_case(const family *family, const input_case *input, text *out) {
    const tolerance *tolerance = &input->tolerance;
    text_printf(out, "case %s %s of %s\n", string_from_double(tolerance->absolute).text,
                string_from_double(tolerance->relative).text,
                tolerance->scale_buffer < 0 ? "" : family->buffers[tolerance->scale_buffer].name);

    for (size_t i = 0; i < family->buffer_count; i++) {
        describe_fill("fill", &family->buffers[i], &input->fills[i], out);
        describe_fill("expected", &family->buffers[i], &input->expected[i], out);
    }
}

typedef struct {
    const config *config;
    text *out;
} subject;

static bool describe_variant(const problem *problem, void *context, error *err) {
    const config *config = ((const subject *)context)->config;
    text *out = ((const subject *)context)->out;
    const family *family = problem->family;
    verification checks = {0};
    plan *variant = plan_build(problem, config, &family->steps, err);
    bool ok = variant && verification_build(problem, &checks, err);

    if (ok) {
        for (size_t i = 0; i < family->buffer_count; i++) {
            plan_describe_buffer(variant, i, out);
            text_append(out, "\n");
        }
        describe_plan(variant, out);
        for (size_t i = 0; i < checks.plan_count; i++) {
            describe_plan(checks.plans[i], out);
        }
        for (size_t i = 0; i < checks.case_count; i++) {
            describe_case(family, checks.cases[i], out);
        }
    }
    verification_free(&checks);
    plan_free(variant);
    return ok;
}

bool variant_fingerprint(const problem *problem, const config *config, digest *result, error *err) {
    text description = {0};
    bool ok = true;
    if (problem->family->steps.count > 0) {
        ok = ranks_visit(problem, describe_variant, &(subject){config, &description}, err);
    } else {
        config_format(problem->family, config, &description); /* Another tuner's results come with nothing more. */
    }

    ok = ok && text_check(&description, err);
    *result = digest_of(text_string(&description), description.length);
    text_free(&description);
    return ok;
}
