#include "tuner/tuning/trial_cache.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"

const cached_trial *trial_cache_find(const trial_cache *trials, const config *config) {
    return map_get(&trials->by_config, config, sizeof *config);
}

const cached_trial *trial_cache_find_variant(const trial_cache *trials, const digest *variant) {
    return map_get(&trials->by_variant, variant->hex, strlen(variant->hex));
}

bool trial_cache_put(trial_cache *trials, const trial *trial, error *err) {
    cached_trial *known = map_get(&trials->by_config, &trial->config, sizeof trial->config);
    cached_trial *entry = known ? known : arena_new(&trials->arena, cached_trial, 1, err);
    const char *detail = entry ? arena_string(&trials->arena, trial->detail, err) : NULL;
    TRY(detail);

    *entry = (cached_trial){trial->config,    trial->variant,     trial->outcome, trial->timing,
                            trial->registers, trial->spill_bytes, detail};
    if (known) {
        return true;
    }
    TRY(array_push(&trials->entries, entry, err));
    TRY(map_put(&trials->by_config, &trial->config, sizeof trial->config, entry, err));
    return trial_cache_find_variant(trials, &trial->variant) ||
           map_put(&trials->by_variant, trial->variant.hex, strlen(trial->variant.hex), entry, err);
}

void trial_cache_free(trial_cache *trials) {
    map_free(&trials->by_config);
    map_free(&trials->by_variant);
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
