/* What the trials that ended `wrong` say together: that the reference is at fault, or the tolerance. */
#include "base/chars.h"
#include "tuner/measure/mismatch.h"
#include "tuner/tuning/shape_run.h"

/* Databases hold these words. */
#define OUTVOTED "it agrees with the default configuration, which is the odd one out"

enum {
    MOST_COMPARED = 256 /* Wrong trials, each with all the others. */
};

/* Configurations with the same plan count once. */
static bool is_first_of_its_variant(const trial_cache *trials, const cached_trial *entry) {
    return trial_cache_find_variant(trials, &entry->variant) == entry;
}

static bool sides_with_default(const cached_trial *entry) {
    return entry->outcome == OUTCOME_OK || string_starts_with(entry->detail, OUTVOTED);
}

static size_t count_agreeing(const trial_cache *trials, const cached_trial *with) {
    size_t count = 0;
    for (size_t i = 0; i < trials->entries.count; i++) {
        const cached_trial *entry = trials->entries.items[i];
        bool agrees = with ? entry->outcome == OUTCOME_WRONG && mismatches_agree(with->detail, entry->detail)
                           : sides_with_default(entry);
        count += agrees && is_first_of_its_variant(trials, entry);
    }
    return count;
}

/* One of the largest group of wrong trials that agree with each other, or NULL. */
static const cached_trial *find_opposition(const trial_cache *trials, size_t *count) {
    const cached_trial *found = NULL;
    *count = 0;
    for (size_t i = 0, compared = 0; i < trials->entries.count && compared < MOST_COMPARED; i++) {
        const cached_trial *entry = trials->entries.items[i];
        size_t agreeing = entry->outcome == OUTCOME_WRONG ? count_agreeing(trials, entry) : 0;
        compared += entry->outcome == OUTCOME_WRONG;
        found = agreeing > *count ? entry : found;
        *count = agreeing > *count ? agreeing : *count;
    }
    return found;
}

bool shape_run_reject_odd_default(shape_run *shape_run, bool *rejected, error *err) {
    const trial_cache *trials = &shape_run->trials;
    size_t against = 0;
    const cached_trial *example =
        shape_run->problem.family->default_is_reference ? find_opposition(trials, &against) : NULL;
    size_t in_favour = count_agreeing(trials, NULL);
    *rejected = against > in_favour && against > 1;
    if (!*rejected) {
        return true;
    }

    error why;
    error_set(&why, ERROR_INVALID, "%zu variants agree with each other, and %zu with the default: %s", against,
              in_favour > 0 ? in_favour - 1 : 0, example->detail);
    shape_run_remark(shape_run, REMARK_ODD_DEFAULT, &example->config, why.message);

    for (const cached_trial *passed = NULL; (passed = shape_run_fastest(shape_run, NULL, NULL));) {
        trial outvoted = shape_run_new_trial(shape_run, &passed->config, &passed->variant);
        outvoted.outcome = OUTCOME_WRONG;
        string_copy(outvoted.detail, sizeof outvoted.detail, OUTVOTED);
        TRY(shape_run_record(shape_run, &outvoted, err));
    }
    return true;
}

void shape_run_report_near_miss(shape_run *shape_run) {
    const cached_trial *fastest = NULL;
    double fastest_us = 0;

    for (size_t i = 0; i < shape_run->trials.entries.count; i++) {
        const cached_trial *entry = shape_run->trials.entries.items[i];
        near_miss miss;
        if (entry->outcome == OUTCOME_WRONG && mismatch_read_near_miss(entry->detail, &miss) &&
            (!fastest || miss.time_us < fastest_us)) {
            fastest = entry;
            fastest_us = miss.time_us;
        }
    }
    if (fastest) {
        shape_run_remark(shape_run, REMARK_NEAR_MISS, &fastest->config, fastest->detail);
    }
}
