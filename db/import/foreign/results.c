#include "db/import/foreign/results.h"

#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "db/store/timestamp.h"
#include "kernels/model/assignments.h"
#include "kernels/model/shape.h"

static const char *const axes[] = {"x", "y", "z"};

json_t *results_keep(foreign_results *results, json_t *node, error *err) {
    if (json_array_append_new(results->kept, node) != 0) {
        error_out_of_memory(err);
        return NULL;
    }
    return node;
}

const json_t *results_unquote(const json_t *object, const char *key) {
    const char *string = json_string_value(json_object_get(object, key));
    json_t *number = string ? json_loads(string, JSON_DECODE_ANY, NULL) : NULL;
    if (json_is_number(number)) {
        json_object_set((json_t *)object, key, number);
    }
    json_decref(number);
    return json_object_get(object, key);
}

outcome results_failure(const char *reason) {
    if (strcasestr(reason, "compil")) {
        return OUTCOME_COMPILE_ERROR;
    }
    return strcasestr(reason, "invalid") ? OUTCOME_OVER_LIMIT : OUTCOME_CRASHED;
}

static bool assign_dimension(void *shape, const char *name, const char *typed, error *err) {
    const char *const *axis = axes;
    while (axis < axes + COUNT_OF(axes) && strcasecmp(*axis, name) != 0) {
        axis++;
    }
    name = axis < axes + COUNT_OF(axes) ? *axis : name;
    if (json_object_get(shape, name)) {
        return error_set(err, ERROR_INVALID, "%s is given twice", name);
    }

    int64_t extent = 0;
    bool is_choice = string_is_identifier(typed);
    if (!is_choice && !shape_parse_extent(name, typed, &extent, err)) {
        return false;
    }
    return json_object_set_new(shape, name, is_choice ? json_string(typed) : json_integer(extent)) == 0 ||
           error_set(err, ERROR_INVALID, "a dimension's name must be UTF-8");
}

static bool is_extent(const json_t *node) {
    return json_is_number(node) || (json_is_string(node) && string_is_digits(json_string_value(node)));
}

/* A new reference. */
static json_t *extent_of(json_t *node) {
    json_t *number = json_is_string(node) ? json_loads(json_string_value(node), JSON_DECODE_ANY, NULL) : NULL;
    return number ? number : json_incref(node);
}

/* Kernel Tuner writes "callable" for a size that a function gives, and [] for none. */
static bool is_size(const json_t *size) {
    bool numbers = json_array_size(size) > 0;
    for (size_t i = 0; i < json_array_size(size); i++) {
        numbers = numbers && is_extent(json_array_get(size, i));
    }
    return numbers || is_extent(size) || json_is_object(size);
}

static bool fill_shape(foreign_results *results, json_t *size, json_t *shape, error *err) {
    const char *hint = results->hints->shape;
    if (!is_size(size)) {
        bool ok = hint ? assignments_parse(hint, assign_dimension, shape, err) || error_prefix(err, "--shape")
                       : error_set(err, ERROR_INVALID,
                                   "the file gives no problem size; supply one, such as --shape x=4096,y=4096");
        return ok || error_blame(err, "shape");
    }

    results->overrode_hint |= hint != NULL;
    size_t extent_count = json_array_size(size);
    if (extent_count > COUNT_OF(axes)) {
        return error_set(err, ERROR_INVALID, "a problem size has at most three extents");
    }
    int failures = json_is_object(size) ? json_object_update(shape, size)
                   : is_extent(size)    ? json_object_set_new(shape, "x", extent_of(size))
                                        : 0;
    for (size_t i = 0; i < extent_count; i++) {
        failures |= json_object_set_new(shape, axes[i], extent_of(json_array_get(size, i)));
    }
    return !failures || error_out_of_memory(err);
}

/* A problem size always has x, y and z, so that sizes of one and two extents can share a family. */
static json_t *make_shape(foreign_results *results, json_t *size, error *err) {
    json_t *shape = results_keep(results, json_object(), err);
    if (!shape || !fill_shape(results, size, shape, err)) {
        return NULL;
    }

    json_t *whole = results_keep(results, json_pack("{si si si}", "x", 1, "y", 1, "z", 1), err);
    if (!whole || json_object_update(whole, shape) != 0) {
        error_out_of_memory(err);
        return NULL;
    }
    return json_object_get(shape, "x") && json_object_size(whole) == COUNT_OF(axes) ? whole : shape;
}

