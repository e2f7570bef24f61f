/* Kernel Launcher's wisdom: a header, then a record on each line. Its times are in milliseconds. */
#include <inttypes.h>

#include "base/json_lines.h"
#include "db/import/foreign/python_json.h"
#include "db/import/foreign/results.h"

static bool read_record(foreign_results *results, const json_t *head, const json_t *line, error *err) {
    const json_t *names = json_object_get(head, "tunable_parameters");
    const json_t *values = json_object_get(line, "config");
    if (!json_is_array(values) || json_array_size(values) != json_array_size(names)) {
        return error_set(err, ERROR_INVALID, "\"config\" must list a value for each of the %zu parameters",
                         json_array_size(names));
    }

    const char *objective = json_string_value(json_object_get(head, "objective"));
    foreign_record record = {
        .kernel = json_string_value(json_object_get(head, "key")),
        .gpu = json_string_value(json_object_get(json_object_get(line, "environment"), "device_name")),
        .size = json_object_get(line, "problem_size"),
        .config = results_keep(results, json_object(), err),
        .objective = objective ? objective : "time",
        .time_us = 1e3 * json_number_value(results_unquote(line, "time")),
    };
    record.score = results_unquote(line, record.objective);
    record.outcome = json_is_null(record.score) ? OUTCOME_CRASHED : OUTCOME_OK; /* It was NaN or Infinity. */

    bool ok = record.config != NULL;
    for (size_t i = 0; ok && i < json_array_size(names); i++) {
        ok = json_object_set(record.config, json_string_value(json_array_get(names, i)), json_array_get(values, i)) ==
                 0 ||
             error_set(err, ERROR_INVALID, "\"tunable_parameters\" must be a list of names");
    }
    return ok && results_add(results, &record, err);
}

/* A later header starts another kernel's records, as in files that were joined. */
static bool read_lines(foreign_results *results, json_lines *lines, error *err) {
    const json_t *head = NULL;
    json_t *line = NULL;
    bool ok = true;
    while (ok && (ok = json_lines_next(lines, &line, err)) && line && (ok = results_keep(results, line, err))) {
        if (json_is_array(json_object_get(line, "tunable_parameters"))) {
            head = line;
        } else {
            ok = read_record(results, head, line, err);
        }
    }
    return ok || results_locate(err, "line %" PRId64, lines->number);
}

bool results_from_wisdom(foreign_results *results, const char *content, error *err) {
    text standard = {0};
    python_json_make_standard(content, &standard);
    json_lines lines = {.rest = text_string(&standard)};
    bool ok = text_check(&standard, err) && read_lines(results, &lines, err);
    json_lines_free(&lines);
    text_free(&standard);
    return ok;
}
