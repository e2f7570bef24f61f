#include "tuner/tuning/ledger.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/chars.h"

static int compare_configs(const void *a, const void *b) {
    return memcmp(&((const ledger_entry *)a)->config, &((const ledger_entry *)b)->config, sizeof(config));
}

static int compare_variants(const void *a, const void *b) {
    return strcmp(((const ledger_entry *)a)->variant.hex, ((const ledger_entry *)b)->variant.hex);
}

const ledger_entry *ledger_find(const ledger *ledger, const config *config) {
    const ledger_entry **found = tfind(&(ledger_entry){.config = *config}, &ledger->by_config, compare_configs);
    return found ? *found : NULL;
}

const ledger_entry *ledger_find_variant(const ledger *ledger, const digest *variant) {
    const ledger_entry **found = tfind(&(ledger_entry){.variant = *variant}, &ledger->by_variant, compare_variants);
    return found ? *found : NULL;
}

bool ledger_put(ledger *ledger, const trial *trial, error *err) {
    ledger_entry *known = (ledger_entry *)ledger_find(ledger, &trial->config);
    ledger_entry *entry = known ? known : arena_new(&ledger->arena, ledger_entry, 1, err);
    const char *detail = entry ? arena_string(&ledger->arena, trial->detail, err) : NULL;
    if (!detail) {
        return false;
    }

    *entry = (ledger_entry){trial->config,    trial->variant,     trial->outcome, trial->timing,
                            trial->registers, trial->spill_bytes, detail};
    return known ||
           (array_push(&ledger->entries, entry, err) && ((tsearch(entry, &ledger->by_config, compare_configs) &&
                                                          tsearch(entry, &ledger->by_variant, compare_variants)) ||
                                                         error_out_of_memory(err)));
}

static void leave_to_arena(void *entry) {
    (void)entry;
}

void ledger_free(ledger *ledger) {
    tdestroy(ledger->by_config, leave_to_arena);
    tdestroy(ledger->by_variant, leave_to_arena);
    free(ledger->entries.items);
    arena_free(&ledger->arena);
}

double ledger_entry_time_us(const ledger_entry *entry) {
    return entry->outcome == OUTCOME_OK ? entry->timing.time_us : INFINITY;
}

void ledger_entry_copy(const ledger_entry *entry, trial *trial) {
    trial->outcome = entry->outcome;
    trial->timing = entry->timing;
    trial->registers = entry->registers;
    trial->spill_bytes = entry->spill_bytes;
    string_copy(trial->detail, sizeof trial->detail, entry->detail);
}
