#include "api/export/submission/problem_data.h"

#include <inttypes.h>

#include "api/export/submission/plan_data.h"
#include "api/export/submission/source_text.h"
#include "base/chars.h"
#include "base/json_text.h"
#include "kernels/model/config.h"
#include "kernels/model/fill.h"
#include "kernels/model/shape.h"
#include "kernels/plan/verification.h"

typedef struct {
    const problem *problem;
    const plan *variant;
    const verification *checks;
    bool has_reference;
    bool has_checker;
    bool trusts_default; /* The file holds nothing else to judge the outputs by. */
    kernel_table *table;
    text *out;
    error *err;
} writer;

static const plan_buffer *sized_buffer(const writer *writer, size_t index) {
    bool is_operand = buffer_is_operand(&writer->problem->family->buffers[index]);
    return &(is_operand ? writer->variant : writer->checks->plans[PLAN_REFERENCE])->buffers[index];
}

static bool append_buffers(const writer *writer, const config *config) {
    const family *family = writer->problem->family;
    bindings names;
    problem_bind(writer->problem, config, &names);

    text_append(writer->out, ",\n\"buffers\":{");
    for (size_t i = 0; i < family->buffer_count; i++) {
        const buffer *buffer = &family->buffers[i];
        if (buffer->role == ROLE_SCRATCH || (buffer->role == ROLE_RESIDUAL && !writer->has_checker)) {
            continue;
        }
        text_printf(writer->out, "\"%s\":{\"role\":\"%s\",\"dtype\":\"%s\",\"extents\":[", buffer->name,
                    buffer_role_names[buffer->role], element_traits_of(sized_buffer(writer, i)->type)->dtype);
        for (size_t axis = 0; axis < (buffer_is_operand(buffer) ? buffer->extent_count : 1); axis++) {
            int64_t extent = (int64_t)sized_buffer(writer, i)->count;
            TRY(!buffer_is_operand(buffer) || expr_integer(buffer->extents[axis], &names, &extent, writer->err));
            text_printf(writer->out, "%s%" PRId64, axis > 0 ? "," : "", extent);
        }
        text_append(writer->out, "]},");
    }
    text_append(writer->out, "}");
    return true;
}

/* Numbers are strings, since Python has no literal for infinity. */
static bool append_fill(const writer *writer, const fill *given, element_type type) {
    static const char *const kinds[] = {[FILL_CONSTANT] = "constant",
                                        [FILL_UNIFORM] = "uniform",
                                        [FILL_NORMAL] = "normal",
                                        [FILL_INTEGERS] = "integers"};
    if (given->kind == FILL_FILE || given->kind == FILL_FORMULA) {
        bool is_file = given->kind == FILL_FILE;
        text_take_json(writer->out, json_pack("[ss]", is_file ? "file" : "formula",
                                              is_file ? given->file->path : given->formula_source));
        return true;
    }

    fill numbers = fill_assumed(type);
    bool is_stated = given->kind < COUNT_OF(kinds) && kinds[given->kind];
    TRY(!is_stated || fill_evaluate(writer->problem, given, &numbers, writer->err));
    text_printf(writer->out, "[\"%s\",\"%s\",\"%s\"]", kinds[numbers.kind], string_from_double(numbers.a).text,
                string_from_double(numbers.b).text);
    return true;
}

static bool append_check(const writer *writer, const input_case *input, size_t index) {
    const family *family = writer->problem->family;
    const buffer *buffer = &family->buffers[index];
    element_type type = sized_buffer(writer, index)->type;
    const tolerance *given = buffer->tolerance.is_stated ? &buffer->tolerance : &input->tolerance;
    bool is_stated = given->is_stated && (given->scale_buffer < 0 || writer->has_reference);
    double relative = is_stated ? given->relative : element_traits_of(type)->tolerance;

    text *out = writer->out;
    text_printf(out, "\"%s\":{\"is_stated\":%d,\"relative\":\"%s\",\"absolute\":\"%s\"", buffer->name, is_stated,
                string_from_double(relative).text,
                string_from_double(is_stated ? given->absolute : relative * given->scale).text);
    if (is_stated && given->scale_buffer >= 0) {
        text_printf(out, ",\"of\":\"%s\"", family->buffers[given->scale_buffer].name);
    }
    if (buffer->padding.is_unwritten || buffer->padding.where.kind == FILL_FORMULA) {
        text_append(out, ",\"padding\":");
        text_append_json_string(out, buffer->padding.is_unwritten ? "unwritten" : buffer->padding.where.formula_source);
    }
    if (input->expected[index].kind != FILL_DEFAULT) {
        text_append(out, ",\"expected\":");
        TRY(append_fill(writer, &input->expected[index], type));
    }
    text_append(out, "},");
    return true;
}

