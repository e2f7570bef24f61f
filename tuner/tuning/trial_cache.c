#include "tuner/tuning/trial_cache.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"

static int compare_configs(const void *a, const void *b) {
    return memcmp(&((const cached_trial *)a)->config, &((const cached_trial *)b)->config, sizeof(config));
}

static int compare_variants(const void *a, const void *b) {
    return strcmp(((const cached_trial *)a)->variant.hex, ((const cached_trial *)b)->variant.hex);
}

const cached_trial *trial_cache_find(const trial_cache *trials, const config *config) {
    const cached_trial **found = tfind(&(cached_trial){.config = *config}, &trials->by_config, compare_configs);
    return found ? *found : NULL;
}

const cached_trial *trial_cache_find_variant(const trial_cache *trials, const digest *variant) {
    const cached_trial **found = tfind(&(cached_trial){.variant = *variant}, &trials->by_variant, compare_variants);
    return found ? *found : NULL;
}

bool trial_cache_put(trial_cache *trials, const trial *trial, error *err) {
    cached_trial *known = (cached_trial *)trial_cache_find(trials, &trial->config);
    cached_trial *entry = known ? known : arena_new(&trials->arena, cached_trial, 1, err);
    const char *detail = entry ? arena_string(&trials->arena, trial->detail, err) : NULL;
    if (!detail) {
        return false;
    }

    *entry = (cached_trial){trial->config,    trial->variant,     trial->outcome, trial->timing,
                            trial->registers, trial->spill_bytes, detail};
    return known ||
           (array_push(&trials->entries, entry, err) && ((tsearch(entry, &trials->by_config, compare_configs) &&
                                                          tsearch(entry, &trials->by_variant, compare_variants)) ||
                                                         error_out_of_memory(err)));
}

static void leave_to_arena(void *entry) {
    (void)entry;
}

void trial_cache_free(trial_cache *trials) {
    tdestroy(trials->by_config, leave_to_arena);
    tdestroy(trials->by_variant, leave_to_arena);
    free(trials->entries.items);
    arena_free(&trials->arena);
}

double cached_trial_time_us(const cached_trial *entry) {
    return entry->outcome == OUTCOME_OK ? entry->timing.time_us : INFINITY;
}

void cached_trial_copy(const cached_trial *entry, trial *trial) {
    trial->outcome = entry->outcome;
    trial->timing = entry->timing;
    trial->registers = entry->registers;
    trial->spill_bytes = entry->spill_bytes;
    string_copy(trial->detail, sizeof trial->detail, entry->detail);
}
