#include "db/lookup/answer.h"

#include <math.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "kernels/model/problem.h"
#include "kernels/model/shape.h"

const char *const match_names[TUNER_MATCH_DEFAULT + 1] = {"none", "exact", "nearest_shape", "similar_gpu", "default"};

/* Gives the GPU its whole name, which is all that the rule accepts. */
static bool expand_name(const gpu_list *gpus, tuner_gpu *gpu, error *err) {
    const gpu_model *meant = NULL;
    if (gpu->name && !gpus_find(gpus, gpu->name, gpu->sm_count, &meant, err)) {
        return false;
    }

    if (!gpu->name && !gpu->compute_capability && gpus->count > 1) {
        text stored = {0};
        gpus_describe(gpus, &stored);
        error_set(err, ERROR_INVALID, "name a GPU; there are results for %s", text_string(&stored));
        text_free(&stored);
        return error_blame(err, "gpu");
    }
    if (!gpu->name && !gpu->compute_capability && gpus->count == 1) {
        meant = &gpus->items[0];
    }
    gpu->name = meant ? meant->name : gpu->name;
    return true;
}

static bool fail_unanswered(const answer *answer, error *err) {
    const family *family = answer->ranking->family;
    const tuner_gpu *gpu = &answer->gpu;
    problem problem = {family, answer->shape, {"", gpu->compute_capability, gpu->sm_count, gpu->shared_memory_limit}};
    error why;
    if (problem_allows(&problem, &family->default_config, &why)) {
        error_set(&why, ERROR_INVALID, "it is on record as failing there");
    }

    text shape = {0};
    shape_format(family, &answer->shape, &shape);
    error_set(err, ERROR_NOT_FOUND, "%s has no winner that fits %s on %s, and its default does not: %s; %s",
              family->name, text_string(&shape), gpu->name ? gpu->name : "this GPU", why.message,
              gpu->compute_capability ? "tune this shape" : "give the compute capability, or tune this shape");
    text_free(&shape);
    return error_blame(err, "shape");
}

bool answer_find(const family_index *index, const query *query, answer *result, error *err) {
    const ranking *ranking = &index->rankings[query->l2];
    *result = (answer){.ranking = ranking, .gpu = query->gpu, .shape = query->shape, .l2 = query->l2};
    bool is_named = query->gpu.name && query->whole_name;
    if (!is_named && !expand_name(&index->gpus, &result->gpu, err)) {
        return false;
    }

    tuner_search search;
    result->match = tuner_find(&ranking->rule, &result->gpu, query->shape.values, &search);
    result->gpu = search.gpu;
    result->gpu_is_stored = search.own != NULL;
    result->choice = (size_t)search.choice;
    result->distance = search.distance;
    if (search.row) {
        size_t cell = (size_t)(search.row - ranking->winner_cells);
        result->source = &ranking->winners[cell / (ranking->rule.dimension_count + 1)];
    }
    return result->match != TUNER_MATCH_NONE || fail_unanswered(result, err);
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

void answer_append_json(const answer *answer, text *out) {
    const family *family = answer->ranking->family;
    const winner_status *source = answer->source;
    bool exact = answer->match == TUNER_MATCH_EXACT;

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
    text_append(out, source && source->stale ? ",\"stale\":true" : ",\"stale\":false");
    text_append(out, exact && source->pinned ? ",\"pinned\":true" : "");
    if (source && !exact) {
        text_append(out, ",\"distance\":");
        append_distance(answer->distance, out);
    }
    text_append(out, ",\"measured\":");
    text_append(out, source ? source->measured_json : "null");
    text_append(out, "}");
}
