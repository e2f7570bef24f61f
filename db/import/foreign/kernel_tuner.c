/* Kernel Tuner's cache. Its times are in milliseconds. */
#include "db/import/foreign/results.h"

/* What its oldest versions write in place of a failure's time. */
static const double failed_time_ms = 1e20;

static void read_measurements(const json_t *entry, foreign_record *record) {
    const json_t *time = results_unquote(entry, "time");
    const json_t *times = json_object_get(entry, "times");
    record->score = results_unquote(entry, record->objective);
    record->samples = (int)json_array_size(times);
    record->time_us = 1e3 * json_number_value(time);
    for (size_t i = 0; !time && i < json_array_size(times); i++) {
        record->time_us += 1e3 * json_number_value(json_array_get(times, i)) / record->samples;
    }

    const json_t *failure = json_object_get(entry, "__error__");
    failure = json_is_string(failure) ? failure : json_is_string(record->score) ? record->score : time;
    record->detail = json_string_value(failure);
    if (record->detail) {
        record->outcome = results_failure(record->detail);
    } else if (json_is_null(time) || json_is_null(record->score) || json_number_value(time) >= failed_time_ms) {
        record->outcome = OUTCOME_CRASHED;
    }
}

static bool read_entry(foreign_results *results, const json_t *root, const json_t *entry, error *err) {
    const json_t *objective = json_object_get(root, "objective");
    objective = json_is_array(objective) ? json_array_get(objective, 0) : objective;
    foreign_record record = {
        .kernel = json_string_value(json_object_get(root, "kernel_name")),
        .gpu = json_string_value(json_object_get(root, "device_name")),
        .size = json_object_get(root, "problem_size"),
        .config = results_keep(results, json_object(), err),
        .objective = json_is_string(objective) ? json_string_value(objective) : "time",
        .timestamp = json_string_value(json_object_get(entry, "timestamp")),
    };
    read_measurements(entry, &record);

    const json_t *names = json_object_get(root, "tune_params_keys");
    bool ok = record.config != NULL;
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        ok = (name && json_object_set(record.config, name, json_object_get(entry, name)) == 0) ||
             error_set(err, ERROR_INVALID, "it lacks the parameter %s", name ? name : "that has no name");
    }
    return ok && results_add(results, &record, err);
}

bool results_from_cache(foreign_results *results, json_t *root, error *err) {
    if (!json_is_array(json_object_get(root, "tune_params_keys"))) {
        return error_set(err, ERROR_INVALID, "a Kernel Tuner cache needs the list \"tune_params_keys\"");
    }
    results->declared = json_object_get(root, "tune_params");

    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach(json_object_get(root, "cache"), key, entry) {
        if (!read_entry(results, root, entry, err)) {
            return results_locate(err, "the record \"%.100s\"", key);
        }
    }
    return true;
}
