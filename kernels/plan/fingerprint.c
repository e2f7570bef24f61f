#include "kernels/plan/fingerprint.h"

#include "base/chars.h"
#include "kernels/model/config.h"
#include "kernels/model/fill.h"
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

static bool describe_fill(const problem *problem, const char *label, const buffer *buffer, const fill *given, text *out,
                          error *err) {
    if (given->kind == FILL_DEFAULT) {
        return true;
    }
    fill fill;
    TRY(fill_evaluate(problem, given, &fill, err) || error_prefix(err, "the buffer %s", buffer->name));
    text_printf(out, "%s %s %d %s %s\n", label, buffer->name, (int)fill.kind, string_from_double(fill.a).text,
                string_from_double(fill.b).text);
    if (fill.file || fill.formula) {
        text_printf(out, "from %s\n", fill.file ? fill.file->digest.hex : fill.formula_source);
    }
    return true;
}

static void describe_tolerance(const family *family, const char *label, const tolerance *tolerance, text *out) {
    text_printf(out, "%s %s %s of %s\n", label, string_from_double(tolerance->absolute).text,
                string_from_double(tolerance->relative).text,
                tolerance->scale_buffer < 0 ? "" : family->buffers[tolerance->scale_buffer].name);
    if (tolerance->scale > 0) {
        text_printf(out, "scale %s\n", string_from_double(tolerance->scale).text);
    }
}

static bool describe_case(const problem *problem, const input_case *input, text *out, error *err) {
    const family *family = problem->family;
    describe_tolerance(family, "case", &input->tolerance, out);

    for (size_t i = 0; i < family->buffer_count; i++) {
        const buffer *buffer = &family->buffers[i];
        TRY(describe_fill(problem, "fill", buffer, &input->fills[i], out, err));
        TRY(describe_fill(problem, "expected", buffer, &input->expected[i], out, err));
        TRY(describe_fill(problem, "padding", buffer, &buffer->padding.where, out, err));
        if (buffer->padding.is_unwritten) {
            text_printf(out, "padding %s unwritten\n", buffer->name);
        }
        if (buffer->tolerance.is_stated) {
            describe_tolerance(family, buffer->name, &buffer->tolerance, out);
        }
    }
    return true;
}

typedef struct {
    const config *config;
    text *out;
} description_request;

static bool describe_variant(const problem *problem, void *context, error *err) {
    const config *config = ((const description_request *)context)->config;
    text *out = ((const description_request *)context)->out;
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
        if (family->external_reference) {
            text_printf(out, "external %s\n", family->external_reference);
        }
        for (size_t i = 0; i < checks.plan_count; i++) {
            describe_plan(checks.plans[i], out);
        }
        for (size_t i = 0; ok && i < checks.case_count; i++) {
            ok = describe_case(problem, checks.cases[i], out, err);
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
        ok = ranks_visit(problem, describe_variant, &(description_request){config, &description}, err);
    } else {
        config_format(problem->family, config, &description); /* Another tuner's results come with nothing more. */
    }

    ok = ok && text_check(&description, err);
    *result = digest_of(text_string(&description), description.length);
    text_free(&description);
    return ok;
}
