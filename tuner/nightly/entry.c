#include "tuner/nightly/entry.h"

#include <math.h>

#include "base/chars.h"
#include "kernels/model/config.h"
#include "tuner/measure/statistics.h"

const char *const verdict_names[VERDICT_COUNT] = {"failed", "regressed", "improved", "unchanged", "skipped"};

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

static void record_error(entry *entry, const finding *found) {
    entry->need = NEED_NOTHING;
    entry->error = found->error;
    string_copy(entry->note, sizeof entry->note, found->note);
    if (entry->visits++ == 0) {
        entry->judged = *found;
    }
}

/*
 * Any card may search, but only times of one card can be compared. So the last word is that of the home card, which
 * times again what another card has chosen. A card that finds itself slower becomes the home, and has to find so twice.
 */
void entry_record(entry *entry, const finding *found, double threshold) {
    if (found->error != ERROR_NONE) {
        record_error(entry, found);
        return;
    }

    bool slower = shows_regression(found, threshold);
    bool confirmed = shows_regression(&entry->judged, threshold);
    if (slower || !entry->home[0]) {
        string_copy(entry->home, sizeof entry->home, found->card_uuid);
    }

    bool at_home = string_equal(entry->home, found->card_uuid);
    bool is_news = entry->visits == 0 || found->has_winner != entry->judged.has_winner ||
                   !config_equal(&found->config, &entry->judged.config);
    if (at_home || is_news) {
        entry->judged = *found;
        string_copy(entry->note, sizeof entry->note, found->note);
    }

    entry->visits++;
    entry->deeper_searches += entry->need == NEED_DEEPER_SEARCH;
    entry->trials = found->trials;
    entry->new_trials += found->new_trials;

    bool needs_timing = found->has_winner && ((slower && !confirmed) || (is_news && !at_home));
    entry->need = needs_timing ? NEED_TIMING : found->exhausted ? NEED_NOTHING : NEED_DEEPER_SEARCH;
}

/* Anyone may ask for a shape that cannot be run, and a family may need what this host lacks. */
bool entry_is_in_trouble(const entry *entry) {
    return entry->error != ERROR_NONE && entry->error != ERROR_UNAVAILABLE && !entry->only_missed;
}

verdict entry_verdict(const entry *entry, double threshold) {
    const finding *judged = &entry->judged;
    if (!judged->has_winner) {
        return judged->trials > 0 || entry_is_in_trouble(entry) ? VERDICT_FAILED : VERDICT_SKIPPED;
    }
    if (judged->timing.samples == 0) {
        return VERDICT_SKIPPED;
    }
    if (shows_regression(judged, threshold)) {
        return VERDICT_REGRESSED;
    }

    bool replaced = !config_equal(&entry->old_config, &judged->config) &&
                    (judged->before.samples == 0 || judged->timing.time_us < judged->before.time_us);
    return !entry->had_winner || replaced || timing_is_slower(&judged->before, &judged->timing, threshold)
               ? VERDICT_IMPROVED
               : VERDICT_UNCHANGED;
}
