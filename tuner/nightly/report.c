#include "tuner/nightly/report.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "db/store/timestamp.h"

enum {
    REPORT_FORMAT = 1
};

const char *const verdict_names[VERDICT_COUNT] = {"failed", "regressed", "improved", "unchanged", "skipped"};

static void release_row(const report_row *row) {
    json_decref(row->shape);
    json_decref(row->config);
    json_decref(row->previous_config);
}

void report_free(nightly_report *report) {
    for (size_t i = 0; i < report->rows.count; i++) {
        release_row(&report->rows.items[i]);
    }
    free(report->rows.items);
    free(report->troubles.items);
    arena_free(&report->arena);
    *report = (nightly_report){0};
}

static const char *copy_string(nightly_report *report, const char *string) {
    error ignored;
    const char *copy = arena_string(&report->arena, string, &ignored);
    report->out_of_memory |= !copy;
    return copy ? copy : "";
}

void report_add_row(nightly_report *report, report_row row) {
    const char **strings[] = {&row.family, &row.gpu, &row.card_uuid, &row.reason, &row.note};
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        *strings[i] = copy_string(report, *strings[i]);
    }

    error ignored;
    if (!array_push(&report->rows, row, &ignored)) {
        release_row(&row);
        report->out_of_memory = true;
    }
}

