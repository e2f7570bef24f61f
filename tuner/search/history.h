/* Distinct configurations with their times, in the order in which they came, and found in constant time. */
#ifndef TUNER_SEARCH_HISTORY_H
#define TUNER_SEARCH_HISTORY_H

#include <math.h>

#include "base/array.h"
#include "kernels/space/space.h"

/* One configuration's result. A failure's time is INFINITY. */
typedef struct {
    config config;
    double time;
} observation;

/* The time of a configuration that awaits its report. */
#define TIME_PENDING ((double)NAN)

/* Start from {0}. */
typedef struct {
    ARRAY(observation) entries;
    size_t *slots; /* A hash table of positions in `entries`, plus one. At most half are in use. */
    size_t slot_count;
} history;

void history_free(history *history);

/* Adds the observation, or replaces the time of its configuration. */
bool history_put(history *history, const observation *entry, error *err);

/* NULL when it is not there. Valid until the next history_put. */
const observation *history_find(const history *history, const config *config);

/* Fills `fastest` with up to `limit` entries that succeeded, the fastest first, and says how many. */
size_t history_fastest(const history *history, const observation **fastest, size_t limit);

static inline bool observation_is_pending(const observation *entry) {
    return isnan(entry->time);
}

#endif
