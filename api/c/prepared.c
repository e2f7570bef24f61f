#include "api/c/prepared.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/json_text.h"
#include "kernels/compile/parallel.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

static void list_operands(tuner_plan *prepared) {
    const family *family = prepared->problem.family;
    for (size_t i = 0; i < family->buffer_count; i++) {
        const buffer *given = &family->buffers[i];
        if (buffer_is_operand(given)) {
            size_t alignment = MAX((size_t)given->alignment, element_size(prepared->plan->buffers[i].type));
            prepared->operands[prepared->operand_count++] = (operand){i, alignment};
        }
    }
}

static json_t *describe_operand(const tuner_plan *prepared, operand operand, bindings *bindings) {
    const buffer *given = &prepared->problem.family->buffers[operand.buffer];
    json_t *extents = json_array();
    for (size_t i = 0; i < given->extent_count; i++) {
        int64_t extent = 0;
        error ignored; /* Building the plan has evaluated it. */
        expr_integer(given->extents[i], bindings, &extent, &ignored);
        json_array_append_new(extents, json_integer(extent));
    }
    return json_pack("{ss ss ss so sI}", "name", given->name, "role", buffer_role_names[given->role], "type",
                     element_name(prepared->plan->buffers[operand.buffer].type), "extents", extents, "alignment",
                     (json_int_t)operand.alignment);
}

static bool describe(tuner_plan *prepared, const answer *answer, error *err) {
    const family *family = prepared->problem.family;
    bindings bindings;
    problem_bind(&prepared->problem, &prepared->config, &bindings);

    json_t *buffers = json_array();
    for (size_t i = 0; i < prepared->operand_count; i++) {
        json_array_append_new(buffers, describe_operand(prepared, prepared->operands[i], &bindings));
    }
    json_t *scalars = json_object();
    for (size_t i = 0; i < family->scalar_count; i++) {
        json_object_set_new(scalars, family->scalar_names[i], value_to_json(family->scalars[i]));
    }

    text *out = &prepared->json;
    text_append(out, "{\"answer\":");
    answer_append_json(answer, out);
    text_append(out, ",\"buffers\":");
    text_take_json(out, buffers);
    text_append(out, ",\"scalars\":");
    text_take_json(out, scalars);
    rank_binding_append_json(prepared->plan, out);
    text_printf(out, ",\"scratch_bytes\":%zu}", prepared->plan->scratch_bytes);
    return text_check(out, err);
}

static bool load(tuner_plan *prepared, const compiler *compiler, const answer *answer, error *err) {
    const problem *problem = &prepared->problem;
    if (!rank_binding_view(&prepared->binding, prepared->family, &problem->shape, &prepared->view, err) ||
        !(prepared->plan = plan_build(problem, &prepared->config, &problem->family->steps, err)) ||
        (prepared->plan->communicates && !nccl_open(&prepared->nccl, err))) {
        return false;
    }
    TRY(compile_plan(compiler, prepared->plan, problem->gpu.compute_capability, err));
    if (!(prepared->executable = executable_load(&prepared->context->device, compiler, prepared->plan, err))) {
        return false;
    }

    list_operands(prepared);
    prepared->runs_as_graph = graph_suits(prepared->plan);
    prepared->is_stateless =
        !prepared->runs_as_graph && prepared->plan->scratch_bytes == 0 && executable_is_stateless(prepared->executable);
    prepared->workspaces = workspaces_create(&prepared->context->device, prepared->executable, err);
    return prepared->workspaces && describe(prepared, answer, err);
}

tuner_plan *prepared_load(const context *context, const compiler *compiler, const request *request, error *err) {
    answer answer;
    if (!answer_find(request->index, &request->query, &answer, err)) {
        return NULL;
    }
    tuner_plan *result = malloc(sizeof *result);
    if (!result) {
        error_out_of_memory(err);
        return NULL;
    }

    const family *family = request->index->family;
    *result = (tuner_plan){
        .context = context,
        .family = family,
        .binding = request->binding,
        .problem = {&result->view.family, answer.shape, context->device.environment.gpu},
        .l2 = answer.l2,
        .config = answer.ranking->choices[answer.choice],
    };
    if (!load(result, compiler, &answer, err)) {
        config_blame(family, &result->config, err);
        shape_blame(family, &answer.shape, err);
        error_prefix(err, "%s", family->name);
        prepared_free(result);
        return NULL;
    }
    return result;
}

void prepared_free(tuner_plan *prepared) {
    if (prepared) {
        workspaces_free(prepared->workspaces);
        executable_free(prepared->executable);
        plan_free(prepared->plan);
        text_free(&prepared->json);
        free(prepared);
    }
}
