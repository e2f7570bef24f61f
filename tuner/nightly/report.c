#include "tuner/nightly/report.h"

#include <math.h>
#include <string.h>

#include "base/chars.h"
#include "base/json_text.h"
#include "db/store/timestamp.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"

enum {
    REPORT_FORMAT = 1
};

static const char *const reason_names[] = {
    [NEED_REFRESHING] = "stale", [NEED_ANSWER] = "missed", [NEED_TUNING] = "untuned", [NEED_TIMING] = "current"};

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

json_t *report_create(const nightly_plan *plan, error *err) {
    timestamp_text now = timestamp_format(timestamp_now());
    json_t *report =
        json_pack("{si sb ss ss sf sf so s{} s[] s[]}", "format", REPORT_FORMAT, "alarm", false, "started_at", now.text,
                  "finished_at", now.text, "elapsed_s", 0.0, "budget_s", plan->budget_s, "threshold_percent",
                  rounded(100 * plan->threshold, true), "counts", "troubles", "results");
    bool ok = report != NULL;
    for (size_t i = 0; ok && i < ITEM_STATUS_COUNT; i++) {
        ok = json_object_set_new(json_object_get(report, "counts"), item_status_names[i], json_integer(0)) == 0;
    }
    if (!ok) {
        json_decref(report);
        error_out_of_memory(err);
    }
    return ok ? report : NULL;
}

void report_add_trouble(json_t *report, const char *trouble) {
    json_array_append_new(json_object_get(report, "troubles"), lenient_string(trouble));
    json_object_set_new(report, "alarm", json_true());
}

/* Takes the result. */
static bool add_result(json_t *report, json_t *result) {
    const char *name = json_string_value(json_object_get(result, "verdict"));
    int found = name ? string_index(name, item_status_names, ITEM_STATUS_COUNT) : -1;
    if (found < 0) {
        json_decref(result);
        return false;
    }

    json_t *count = json_object_get(json_object_get(report, "counts"), name);
    json_integer_set(count, json_integer_value(count) + 1);
    if (found == ITEM_STATUS_FAILED || found == ITEM_STATUS_REGRESSED) {
        json_object_set_new(report, "alarm", json_true());
    }
    return json_array_append_new(json_object_get(report, "results"), result) == 0;
}

static const char *note_on(const work_item *item) {
    if (item->note[0]) {
        return item->note;
    }
    if (item->judged.timing.samples == 0) {
        return "the budget ran out before its turn";
    }
    return item->judged.timing.disturbed ? "the GPU was throttled or shared, so the time is not judged" : "";
}

static json_t *winner_of(const family *family, const work_item *item) {
    if (item->visits == 0) {
        return item->had_winner ? config_to_json(family, &item->old_config) : json_null();
    }
    return item->judged.has_winner ? config_to_json(family, &item->judged.config) : json_null();
}

static json_t *result_of(const nightly_plan *plan, const work_item *item) {
    const family *family = plan->families.items[item->family_index].family;
    const finding *judged = &item->judged;
    bool timed = judged->timing.samples > 0;
    bool timed_before = judged->before.samples > 0;
    double change = timed && timed_before ? judged->timing.time_us / judged->before.time_us - 1 : 0;
    return json_pack("{ss ss so ss so si ss ss so so sb so so so sI so}", "verdict",
                     item_status_names[work_item_verdict(item, plan->threshold)], "family", family->name, "shape",
                     shape_to_json(family, &item->shape), "l2", l2_state_names[item->l2], "gpu",
                     lenient_string(item->gpu.name), "sm_count", item->gpu.sm_count, "card_uuid", judged->card_uuid,
                     "reason", reason_names[item->first_need], "config", winner_of(family, item), "previous_config",
                     item->had_winner ? config_to_json(family, &item->old_config) : json_null(), "pinned",
                     judged->pinned, "time_us", rounded(judged->timing.time_us, timed), "previous_time_us",
                     rounded(judged->before.time_us, timed_before), "change_percent",
                     rounded(100 * change, timed && timed_before), "new_trials", (json_int_t)item->new_trials, "note",
                     lenient_string(note_on(item)));
}

