/* What a nightly run found. It is stored and sent as the JSON object of docs/nightly.md. */
#ifndef TUNER_NIGHTLY_REPORT_H
#define TUNER_NIGHTLY_REPORT_H

#include <jansson.h>

#include "base/arena.h"
#include "base/array.h"
#include "kernels/model/trial.h"

typedef enum {
    VERDICT_FAILED,
    VERDICT_REGRESSED,
    VERDICT_IMPROVED,
    VERDICT_UNCHANGED,
    VERDICT_SKIPPED,
    VERDICT_COUNT,
} verdict;
extern const char *const verdict_names[VERDICT_COUNT]; /* "failed", "regressed", ... */

/* One shape of a family on one GPU model. A reader may not have the family, so shapes and configurations are by name.
 */
typedef struct {
    verdict verdict;
    const char *family;
    json_t *shape;
    l2_state l2;
    const char *gpu;
    int sm_count;
    const char *card_uuid;
    const char *reason; /* "stale", "missed", "untuned" or "current"; or "range", which `shape` then holds. */

    json_t *config; /* NULL when there is no winner. */
    json_t *previous_config;
    bool pinned;
    double time_us; /* 0 when there is none. */
    double previous_time_us;
    int64_t new_trials;
    const char *note;
} report_row;

/* Start from {0}. Like a text, it remembers running out of memory; report_to_json passes that on. */
typedef struct {
    int64_t started_at; /* See timestamp.h. */
    int64_t finished_at;
    double elapsed_s;
    double budget_s;
    double threshold; /* 0.03 for 3%. */
    ARRAY(report_row) rows;
    ARRAY(const char *) troubles; /* What kept the run from doing its job. */

    arena arena;
    bool out_of_memory;
} nightly_report;

void report_free(nightly_report *report);

/* Copies the row's strings, and takes over its references. */
void report_add_row(nightly_report *report, report_row row);
void report_add_trouble(nightly_report *report, const char *format, ...) PRINTF_LIKE(2);

/* Adds the report of a task that ran beside others. */
void report_merge(nightly_report *report, const nightly_report *part, const char *task_name);

size_t report_count(const nightly_report *report, verdict verdict);

/* Fails, saying why, when the report raises the alarm. */
bool report_check(const nightly_report *report, error *err);

/* By how much the time has grown, or NAN without two times. */
double report_row_change_percent(const report_row *row);

json_t *report_to_json(const nightly_report *report, error *err);

/* The object may have come from anywhere: what is missing is blank, and a result without a verdict is left out. */
nightly_report report_from_json(const json_t *object);

#endif
