#include "tuner/search/history.h"

#include <stdlib.h>
#include <xxhash.h>

#include "kernels/model/config.h"

void history_free(history *history) {
    free(history->entries.items);
    free(history->slots);
}

/* The slot that holds the configuration, or the empty one where it belongs. */
static size_t *find_slot(const history *history, const config *config) {
    size_t mask = history->slot_count - 1;
    for (size_t position = XXH3_64bits(config, sizeof *config);; position++) {
        size_t *slot = &history->slots[position & mask];
        if (*slot == 0 || config_equal(&history->entries.items[*slot - 1].config, config)) {
            return slot;
        }
    }
}

static bool double_slots(history *history, error *err) {
    size_t slot_count = history->slot_count ? 2 * history->slot_count : 64;
    size_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots) {
        return error_out_of_memory(err);
    }

    free(history->slots);
    history->slots = slots;
    history->slot_count = slot_count;
    for (size_t i = 0; i < history->entries.count; i++) {
        *find_slot(history, &history->entries.items[i].config) = i + 1;
    }
    return true;
}

bool history_put(history *history, const observation *entry, error *err) {
    if (2 * history->entries.count >= history->slot_count && !double_slots(history, err)) {
        return false;
    }

    size_t *slot = find_slot(history, &entry->config);
    if (*slot != 0) {
        history->entries.items[*slot - 1].time = entry->time;
        return true;
    }
    if (!array_push(&history->entries, *entry, err)) {
        return false;
    }
    *slot = history->entries.count;
    return true;
}

const observation *history_find(const history *history, const config *config) {
    size_t slot = history->slot_count ? *find_slot(history, config) : 0;
    return slot ? &history->entries.items[slot - 1] : NULL;
}

size_t history_fastest(const history *history, const observation **fastest, size_t limit) {
    size_t count = 0;
    for (size_t i = 0; i < history->entries.count; i++) {
        const observation *entry = &history->entries.items[i];
        if (!isfinite(entry->time)) {
            continue;
        }

        size_t place = count < limit ? count++ : limit;
        for (; place > 0 && entry->time < fastest[place - 1]->time; place--) {
            if (place < limit) {
                fastest[place] = fastest[place - 1];
            }
        }
        if (place < limit) {
            fastest[place] = entry;
        }
    }
    return count;
}