static void add_trouble_of(json_t *report, const nightly_plan *plan, const work_item *item) {
    const family *family = plan->families.items[item->family_index].family;
    text trouble = {0};
    text_printf(&trouble, "%s at ", family->name);
    shape_format(family, &item->shape, &trouble);
    text_printf(&trouble, " keeps its winner, but: %s", item->note);
    report_add_trouble(report, text_string(&trouble));
    text_free(&trouble);
}

bool report_add_night(json_t *report, const nightly_plan *plan, const checkpoint *checkpoint, error *err) {
    bool ok = json_object_update_new(report,
                                     json_pack("{ss ss so}", "started_at", timestamp_format(checkpoint->began_at).text,
                                               "finished_at", timestamp_format(timestamp_now()).text, "elapsed_s",
                                               rounded(checkpoint->spent_s, true))) == 0;
    for (size_t i = 0; ok && i < checkpoint->queue.count; i++) {
        const work_item *item = &checkpoint->queue.items[i];
        ok = add_result(report, result_of(plan, item));
        if (work_item_is_in_trouble(item) && item->judged.has_winner) {
            add_trouble_of(report, plan, item);
        }
    }
    return ok || error_out_of_memory(err);
}

/* Times of RFC 3339 in UTC sort as text. The first part replaces the times that the report was created with. */
static void widen_span(json_t *report, const char *started_at, const char *finished_at, double elapsed_s) {
    double longest_s = json_number_value(json_object_get(report, "elapsed_s"));
    if (longest_s == 0 || strcmp(started_at, json_string_value(json_object_get(report, "started_at"))) < 0) {
        json_object_set_new(report, "started_at", json_string(started_at));
    }
    if (longest_s == 0 || strcmp(finished_at, json_string_value(json_object_get(report, "finished_at"))) > 0) {
        json_object_set_new(report, "finished_at", json_string(finished_at));
    }
    json_object_set_new(report, "elapsed_s", json_real(fmax(longest_s, elapsed_s)));
}

bool report_add_part(json_t *report, const json_t *part, const char *task_name) {
    const char *started_at = NULL;
    const char *finished_at = NULL;
    double elapsed_s = 0;
    json_t *troubles = NULL;
    json_t *results = NULL;
    if (json_unpack((json_t *)part, "{ss ss sF so so}", "started_at", &started_at, "finished_at", &finished_at,
                    "elapsed_s", &elapsed_s, "troubles", &troubles, "results", &results) != 0) {
        return false;
    }
    widen_span(report, started_at, finished_at, elapsed_s);

    for (size_t i = 0; i < json_array_size(troubles); i++) {
        const char *what = json_string_value(json_array_get(troubles, i));
        text trouble = {0};
        text_printf(&trouble, "task %s: %s", task_name, what ? what : "");
        report_add_trouble(report, text_string(&trouble));
        text_free(&trouble);
    }
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(results); i++) {
        ok = add_result(report, json_incref(json_array_get(results, i)));
    }
    return ok;
}

bool report_check(const json_t *report, error *err) {
    const json_t *counts = json_object_get(report, "counts");
    json_int_t failed = json_integer_value(json_object_get(counts, item_status_names[ITEM_STATUS_FAILED]));
    json_int_t regressed = json_integer_value(json_object_get(counts, item_status_names[ITEM_STATUS_REGRESSED]));
    const char *trouble = json_string_value(json_array_get(json_object_get(report, "troubles"), 0));
    if (failed + regressed > 0) {
        return error_set(err, ERROR_INVALID, "%lld regressed, %lld failed", regressed, failed);
    }
    return !trouble || error_set(err, ERROR_SYSTEM, "%s", trouble);
}
