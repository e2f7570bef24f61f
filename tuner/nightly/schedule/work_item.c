#include "tuner/nightly/schedule/work_item.h"

#include <math.h>

#include "base/chars.h"
#include "kernels/model/config.h"
#include "kernels/model/shape.h"
#include "kernels/model/shape_range.h"
#include "tuner/measure/statistics.h"

/* On an H100, a kernel of 4 us has moved by 0.26 us from one process to the next. */
static const double least_noise_us = 0.3;

/* Between nights a time moves by more than its confidence interval, so the whole spread counts as noise. */
bool timing_is_slower(const timing *a, const timing *b, double threshold) {
    bool comparable = a->samples > 0 && b->samples > 0 && !a->disturbed && !b->disturbed;
    double noise_us = fmax(least_noise_us, fmax(a->spread_us, b->spread_us));
    double margin_us = fmax(threshold * b->time_us, noise_us);
    return comparable && timing_beats(b, a) && a->time_us - b->time_us > margin_us;
}

static bool shows_regression(const attempt *found, double threshold) {
    return timing_is_slower(&found->timing, &found->before, threshold);
}

static void record_error(work_item *item, const attempt *found) {
    item->next = WORK_NONE;
    item->error = found->error;
    string_copy(item->note, sizeof item->note, found->note);
    if (item->attempts++ == 0) {
        item->result = *found;
    }
}

/* A range has one turn a night, in which it does its own timing. */
static void record_range(work_item *item, const attempt *found) {
    item->next = WORK_NONE;
    item->attempts++;
    item->result = *found;
    item->new_trials += found->new_trials;
    string_copy(item->note, sizeof item->note, found->note);
}

/*
 * Any card may search, but only times of one card can be compared. So the last word is that of the baseline card,
 * which times again what another card has chosen. A card that finds itself slower becomes the baseline, and has to find
 * so twice.
 */
void work_item_record(work_item *item, const attempt *found, double threshold) {
    if (found->error != ERROR_NONE) {
        record_error(item, found);
        return;
    }
    if (item->is_range) {
        record_range(item, found);
        return;
    }

    if (item->ranks > 1 && item->attempts == 0) {
        item->had_winner = found->had_winner;
        item->old_config = found->old_config;
        item->reason = found->had_winner || item->reason == WORK_TUNE_MISSED ? item->reason : WORK_TUNE_PLANNED;
    }

    bool slower = shows_regression(found, threshold);
    bool confirmed = shows_regression(&item->result, threshold);
    if (slower || !item->baseline_uuid[0]) {
        string_copy(item->baseline_uuid, sizeof item->baseline_uuid, found->card_uuid);
    }

    bool on_baseline = string_equal(item->baseline_uuid, found->card_uuid);
    bool changed = item->attempts == 0 || found->has_winner != item->result.has_winner ||
                   !config_equal(&found->config, &item->result.config);
    if (on_baseline || changed) {
        item->result = *found;
        string_copy(item->note, sizeof item->note, found->note);
    }

    item->attempts++;
    item->deeper_searches += item->next == WORK_SEARCH_DEEPER;
    item->trials = found->trials;
    item->new_trials += found->new_trials;

    bool needs_timing = found->has_winner && ((slower && !confirmed) || (changed && !on_baseline));
    item->next = needs_timing ? WORK_RETIME : found->exhausted ? WORK_NONE : WORK_SEARCH_DEEPER;
}

/* Anyone may ask for a shape that cannot be run, and a family may need what this host lacks. */
bool work_item_has_alarming_error(const work_item *item) {
    return item->error != ERROR_NONE && item->error != ERROR_UNAVAILABLE && !item->only_missed;
}

verdict work_item_verdict(const work_item *item, double threshold) {
    const attempt *result = &item->result;
    if (!result->has_winner) {
        return result->trials > 0 || work_item_has_alarming_error(item) ? VERDICT_FAILED : VERDICT_SKIPPED;
    }
    if (item->is_range) {
        return result->new_winners > 0 ? VERDICT_IMPROVED : VERDICT_UNCHANGED;
    }
    if (result->timing.samples == 0) {
        return VERDICT_SKIPPED;
    }
    if (shows_regression(result, threshold)) {
        return VERDICT_REGRESSED;
    }

    bool replaced = !config_equal(&item->old_config, &result->config) &&
                    (result->before.samples == 0 || result->timing.time_us < result->before.time_us);
    return !item->had_winner || replaced || timing_is_slower(&result->before, &result->timing, threshold)
               ? VERDICT_IMPROVED
               : VERDICT_UNCHANGED;
}

static const char *note_on(const work_item *item) {
    if (item->note[0]) {
        return item->note;
    }
    if (item->result.timing.samples == 0) {
        return "the budget ran out before its turn";
    }
    return item->result.timing.disturbed ? "the GPU was throttled or shared, so the time is not judged" : "";
}

void work_item_format(const work_item *item, const family *family, text *out) {
    if (item->is_range) {
        shape_range_format(family, &item->range, out);
    } else {
        shape_format(family, &item->shape, out);
    }
}

void work_item_report(const work_item *item, const family *family, nightly_report *report) {
    static const char *const reasons[] = {[WORK_TUNE_STALE] = "stale",
                                          [WORK_TUNE_MISSED] = "missed",
                                          [WORK_TUNE_PLANNED] = "untuned",
                                          [WORK_RETIME] = "current"};
    const attempt *result = &item->result;
    bool has_winner = !item->is_range && (item->attempts > 0 ? result->has_winner : item->had_winner);
    report_row row = {
        .verdict = work_item_verdict(item, report->threshold),
        .family = family->name,
        .shape = item->is_range ? shape_range_to_json(family, &item->range) : shape_to_json(family, &item->shape),
        .l2 = item->l2,
        .gpu = item->gpu.name,
        .sm_count = item->gpu.sm_count,
        .card_uuid = result->card_uuid,
        .reason = item->is_range ? "range" : reasons[item->reason],
        .config = has_winner ? config_to_json(family, item->attempts > 0 ? &result->config : &item->old_config) : NULL,
        .previous_config = item->had_winner ? config_to_json(family, &item->old_config) : NULL,
        .pinned = result->pinned,
        .time_us = result->timing.time_us,
        .previous_time_us = result->before.time_us,
        .new_trials = (int64_t)item->new_trials,
        .note = note_on(item),
    };
    report_add_row(report, row);

    if (work_item_has_alarming_error(item) && result->has_winner) {
        text shape = {0};
        work_item_format(item, family, &shape);
        report_add_trouble(report, "%s at %s keeps its winner, but: %s", family->name, text_string(&shape), item->note);
        text_free(&shape);
    }
}
