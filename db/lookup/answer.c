#include "db/lookup/answer.h"

#include <math.h>
#include <stdlib.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "db/lookup/launch_check.h"
#include "kernels/model/shape.h"
#include "kernels/plan/limits.h"
#include "kernels/plan/plan.h"

const char *const match_names[TUNER_MATCH_DEFAULT + 1] = {"none", "exact", "nearest_shape", "similar_gpu", "default"};

/* Gives the GPU its whole name, which is all that the rule accepts. */
static bool expand_name(const gpu_list *gpus, tuner_gpu *gpu, error *err) {
    const gpu_model *meant = NULL;
    if (gpu->name && !gpus_find(gpus, gpu->name, gpu->sm_count, &meant, err)) {
        return false;
    }

    gpu_list own = gpus_own(gpus);
    if (!gpu->name && !gpu->compute_capability && own.count > 1) {
        text stored = {0};
        gpus_describe(&own, &stored);
        error_set(err, ERROR_INVALID, "name a GPU; there are results for %s", text_string(&stored));
        text_free(&stored);
        return error_blame(err, "gpu");
    }
    if (!gpu->name && !gpu->compute_capability && own.count == 1) {
        meant = &gpus->items[0];
    }
    gpu->name = meant ? meant->name : gpu->name;
    return true;
}

/* Of the last default, at which the search has ended. */
static void explain_default(const answer *answer, const tuner_search *search, error *why) {
    const family *family = answer->ranking->family;
    const tuner_gpu *gpu = &answer->gpu;
    problem problem = {family, answer->shape, {"", gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit}};
    if (!problem_allows(&problem, &family->default_config, why)) {
        return;
    }

    const char *reason = "it is on record as failing there";
    if (!launches_fit(&problem, &family->default_config)) {
        plan *plan = plan_build(&problem, &family->default_config, &family->steps, why);
        bool is_explained = !plan || !plan_check_limits(plan, &problem.gpu, why);
        plan_free(plan);
        reason = is_explained ? NULL : "its clusters or its cooperative grid need more SMs";
    } else if (tuner_is_refused(search, search->choice)) {
        reason = "it has been tried";
    } else if (!tuner_alignment_suits(search, search->alignments)) {
        reason = "it is not known to work with buffers of this alignment";
    } else if (search->table->suspect[search->choice]) {
        reason = "it is on record as failing, and has not passed there since";
    }
    if (reason) {
        error_set(why, ERROR_INVALID, "%s", reason);
    }
}

static bool fail_unanswered(const answer *answer, const tuner_search *search, error *err) {
    const family *family = answer->ranking->family;
    const tuner_gpu *gpu = &answer->gpu;
    error why;
    explain_default(answer, search, &why);

    text shape = {0};
    shape_format(family, &answer->shape, &shape);
    error_set(err, ERROR_NOT_FOUND, "%s has no winner that fits %s on %s, and its default does not: %s; %s",
              family->name, text_string(&shape), gpu->name ? gpu->name : "this GPU", why.message,
              gpu->compute_capability ? "tune this shape" : "give the compute capability (cc), or tune this shape");
    text_free(&shape);
    return error_blame(err, "shape");
}

bool answer_find(const family_index *index, const query *query, answer *result, error *err) {
    const ranking *ranking = family_index_ranking(index, query->l2, query->interconnect);
    *result = (answer){.ranking = ranking, .gpu = query->gpu, .shape = query->shape, .l2 = query->l2};
    bool is_named = query->gpu.name && query->whole_name;
    if (!is_named && !expand_name(&index->gpus, &result->gpu, err)) {
        return false;
    }

    int alignments[FAMILY_MAX_BUFFERS];
    tuner_needs needs = query->needs;
    for (size_t i = 0; query->alignment > 0 && i < index->family->buffer_count; i++) {
        alignments[i] = query->alignment;
        needs.alignments = alignments;
    }

    tuner_search search;
    result->match = tuner_find(&ranking->rule, &result->gpu, query->shape.values, &needs, &search);
    result->gpu = search.gpu;
    result->gpu_is_stored = search.own != NULL;
    result->choice = (size_t)search.choice;
    result->distance = search.distance;
    result->alignments = search.alignments;
    result->replaces_other_code =
        search.own &&
        tuner_has_row(&ranking->rule, ranking->set_aside[search.own - ranking->rule.models], query->shape.values, 0);
    if (search.row) {
        size_t cell = (size_t)(search.row - ranking->winner_cells);
        result->source = ranking->winners[cell / (index->family->dimension_count + 1)];
    }
    return result->match != TUNER_MATCH_NONE || fail_unanswered(result, &search, err);
}