static bool append_case(const writer *writer, size_t position) {
    const family *family = writer->problem->family;
    const input_case *input = writer->checks->cases[position];
    text_append(writer->out, "\n{\"name\":");
    text_append_json_string(writer->out, input->name ? input->name : "");

    text_append(writer->out, ",\"fills\":{");
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (buffer_is_read(&family->buffers[i])) {
            text_printf(writer->out, "\"%s\":", family->buffers[i].name);
            TRY(append_fill(writer, &input->fills[i], sized_buffer(writer, i)->type));
            text_append(writer->out, ",");
        }
    }

    text_append(writer->out, "},\"checks\":{");
    for (size_t i = 0; i < family->buffer_count; i++) {
        fill_kind expected = input->expected[i].kind;
        bool is_known =
            expected == FILL_DEFAULT ? writer->has_reference || writer->trusts_default : expected != FILL_ANYTHING;
        TRY(!buffer_is_written(&family->buffers[i]) || !is_known || append_check(writer, input, i));
    }

    text_append(writer->out, "},\"plan\":");
    TRY(plan_data_append(writer->checks->plans[PLAN_FIRST_CASE + position], writer->table, writer->out, writer->err));
    text_append(writer->out, "},");
    return true;
}

/* NULL is a plan with no steps. */
static bool append_plan(const writer *writer, const char *member, const plan *given) {
    text_printf(writer->out, ",\n\"%s\":", member);
    return plan_data_append(given ? given : &(plan){0}, writer->table, writer->out, writer->err);
}

static bool append_reference(const writer *writer) {
    const problem *problem = writer->problem;
    bool is_default = writer->trusts_default || problem->family->default_is_reference;
    text_printf(writer->out, ",\n\"passing_means\":\"%s\"", is_default ? "agrees with the default" : "right");
    if (!writer->trusts_default) {
        return append_plan(writer, "reference", writer->has_reference ? writer->checks->plans[PLAN_REFERENCE] : NULL);
    }

    TRY(problem_allows(problem, problem_default(problem), writer->err) ||
        error_prefix(writer->err, "the local mode compares with the default"));
    plan *reference = plan_build(problem, problem_default(problem), &problem->family->steps, writer->err);
    bool ok = reference && append_plan(writer, "reference", reference);
    plan_free(reference);
    return ok;
}

static void append_names(const problem *problem, const config *config, const char *match, text *out) {
    text words = {0};
    shape_format(problem->family, &problem->shape, &words);
    text_append(out, "{\"shape\":");
    text_append_json_string(out, text_string(&words));

    text_truncate(&words, 0);
    config_format(problem->family, config, &words);
    text_printf(out, ",\"match\":\"%s\",\"config\":", match);
    text_append_json_string(out, text_string(&words));
    out->failed |= words.failed;
    text_free(&words);

    text_append(out, ",\"names\":");
    text_take_json(out, shape_to_json(problem->family, &problem->shape));
}

/* Only the local mode needs the plans of checks, so it does without those that the board would refuse. */
static bool is_allowed(const plan *plan) {
    for (size_t i = 0; i < plan->kernels.count; i++) {
        TRY(source_text_is_allowed(plan->kernels.items[i].source));
    }
    return true;
}

static bool append_parts(const writer *writer, const config *config) {
    TRY(append_buffers(writer, config));
    TRY(append_plan(writer, "plan", writer->variant));
    TRY(append_reference(writer));
    TRY(append_plan(writer, "checker", writer->has_checker ? writer->checks->plans[PLAN_CHECKER] : NULL));

    text_append(writer->out, ",\n\"cases\":[");
    for (size_t i = 0; i < writer->checks->case_count; i++) {
        TRY(!is_allowed(writer->checks->plans[PLAN_FIRST_CASE + i]) || append_case(writer, i));
    }
    text_append(writer->out, "]},\n");
    return true;
}

static bool expects_elements(const family *family, const input_case *input) {
    bool found = false;
    for (size_t i = 0; i < family->buffer_count; i++) {
        found |= input->expected[i].kind != FILL_DEFAULT && input->expected[i].kind != FILL_ANYTHING;
    }
    return found;
}

bool problem_data_append(const problem *problem, const config *config, const char *match, kernel_table *table,
                         text *out, error *err) {
    verification checks = {0};
    plan *variant = plan_build(problem, config, &problem->family->steps, err);
    bool ok = variant && verification_build(problem, &checks, err);
    if (ok) {
        const family *family = problem->family;
        bool has_reference = family->reference.count > 0 && is_allowed(checks.plans[PLAN_REFERENCE]);
        bool has_checker = family->checker.count > 0 && is_allowed(checks.plans[PLAN_CHECKER]);
        bool trusts_default = !has_reference && !has_checker && !expects_elements(family, checks.cases[0]);
        writer writer = {problem, variant, &checks, has_reference, has_checker, trusts_default, table, out, err};
        append_names(problem, config, match, out);
        ok = append_parts(&writer, config);
    }
    verification_free(&checks);
    plan_free(variant);
    return ok;
}
