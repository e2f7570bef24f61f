/* The latest result of each configuration of one problem, in memory. Start from {0}. */
#ifndef TUNER_TUNING_TRIAL_CACHE_H
#define TUNER_TUNING_TRIAL_CACHE_H

#include "base/arena.h"
#include "base/array.h"
#include "base/map.h"
#include "kernels/model/trial.h"

typedef struct {
    config config;
    digest variant;
    outcome outcome;
    timing timing;
    int registers;
    int spill_bytes;
    const char *detail;
} cached_trial;

typedef struct {
    ARRAY(cached_trial *) entries;
    map by_config;
    map by_variant;
    arena arena;
} trial_cache;

bool trial_cache_put(trial_cache *trials, const trial *trial, error *err);
void trial_cache_free(trial_cache *trials);

/* NULL when there is none. Several configurations can give one variant; the second finds the first of them. */
const cached_trial *trial_cache_find(const trial_cache *trials, const config *config);
const cached_trial *trial_cache_find_variant(const trial_cache *trials, const digest *variant);

/* INFINITY for a failure. */
double cached_trial_time_us(const cached_trial *entry);

/* Copies how it ended into a trial, of this configuration or of another with the same variant. */
void cached_trial_copy(const cached_trial *entry, trial *trial);

#endif
