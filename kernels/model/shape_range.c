#include "kernels/model/shape_range.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/chars.h"
#include "kernels/expr/value_json.h"
#include "kernels/model/assignments.h"
#include "kernels/model/shape.h"

typedef struct {
    shape_builder low;
    shape_builder high;
    shape step;
} range_builder;

/* Cuts the string at the separator, and gives what followed that, or NULL. */
static char *split_at(char *string, const char *separator) {
    char *found = strstr(string, separator);
    if (!found) {
        return NULL;
    }
    *found = '\0';
    return found + strlen(separator);
}

static bool set_span(range_builder *builder, size_t index, const char *typed_step, error *err) {
    const dimension *dimension = &builder->low.family->dimensions[index];
    const char *name = dimension->name;
    int64_t *low = &builder->low.shape.values[index];
    int64_t *high = &builder->high.shape.values[index];
    int64_t *step = &builder->step.values[index];
    TRY(!typed_step || shape_parse_extent("a step", typed_step, step, err));
    TRY(*step > 0 || error_set(err, ERROR_INVALID, "the step of %s must be at least 1", name));
    TRY(!dimension->exact || *low == *high ||
        error_set(err, ERROR_INVALID, "no answer passes from one %s to another, so give a range for each", name));
    TRY(*low <= *high ||
        error_set(err, ERROR_INVALID, "%s runs from %" PRId64 " down to %" PRId64 "; put the smaller first", name, *low,
                  *high));

    *high -= *high % *step;
    TRY(*low <= *high || error_set(err, ERROR_INVALID, "%s has no multiple of %" PRId64 " in its range", name, *step));
    *low += (*step - *low % *step) % *step;
    return true;
}

static bool set_parts(range_builder *builder, const char *name, char *low, error *err) {
    char *high = split_at(low, "..");
    const char *step = high ? split_at(high, ":") : NULL;
    shape_builder before = builder->low;
    TRY(shape_builder_set(&builder->low, name, low, err));
    TRY(shape_builder_set(&builder->high, name, high ? high : low, err));

    size_t index = 0;
    while (builder->low.given[index] == before.given[index]) {
        index++;
    }
    builder->step.values[index] = 1;
    return set_span(builder, index, step, err) || error_blame(err, builder->low.family->dimensions[index].name);
}

static bool assign(void *builder, const char *name, const char *typed, error *err) {
    char *copy = strdup(typed);
    bool ok = copy ? set_parts(builder, name, copy, err) : error_out_of_memory(err);
    free(copy);
    return ok;
}

static bool finish(const range_builder *builder, shape_range *result, error *err) {
    const family *family = builder->low.family;
    *result = (shape_range){.low = builder->low.shape, .high = builder->high.shape, .step = builder->step};
    bool spans = false;
    for (size_t i = 0; i < family->dimension_count; i++) {
        const dimension *dimension = &family->dimensions[i];
        result->given[i] = builder->low.given[i];
        spans |= shape_range_spans(result, i);
        if (!result->given[i] && !dimension->has_default) {
            error_set(err, ERROR_INVALID, "the range lacks %s, which %s needs", dimension->name, family->name);
            return error_blame(err, dimension->name);
        }
    }
    return spans || error_set(err, ERROR_INVALID, "this range is a single shape; let a dimension span LOW..HIGH");
}

bool shape_range_parse(const family *family, const char *typed, shape_range *result, error *err) {
    range_builder builder = {.low.family = family, .high.family = family};
    return assignments_parse(typed, assign, &builder, err) && finish(&builder, result, err);
}

bool shape_range_from_json(const family *family, const json_t *node, shape_range *result, error *err) {
    if (json_is_string(node)) {
        return shape_range_parse(family, json_string_value(node), result, err);
    }
    TRY(json_is_object(node) ||
        error_set(err, ERROR_INVALID, "a range must be an object, such as {\"n\": \"1..4096\"}"));

    range_builder builder = {.low.family = family, .high.family = family};
    text typed = {0};
    bool ok = true;
    const char *name = NULL;
    json_t *member = NULL;
    json_object_foreach((json_t *)node, name, member) {
        value given;
        ok = ok && (value_from_json(member, &given) ||
                    error_set(err, ERROR_INVALID, "%s must be one value, or a string such as \"1..4096\"", name));
        if (ok) {
            text_truncate(&typed, 0);
            value_format(given, &typed);
            ok = text_check(&typed, err) && assign(&builder, name, text_string(&typed), err);
        }
    }
    text_free(&typed);
    return ok && finish(&builder, result, err);
}

