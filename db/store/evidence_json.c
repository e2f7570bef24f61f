#include "db/store/evidence_json.h"

#include <limits.h>
#include <math.h>

#include "base/json_text.h"

evidence evidence_of_one_shape(const family *family, const shape *shape) {
    evidence result = {.least = *shape, .most = *shape, .most_volume = 1};
    for (size_t i = 0; i < family->dimension_count; i++) {
        result.most_volume *= family->dimensions[i].exact || shape->values[i] < 1 ? 1 : (double)shape->values[i];
    }
    return result;
}

static json_t *bound_to_json(const family *family, const shape *bound) {
    json_t *object = json_object();
    for (size_t i = 0; i < family->dimension_count; i++) {
        if (!family->dimensions[i].choices) {
            json_object_set_new(object, family->dimensions[i].name, json_integer(bound->values[i]));
        }
    }
    return object;
}

void evidence_append_json(const family *family, const evidence *evidence, text *out) {
    if (!evidence || !evidence_limits_shapes(evidence)) {
        return;
    }

    json_t *alignments = json_object();
    for (size_t i = 0; i < family->buffer_count; i++) {
        if (evidence->alignments[i] > 0) {
            json_object_set_new(alignments, family->buffers[i].name, json_integer(evidence->alignments[i]));
        }
    }
    text_take_json(out,
                   json_pack("{si so so sf so}", "checks", evidence->checks_version, "least",
                             bound_to_json(family, &evidence->least), "most", bound_to_json(family, &evidence->most),
                             "most_volume", evidence->most_volume, "alignments", alignments));
}

/* Some writers of JSON give every number a point. */
static bool read_integer(const json_t *node, int64_t min, int64_t max, int64_t *result) {
    double real = json_real_value(node);
    bool is_whole = json_is_real(node) && fabs(real) < 0x1p53 && real == trunc(real);
    *result = is_whole ? (int64_t)real : json_integer_value(node);
    return (is_whole || json_is_integer(node)) && *result >= min && *result <= max;
}

static bool read_bound(const family *family, const json_t *object, shape *bound) {
    TRY(json_is_object(object));
    for (size_t i = 0; i < family->dimension_count; i++) {
        const json_t *node = family->dimensions[i].choices ? NULL : json_object_get(object, family->dimensions[i].name);
        TRY(!node || read_integer(node, INT64_MIN, INT64_MAX, &bound->values[i]));
    }
    return true;
}

static bool read_alignments(const family *family, const json_t *object, uint16_t *alignments) {
    TRY(!object || json_is_object(object));
    for (size_t i = 0; i < family->buffer_count; i++) {
        const json_t *node = json_object_get(object, family->buffers[i].name);
        int64_t bytes = 0;
        TRY(!node || (read_integer(node, 1, UINT16_MAX, &bytes) && (bytes & (bytes - 1)) == 0));
        alignments[i] = (uint16_t)bytes;
    }
    return true;
}

static bool fail_member(const char *name, const char *expected, error *err) {
    return error_set(err, ERROR_INVALID, "\"%s\" of \"evidence\" must be %s", name, expected);
}

bool evidence_from_json(const family *family, const shape *tuned, const json_t *object, evidence *result, error *err) {
    *result = (evidence){0};
    if (!object) {
        return true;
    }

    int64_t checks = 0;
    const json_t *volume = json_object_get(object, "most_volume");
    TRY(read_integer(json_object_get(object, "checks"), 0, INT_MAX, &checks) ||
        fail_member("checks", "a whole number from 0", err));
    TRY((json_is_number(volume) && json_number_value(volume) >= 0) ||
        fail_member("most_volume", "a number from 0", err));
    *result = (evidence){(int)checks, *tuned, *tuned, json_number_value(volume), {0}};

    TRY(read_bound(family, json_object_get(object, "least"), &result->least) ||
        fail_member("least", "an object of whole numbers", err));
    TRY(read_bound(family, json_object_get(object, "most"), &result->most) ||
        fail_member("most", "an object of whole numbers", err));
    return read_alignments(family, json_object_get(object, "alignments"), result->alignments) ||
           fail_member("alignments", "an object of powers of two", err);
}

evidence evidence_from_column(const family *family, const shape *tuned, const char *column) {
    evidence result = {0};
    if (!column[0]) {
        return result;
    }

    error ignored;
    json_t *object = json_loads(column, 0, NULL);
    bool ok = object && evidence_from_json(family, tuned, object, &result, &ignored);
    json_decref(object);
    return ok ? result : evidence_of_one_shape(family, tuned);
}