static bool mentions(const char *objective, const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (strcasestr(objective, words[i])) {
            return true;
        }
    }
    return false;
}

static bool rate(const foreign_results *results, const foreign_record *record, foreign_result *result, error *err) {
    static const char *const gains[] = {"/s", "/W", "/J", "flops", "throughput", "bandwidth", "score", "fitness"};
    static const char *const costs[] = {"time", "duration", "energy", "power", "cost", "loss", "error"};
    if (strcasecmp(record->objective, "time") == 0 || string_equal(record->objective, "TotalDuration")) {
        result->merit = -record->time_us;
        return record->time_us > 0 || error_set(err, ERROR_INVALID, "its time must be a number above 0");
    }

    objective_direction direction = results->hints->direction;
    if (direction == BEST_BY_NAME) {
        direction = mentions(record->objective, gains, COUNT_OF(gains))   ? BEST_IS_HIGHEST
                    : mentions(record->objective, costs, COUNT_OF(costs)) ? BEST_IS_LOWEST
                                                                          : BEST_BY_NAME;
    }
    if (direction == BEST_BY_NAME) {
        return error_set(err, ERROR_INVALID, "say which \"%s\" wins, with --best lowest or --best highest",
                         record->objective);
    }
    result->objective = record->objective;
    result->merit = json_number_value(record->score) * (direction == BEST_IS_HIGHEST ? 1 : -1);
    return json_is_number(record->score) ||
           error_set(err, ERROR_INVALID, "it has no number for the objective \"%s\"", record->objective);
}

/* "2024-07-10 07:36:36 UTC" or "2023-12-22 09:54:05.502007+00:00", to the second; UTC if no zone is read. Else 0. */
static int64_t read_moment(const char *timestamp) {
    char plain[] = "YYYY-MM-DDThh:mm:ssZ";
    int64_t moment = 0;
    if (!timestamp || strlen(timestamp) < sizeof plain - 2) {
        return 0;
    }
    if (timestamp_parse(timestamp, &moment)) {
        return moment - moment % 1000000;
    }
    memcpy(plain, timestamp, sizeof plain - 2);
    plain[strlen("YYYY-MM-DD")] = 'T';
    return timestamp_parse(plain, &moment) ? moment : 0;
}

/* No query would find a GPU whose name has spaces around it. NULL on failure. */
static const char *trim(foreign_results *results, const char *name, error *err) {
    name += strspn(name, " ");
    size_t length = strlen(name);
    while (length > 0 && name[length - 1] == ' ') {
        length--;
    }
    return name[length] ? json_string_value(results_keep(results, json_stringn(name, length), err)) : name;
}

static bool name_subject(foreign_results *results, const foreign_record *record, foreign_result *result, error *err) {
    const import_hints *hints = results->hints;
    const char *gpu = trim(results, record->gpu ? record->gpu : "", err);
    if (!gpu) {
        return false;
    }
    results->overrode_hint |= gpu[0] && hints->gpu && !string_equal(hints->gpu, gpu);
    result->gpu = gpu[0] ? gpu : hints->gpu;
    if (!hints->family && !(record->kernel && record->kernel[0])) {
        error_set(err, ERROR_INVALID, "the file names no kernel; supply a name with --family");
        return error_blame(err, "family");
    }
    if (!result->gpu || !result->gpu[0]) {
        error_set(err, ERROR_INVALID, "the file names no GPU; supply the driver's name for it with --gpu");
        return error_blame(err, "gpu");
    }

    char name[FAMILY_MAX_NAME + 1];
    family_name_from(hints->family ? "" : record->kernel, name);
    result->family = hints->family ? hints->family : json_string_value(results_keep(results, json_string(name), err));
    return result->family != NULL;
}

bool results_add(foreign_results *results, const foreign_record *record, error *err) {
    foreign_result result = {
        .config = record->config,
        .outcome = record->outcome,
        .detail = record->detail ? record->detail : "",
        .time_us = record->outcome == OUTCOME_OK && record->time_us > 0 ? record->time_us : 0,
        .samples = record->samples,
        .at = read_moment(record->timestamp),
    };
    TRY(name_subject(results, record, &result, err));
    TRY(result.shape = make_shape(results, record->size, err));
    TRY(record->outcome != OUTCOME_OK || rate(results, record, &result, err));
    return array_push(&results->items, result, err);
}
