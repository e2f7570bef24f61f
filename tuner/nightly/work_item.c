#include "tuner/nightly/work_item.h"

#include <math.h>

#include "base/chars.h"
#include "kernels/model/config.h"
#include "tuner/measure/statistics.h"

const char *const item_status_names[ITEM_STATUS_COUNT] = {"failed", "regressed", "improved", "unchanged", "skipped"};

/* On an H100, a kernel of 4 us has moved by 0.26 us from one process to the next. */
static const double least_noise_us = 0.3;

/* Between nights a time moves by more than its confidence interval, so the whole spread counts as noise. */
bool timing_is_slower(const timing *a, const timing *b, double threshold) {
    bool comparable = a->samples > 0 && b->samples > 0 && !a->disturbed && !b->disturbed;
    double noise_us = fmax(least_noise_us, fmax(a->spread_us, b->spread_us));
    double margin_us = fmax(threshold * b->time_us, noise_us);
    return comparable && timing_beats(b, a) && a->time_us - b->time_us > margin_us;
}

static bool shows_regression(const finding *found, double threshold) {
    return timing_is_slower(&found->timing, &found->before, threshold);
}

static void record_error(work_item *item, const finding *found) {
    item->need = NEED_NOTHING;
    item->error = found->error;
    string_copy(item->note, sizeof item->note, found->note);
    if (item->visits++ == 0) {
        item->judged = *found;
    }
}

/*
 * Any card may search, but only times of one card can be compared. So the last word is that of the home card, which
 * times again what another card has chosen. A card that finds itself slower becomes the home, and has to find so twice.
 */
void work_item_record(work_item *item, const finding *found, double threshold) {
    if (found->error != ERROR_NONE) {
        record_error(item, found);
        return;
    }

    bool slower = shows_regression(found, threshold);
    bool confirmed = shows_regression(&item->judged, threshold);
    if (slower || !item->home[0]) {
        string_copy(item->home, sizeof item->home, found->card_uuid);
    }

    bool at_home = string_equal(item->home, found->card_uuid);
    bool is_news = item->visits == 0 || found->has_winner != item->judged.has_winner ||
                   !config_equal(&found->config, &item->judged.config);
    if (at_home || is_news) {
        item->judged = *found;
        string_copy(item->note, sizeof item->note, found->note);
    }

    item->visits++;
    item->deeper_searches += item->need == NEED_DEEPER_SEARCH;
    item->trials = found->trials;
    item->new_trials += found->new_trials;

    bool needs_timing = found->has_winner && ((slower && !confirmed) || (is_news && !at_home));
    item->need = needs_timing ? NEED_TIMING : found->exhausted ? NEED_NOTHING : NEED_DEEPER_SEARCH;
}

/* Anyone may ask for a shape that cannot be run, and a family may need what this host lacks. */
bool work_item_is_in_trouble(const work_item *item) {
    return item->error != ERROR_NONE && item->error != ERROR_UNAVAILABLE && !item->only_missed;
}

item_status work_item_verdict(const work_item *item, double threshold) {
    const finding *judged = &item->judged;
    if (!judged->has_winner) {
        return judged->trials > 0 || work_item_is_in_trouble(item) ? ITEM_STATUS_FAILED : ITEM_STATUS_SKIPPED;
    }
    if (judged->timing.samples == 0) {
        return ITEM_STATUS_SKIPPED;
    }
    if (shows_regression(judged, threshold)) {
        return ITEM_STATUS_REGRESSED;
    }

    bool replaced = !config_equal(&item->old_config, &judged->config) &&
                    (judged->before.samples == 0 || judged->timing.time_us < judged->before.time_us);
    return !item->had_winner || replaced || timing_is_slower(&judged->before, &judged->timing, threshold)
               ? ITEM_STATUS_IMPROVED
               : ITEM_STATUS_UNCHANGED;
}
