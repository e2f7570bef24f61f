/* T4, as Kernel Tuner, KTT and tuner itself write it. */
#include <string.h>
#include <strings.h>

#include "base/chars.h"
#include "db/import/foreign/results.h"

const char *const t4_invalidities[OUTCOME_COUNT] = {[OUTCOME_OK] = "correct",
                                                    [OUTCOME_WRONG] = "correctness",
                                                    [OUTCOME_COMPILE_ERROR] = "compile",
                                                    [OUTCOME_OVER_LIMIT] = "constraints",
                                                    [OUTCOME_CRASHED] = "runtime",
                                                    [OUTCOME_TIMEOUT] = "timeout"};

static const char *string_of(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static const json_t *find_measurement(const json_t *result, const char *name) {
    const json_t *measurements = json_object_get(result, "measurements");
    for (size_t i = 0; i < json_array_size(measurements); i++) {
        const char *found = string_of(json_array_get(measurements, i), "name");
        if (found && string_equal(found, name)) {
            return json_array_get(measurements, i);
        }
    }
    return NULL;
}

/* With no unit anywhere, the spelling of a key tells KTT's microseconds from Kernel Tuner's milliseconds. */
static bool find_unit(const json_t *root, const json_t *result, const json_t *measurement, double *unit_us,
                      error *err) {
    static const struct {
        const char *name;
        double us;
    } units[] = {{"seconds", 1e6},    {"s", 1e6}, {"milliseconds", 1e3}, {"miliseconds", 1e3}, {"ms", 1e3},
                 {"microseconds", 1}, {"us", 1},  {"nanoseconds", 1e-3}, {"ns", 1e-3}};
    const char *unit = string_of(measurement, "unit");
    unit = unit && unit[0] ? unit : string_of(json_object_get(root, "metadata"), "timeunit");
    if (!unit || !unit[0]) {
        unit = json_object_get(json_object_get(result, "times"), "compilation_time") ? "us" : "ms";
    }

    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (strcasecmp(unit, units[i].name) == 0) {
            *unit_us = units[i].us;
            return true;
        }
    }
    return error_set(err, ERROR_INVALID, "\"%s\" is no unit of time", unit);
}

static bool read_time(const json_t *root, const json_t *result, foreign_record *record, error *err) {
    const json_t *measurement = find_measurement(result, "time");
    measurement = measurement ? measurement : find_measurement(result, "TotalDuration");
    const json_t *runtimes = json_object_get(json_object_get(result, "times"), "runtimes");
    record->samples = (int)json_array_size(runtimes);

    double time = json_number_value(results_unquote(measurement, "value"));
    for (size_t i = 0; !measurement && i < json_array_size(runtimes); i++) {
        time += json_number_value(json_array_get(runtimes, i)) / record->samples;
    }
    double unit_us = 0;
    bool ok = find_unit(root, result, measurement, &unit_us, err);
    record->time_us = time * unit_us;
    return ok;
}

static bool read_outcome(const json_t *result, foreign_record *record, error *err) {
    const char *invalidity = string_of(result, "invalidity");
    int found = invalidity ? string_index(invalidity, t4_invalidities, OUTCOME_COUNT) : -1;
    if (found < 0) {
        return error_set(err, ERROR_INVALID,
                         "\"invalidity\" must be correct, correctness, compile, constraints, runtime or timeout");
    }

    const json_t *correctness = json_object_get(result, "correctness");
    record->outcome = (outcome)found;
    record->detail = json_string_value(record->score);
    if (record->outcome == OUTCOME_OK && record->detail) {
        record->outcome = results_failure(record->detail);
    } else if (record->outcome == OUTCOME_OK &&
               (json_is_false(correctness) || (json_is_number(correctness) && json_number_value(correctness) == 0))) {
        record->outcome = OUTCOME_WRONG;
    }
    return true;
}

static bool read_result(foreign_results *results, const json_t *root, const json_t *result, error *err) {
    const char *objective = json_string_value(json_array_get(json_object_get(result, "objectives"), 0));
    foreign_record record = {
        .kernel = string_of(result, "family"),
        .gpu = string_of(result, "gpu"),
        .size = json_object_get(result, "shape"),
        .config = json_object_get(result, "configuration"),
        .objective = objective ? objective : "time",
        .timestamp = string_of(result, "timestamp"),
    };
    record.score = results_unquote(find_measurement(result, record.objective), "value");
    TRY(json_is_object(record.config) || error_set(err, ERROR_INVALID, "it has no \"configuration\""));
    TRY(read_outcome(result, &record, err) && read_time(root, result, &record, err));
    return results_add(results, &record, err);
}

bool results_from_t4(foreign_results *results, json_t *root, error *err) {
    const json_t *list = json_object_get(root, "results");
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!read_result(results, root, json_array_get(list, i), err)) {
            return results_locate(err, "result %zu", i + 1);
        }
    }
    return true;
}