bool shape_range_set_world(const family *family, int ranks, shape_range *range, error *err) {
    if (!family->ranks.exist) {
        return ranks == 1 ||
               error_set(err, ERROR_INVALID, "%s runs on one GPU: its manifest has no \"ranks\"", family->name);
    }
    size_t world = family->ranks.world_dimension;
    const dimension *dimension = &family->dimensions[world];
    TRY(!range->given[world] || range->low.values[world] == ranks ||
        error_set(err, ERROR_INVALID, "a range with world=%" PRId64 " needs as many ranks, not %d",
                  range->low.values[world], ranks));
    TRY((dimension->min <= ranks && ranks <= dimension->max) ||
        error_set(err, ERROR_INVALID, "%s does not run on %d ranks", family->name, ranks));

    range->given[world] = true;
    range->low.values[world] = range->high.values[world] = ranks;
    range->step.values[world] = 1;
    return true;
}

int shape_range_world(const family *family, const shape_range *range) {
    size_t world = family->ranks.world_dimension;
    if (!family->ranks.exist) {
        return 1;
    }
    return (int)(range->given[world] ? range->low.values[world] : MAX(family->dimensions[world].default_value, 1));
}

static json_t *part_to_json(const family *family, const shape_range *range, size_t index) {
    if (!shape_range_spans(range, index)) {
        return value_to_json(shape_value(family, &range->low, index));
    }
    int64_t low = range->low.values[index];
    int64_t high = range->high.values[index];
    int64_t step = range->step.values[index];
    return step > 1 ? json_sprintf("%" PRId64 "..%" PRId64 ":%" PRId64, low, high, step)
                    : json_sprintf("%" PRId64 "..%" PRId64, low, high);
}

json_t *shape_range_to_json(const family *family, const shape_range *range) {
    json_t *object = json_object();
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (range->given[i] &&
            json_object_set_new(object, family->dimensions[i].name, part_to_json(family, range, i))) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

void shape_range_format(const family *family, const shape_range *range, text *out) {
    json_t *object = shape_range_to_json(family, range);
    assignments_format(object, out);
    json_decref(object);
}

int64_t shape_range_clamp(const shape_range *range, size_t dimension, int64_t wanted) {
    int64_t step = range->step.values[dimension];
    int64_t inside = MIN(MAX(wanted, range->low.values[dimension]), range->high.values[dimension]);
    int64_t excess = inside % step;
    return inside - excess + (excess > step - excess ? step : 0);
}

/* Each value owns the stretch from half a step below it to half a step above, so the ends get their whole share. */
int64_t shape_range_value(const shape_range *range, size_t dimension, double position) {
    double half_step = (double)range->step.values[dimension] / 2;
    double low = fmax((double)range->low.values[dimension] - half_step, half_step / 2);
    double high = (double)range->high.values[dimension] + half_step;
    double wanted = round(low * pow(high / low, position));
    return shape_range_clamp(range, dimension, wanted < 0x1p63 ? (int64_t)wanted : INT64_MAX);
}

bool shape_range_complete(const family *family, const shape_range *range, shape *shape) {
    shape_builder builder = {.family = family, .shape = *shape};
    memcpy(builder.given, range->given, sizeof builder.given);
    error ignored;
    return shape_builder_finish(&builder, shape, &ignored);
}

bool shape_range_contains(const family *family, const shape_range *range, const shape *asked) {
    for (size_t i = 0; i < family->dimension_count; i++) {
        TRY(!range->given[i] || shape_range_clamp(range, i, asked->values[i]) == asked->values[i]);
    }
    shape completed = *asked;
    return shape_range_complete(family, range, &completed) && shape_equal(&completed, asked);
}
