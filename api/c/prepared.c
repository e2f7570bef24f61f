#include "api/c/prepared.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/json_text.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/config.h"
#include "kernels/model/ranks.h"
#include "kernels/model/shape.h"

bool failure_is_variants(const error *err) {
    return err->code == ERROR_LIMIT || err->code == ERROR_INVALID;
}

static json_t *describe_operand(const tuner_plan *prepared, size_t index, bindings *bindings) {
    const buffer *given = &prepared->problem.family->buffers[index];
    const plan_buffer *sized = &prepared->best->plan->buffers[index];
    json_t *extents = json_array();
    for (size_t i = 0; i < given->extent_count; i++) {
        int64_t extent = 0;
        error ignored; /* Building the plan has evaluated it. */
        expr_integer(given->extents[i], bindings, &extent, &ignored);
        json_array_append_new(extents, json_integer(extent));
    }
    return json_pack("{ss ss ss so sI sI}", "name", given->name, "role", buffer_role_names[given->role], "type",
                     element_name(sized->type), "extents", extents, "bytes", (json_int_t)sized->bytes, "alignment",
                     (json_int_t)MAX(sized->alignment, prepared->best->alignments[index]));
}

static bool describe(tuner_plan *prepared, const text *answer_json, error *err) {
    const family *family = prepared->problem.family;
    bindings bindings;
    problem_bind(&prepared->problem, &prepared->best->config, &bindings);

    json_t *buffers = json_array();
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (buffer_is_operand(&family->buffers[i])) {
            json_array_append_new(buffers, describe_operand(prepared, i, &bindings));
        }
    }
    json_t *scalars = json_object();
    for (size_t i = 0; i < family->scalar_count; i++) {
        json_object_set_new(scalars, family->scalar_names[i], value_to_json(family->scalars[i]));
    }

    text *out = &prepared->json;
    text_printf(out, "{\"answer\":%s,\"buffers\":", text_string(answer_json));
    text_take_json(out, buffers);
    text_append(out, ",\"scalars\":");
    text_take_json(out, scalars);
    rank_binding_append_json(prepared->best->plan, out);
    text_printf(out, ",\"scratch_bytes\":%zu}", prepared->best->plan->scratch_bytes);
    return text_check(answer_json, err) && text_check(out, err);
}

/*
 * Adds the lookup's next answer to the list. `err` is also set when that turns out to have no plan. An answer whose
 * alignments were never tested may well load vectors as the ones before it do, so it needs what they need.
 */
static variant *add_answer(tuner_plan *prepared, found_answer *found, error *err) {
    ARRAY(config) tried = {0};
    variant *last = NULL;
    bool ok = true;
    for (variant *known = prepared->answers; ok && known; known = known->next) {
        ok = array_push(&tried, known->config, err);
        last = known;
    }
    ok = ok &&
         family_cache_answer(prepared->request.family, &prepared->request.query, tried.items, tried.count, found, err);
    free(tried.items);
    TRY_OR(ok, return NULL);

    variant *added = malloc(sizeof *added);
    TRY_OR(added || error_out_of_memory(err), return NULL);
    *added = (variant){.context = prepared->context,
                       .config = found->config,
                       .is_winner = found->is_winner,
                       .lock = PTHREAD_RWLOCK_INITIALIZER};
    for (size_t i = 0; i < FAMILY_MAX_BUFFERS; i++) {
        added->alignments[i] = found->alignments[i];
        for (const variant *known = prepared->answers; known && !found->has_tested_alignments; known = known->next) {
            added->alignments[i] = MAX(added->alignments[i], known->alignments[i]);
        }
    }
    added->plan = plan_build(&prepared->problem, &added->config, &prepared->problem.family->steps, err);
    added->is_unusable = !added->plan;

    if (last) {
        last->next = added;
    } else {
        prepared->answers = added;
    }
    return added;
}

static bool has_one_rank(const tuner_plan *prepared) {
    return ranks_world(prepared->problem.family, &prepared->problem.shape) == 1;
}

variant *prepared_next_answer(tuner_plan *prepared, variant *last) {
    pthread_mutex_lock(&prepared->lock);
    if (!last->next && !prepared->has_all_answers && has_one_rank(prepared)) {
        found_answer found = {0};
        error why;
        prepared->has_all_answers = !add_answer(prepared, &found, &why) && why.code == ERROR_NOT_FOUND;
        text_free(&found.json);
    }
    pthread_mutex_unlock(&prepared->lock);
    return last->next;
}

static bool try_loading(tuner_plan *prepared, variant *candidate, context_scope *scope, error *err) {
    TRY(candidate->plan);
    TRY(!candidate->plan->communicates || nccl_open(&prepared->nccl, err));
    TRY(variant_hold(candidate, scope, err));
    variant_release(candidate);
    return true;
}

static bool blame_shape(const tuner_plan *prepared, error *err) {
    const family *family = prepared->request.family->family;
    shape_blame(family, &prepared->problem.shape, err);
    return error_prefix(err, "%s", family->name);
}

/* The lookup finds nothing where even the default asks too much of the GPU. Callers know that as a limit. */
static bool default_exceeds_limits(const problem *problem) {
    const family *family = problem->family;
    error why = {0};
    if (problem_allows(problem, problem_default(problem), NULL)) {
        plan *built = plan_build(problem, problem_default(problem), &family->steps, &why);
        why.code = built && plan_check_limits(built, &problem->gpu, &why) ? ERROR_NONE : why.code;
        plan_free(built);
    }
    return why.code == ERROR_LIMIT;
}

/* When no answer loads, the error is that of the first. */
static bool load_best(tuner_plan *prepared, found_answer *found, context_scope *scope, error *err) {
    error later;
    for (error *why = err;; why = &later) {
        variant *candidate = add_answer(prepared, found, why);
        if (!candidate) {
            why->code =
                why->code == ERROR_NOT_FOUND && default_exceeds_limits(&prepared->problem) ? ERROR_LIMIT : why->code;
            return false;
        }
        if (try_loading(prepared, candidate, scope, why)) {
            prepared->best = candidate;
            return true;
        }

        candidate->is_unusable = true;
        config_blame(prepared->problem.family, &candidate->config, why);
        blame_shape(prepared, why);
        TRY(failure_is_variants(why) && has_one_rank(prepared));
    }
}

tuner_plan *prepared_create(context *context, const request *request, context_scope *scope, error *err) {
    tuner_plan *result = malloc(sizeof *result);
    TRY_OR(result || error_out_of_memory(err), return NULL);
    *result = (tuner_plan){
        .context = context,
        .request = *request,
        .problem = {&result->view.family, request->query.shape, context->device.environment.gpu},
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    request_set_gpu(&result->request, &result->problem.gpu);

    found_answer found = {0};
    bool has_view =
        rank_binding_view(&request->binding, request->family->family, &request->query.shape, &result->view, err) ||
        blame_shape(result, err);
    bool ok = has_view && load_best(result, &found, scope, err) && describe(result, &found.json, err);
    text_free(&found.json);
    if (!ok) {
        prepared_free(result);
        return NULL;
    }
    return result;
}

void prepared_free(tuner_plan *prepared) {
    if (!prepared) {
        return;
    }
    while (prepared->answers) {
        variant *first = prepared->answers;
        prepared->answers = first->next;
        variant_free(first);
    }
    text_free(&prepared->json);
    free(prepared);
}