/* The names of families, dimensions and choices are plain words, which need no escapes. */
static void append_shape(const family *family, const shape *shape, text *out) {
    text_append(out, "{");
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        text_append(out, i > 0 ? ",\"" : "\"");
        text_append(out, dimension->name);
        text_append(out, "\":");
        if (dimension->choices) {
            text_append_json_string(out, dimension->choices[shape->values[i]]);
        } else {
            text_append_json_integer(out, shape->values[i]);
        }
    }
    text_append(out, "}");
}

/* To four decimals, without printf, which would cost more than the lookup. */
static void append_distance(double distance, text *out) {
    if (distance >= 1e14) {
        text_append(out, string_from_double(distance).text);
        return;
    }
    int64_t scaled = llround(distance * 1e4);
    text_append_json_integer(out, scaled / 10000);
    text_append(out, ".");
    int64_t rest = scaled % 10000;
    int64_t weight = 1000;
    do {
        text_append_json_integer(out, rest / weight);
        rest %= weight;
        weight /= 10;
    } while (rest > 0);
}

static void append_alignments(const answer *answer, text *out) {
    const family *family = answer->ranking->family;
    const char *opening = "\"";
    text_append(out, "{");
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (answer->alignments[i] > 0) {
            text_append(out, opening);
            text_append(out, family->buffers[i].name);
            text_append(out, "\":");
            text_append_json_integer(out, answer->alignments[i]);
            opening = ",\"";
        }
    }
    text_append(out, "}");
}

void answer_append_json(const answer *answer, text *out) {
    const family *family = answer->ranking->family;
    const winner_status *source = answer->source;
    bool exact = source && answer->match == TUNER_MATCH_EXACT;

    text_append(out, "{\"family\":\"");
    text_append(out, family->name);
    text_append(out, answer->gpu.name ? "\",\"gpu\":" : "\",\"gpu\":null");
    if (answer->gpu.name) {
        text_append_json_string(out, answer->gpu.name);
    }
    text_append(out, ",\"shape\":");
    append_shape(family, &answer->shape, out);
    text_append(out, ",\"config\":");
    text_append(out, answer->ranking->choices_json[answer->choice]);
    text_append(out, ",\"match\":\"");
    text_append(out, match_names[answer->match]);
    text_append(out, exact && source->verified ? "\",\"verified\":true" : "\",\"verified\":false");
    text_append(out, exact && source->verified && family->default_is_reference ? ",\"reference\":\"default\"" : "");
    text_append(out, (source && source->stale) || answer->replaces_other_code ? ",\"stale\":true" : ",\"stale\":false");
    text_append(out, exact && source->pinned ? ",\"pinned\":true" : "");
    text_append(out, source && source->shipped ? ",\"shipped\":true" : "");
    if (source && !exact) {
        text_append(out, ",\"distance\":");
        append_distance(answer->distance, out);
    }
    text_append(out, ",\"measured\":");
    text_append(out, source ? source->measured_json : "null");
    text_append(out, ",\"alignment\":");
    append_alignments(answer, out);
    text_append(out, tuner_alignments_are_tested(answer->alignments) ? ",\"alignment_tested\":true" : "");
    text_append(out, ",\"revision\":\"");
    text_append(out, family->revision_id.hex);
    text_append(out, "\"}");
}

/* With `only_exact` it reads the asked shape alone, and appends nothing unless that settles the matter. */
static bool ask_index(store *store, const family *family, const gpu_list *gpus, const query *query, bool only_exact,
                      text *json, error *err) {
    family_index *index = family_index_borrowing(store, family, gpus, only_exact ? &query->shape : NULL, err);
    TRY(index);
    answer answer;
    bool found = answer_find(index, query, &answer, err);
    if (found && (!only_exact || answer.match == TUNER_MATCH_EXACT)) {
        answer_append_json(&answer, json);
    }
    family_index_free(index);
    return found ? text_check(json, err) : only_exact && err->code == ERROR_NOT_FOUND;
}

bool answer_ask(store *store, family *family, const query *query, text *json, error *err) {
    gpu_list gpus = {0};
    size_t length = json->length;
    bool ok = family && gpus_load(store, &gpus, err) && ask_index(store, family, &gpus, query, true, json, err);
    ok = ok && (json->length > length || ask_index(store, family, &gpus, query, false, json, err));
    free(gpus.items);
    family_free(family);
    return ok;
}