void report_add_trouble(nightly_report *report, const char *format, ...) {
    char trouble[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(trouble, sizeof trouble, format, arguments);
    va_end(arguments);

    error ignored;
    report->out_of_memory |= !array_push(&report->troubles, copy_string(report, trouble), &ignored);
}

void report_merge(nightly_report *report, const nightly_report *part, const char *task_name) {
    report->started_at = report->started_at ? MIN(report->started_at, part->started_at) : part->started_at;
    report->finished_at = MAX(report->finished_at, part->finished_at);
    report->elapsed_s = fmax(report->elapsed_s, part->elapsed_s);
    report->out_of_memory |= part->out_of_memory;

    for (size_t i = 0; i < part->troubles.count; i++) {
        report_add_trouble(report, "task %s: %s", task_name, part->troubles.items[i]);
    }
    for (size_t i = 0; i < part->rows.count; i++) {
        const report_row *row = &part->rows.items[i];
        json_incref(row->shape);
        json_incref(row->config);
        json_incref(row->previous_config);
        report_add_row(report, *row);
    }
}

size_t report_count(const nightly_report *report, verdict verdict) {
    size_t count = 0;
    for (size_t i = 0; i < report->rows.count; i++) {
        count += report->rows.items[i].verdict == verdict;
    }
    return count;
}

bool report_check(const nightly_report *report, error *err) {
    size_t failed = report_count(report, VERDICT_FAILED);
    size_t regressed = report_count(report, VERDICT_REGRESSED);
    if (failed + regressed > 0) {
        return error_set(err, ERROR_INVALID, "%zu regressed, %zu failed", regressed, failed);
    }
    return report->troubles.count == 0 || error_set(err, ERROR_SYSTEM, "%s", report->troubles.items[0]);
}

double report_row_change_percent(const report_row *row) {
    return row->time_us > 0 && row->previous_time_us > 0 ? 100 * (row->time_us / row->previous_time_us - 1) : NAN;
}

/* Messages quote compilers and drivers, whose bytes need not be UTF-8. */
static json_t *lenient_string(const char *string) {
    text quoted = {0};
    text_append_json_string(&quoted, string);
    json_t *node = json_loads(text_string(&quoted), JSON_DECODE_ANY, NULL);
    text_free(&quoted);
    return node;
}

static json_t *rounded(double number, bool known) {
    return known ? json_real(round(1000 * number) / 1000) : json_null();
}

static json_t *row_to_json(const report_row *row) {
    double change = report_row_change_percent(row);
    /* clang-format off */
    return json_pack("{ss ss sO? ss so si ss ss sO? sO? sb so so so sI so}",
                     "verdict", verdict_names[row->verdict],
                     "family", row->family,
                     "shape", row->shape,
                     "l2", l2_state_names[row->l2],
                     "gpu", lenient_string(row->gpu),
                     "sm_count", row->sm_count,
                     "card_uuid", row->card_uuid,
                     "reason", row->reason,
                     "config", row->config,
                     "previous_config", row->previous_config,
                     "pinned", row->pinned,
                     "time_us", rounded(row->time_us, row->time_us > 0),
                     "previous_time_us", rounded(row->previous_time_us, row->previous_time_us > 0),
                     "change_percent", rounded(change, isfinite(change)),
                     "new_trials", (json_int_t)row->new_trials,
                     "note", lenient_string(row->note));
    /* clang-format on */
}

json_t *report_to_json(const nightly_report *report, error *err) {
    json_t *counts = json_object();
    json_t *troubles = json_array();
    json_t *results = json_array();
    bool failed = report->out_of_memory;
    for (verdict i = 0; i < VERDICT_COUNT; i++) {
        failed |= json_object_set_new(counts, verdict_names[i], json_integer((json_int_t)report_count(report, i))) != 0;
    }
    for (size_t i = 0; i < report->troubles.count; i++) {
        failed |= json_array_append_new(troubles, lenient_string(report->troubles.items[i])) != 0;
    }
    for (size_t i = 0; i < report->rows.count; i++) {
        failed |= json_array_append_new(results, row_to_json(&report->rows.items[i])) != 0;
    }

    error alarm;
    /* clang-format off */
    json_t *object = json_pack("{si sb ss ss so sf so so so so}",
                               "format", REPORT_FORMAT,
                               "alarm", !report_check(report, &alarm),
                               "started_at", timestamp_format(report->started_at).text,
                               "finished_at", timestamp_format(report->finished_at).text,
                               "elapsed_s", rounded(report->elapsed_s, true),
                               "budget_s", report->budget_s,
                               "threshold_percent", rounded(100 * report->threshold, true),
                               "counts", counts,
                               "troubles", troubles,
                               "results", results);
    /* clang-format on */
    if (failed || !object) {
        json_decref(object);
        error_out_of_memory(err);
        return NULL;
    }
    return object;
}

static const char *string_or_blank(const json_t *node) {
    return json_is_string(node) ? json_string_value(node) : "";
}

static json_t *object_or_null(json_t *node) {
    return json_is_object(node) ? json_incref(node) : NULL;
}

static report_row row_from_json(const json_t *result, verdict verdict) {
    return (report_row){
        .verdict = verdict,
        .family = string_or_blank(json_object_get(result, "family")),
        .shape = object_or_null(json_object_get(result, "shape")),
        .l2 = string_equal(string_or_blank(json_object_get(result, "l2")), l2_state_names[L2_WARM]) ? L2_WARM : L2_COLD,
        .gpu = string_or_blank(json_object_get(result, "gpu")),
        .sm_count = (int)json_integer_value(json_object_get(result, "sm_count")),
        .card_uuid = string_or_blank(json_object_get(result, "card_uuid")),
        .reason = string_or_blank(json_object_get(result, "reason")),
        .config = object_or_null(json_object_get(result, "config")),
        .previous_config = object_or_null(json_object_get(result, "previous_config")),
        .pinned = json_is_true(json_object_get(result, "pinned")),
        .time_us = json_number_value(json_object_get(result, "time_us")),
        .previous_time_us = json_number_value(json_object_get(result, "previous_time_us")),
        .new_trials = json_integer_value(json_object_get(result, "new_trials")),
        .note = string_or_blank(json_object_get(result, "note")),
    };
}

nightly_report report_from_json(const json_t *object) {
    nightly_report report = {
        .elapsed_s = json_number_value(json_object_get(object, "elapsed_s")),
        .budget_s = json_number_value(json_object_get(object, "budget_s")),
        .threshold = json_number_value(json_object_get(object, "threshold_percent")) / 100,
    };
    timestamp_parse(string_or_blank(json_object_get(object, "started_at")), &report.started_at);
    timestamp_parse(string_or_blank(json_object_get(object, "finished_at")), &report.finished_at);

    size_t index = 0;
    const json_t *item = NULL;
    json_array_foreach(json_object_get(object, "troubles"), index, item) {
        report_add_trouble(&report, "%s", string_or_blank(item));
    }
    json_array_foreach(json_object_get(object, "results"), index, item) {
        int found = string_index(string_or_blank(json_object_get(item, "verdict")), verdict_names, VERDICT_COUNT);
        if (found >= 0) {
            report_add_row(&report, row_from_json(item, (verdict)found));
        }
    }
    return report;
}
