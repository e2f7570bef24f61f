#include "api/server/service/miss_counter.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "api/server/service/database_file.h"
#include "api/server/service/ticker.h"
#include "base/chars.h"
#include "db/store/keys.h"
#include "db/store/misses.h"

enum {
    SLOT_COUNT = 2048,
    PROBES = 32,
    PERIOD_MS = 2000
};

/* Zeroed before it is filled, and without padding, so that it can be hashed and compared as bytes. */
typedef struct {
    shape shape;
    char family[FAMILY_MAX_NAME + 1];
    char gpu[sizeof((gpu_model){0}).name];
    int sm_count;
    l2_state l2;
} miss_key;

typedef struct {
    int64_t count; /* 0 for a free slot. */
    uint64_t hash;
    miss_key key;
    text shape_key;
} slot;

struct miss_counter {
    pthread_mutex_t lock;
    slot *counting; /* One of the tables; the other is being stored. */
    slot tables[2][SLOT_COUNT];
    miss misses[SLOT_COUNT];
    _Atomic uint64_t dropped;
    const char *database_path;
    ticker ticker;
};

static slot *find_slot(slot *table, const miss_key *key, uint64_t hash) {
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        slot *slot = &table[(hash + probe) % SLOT_COUNT];
        if (slot->count == 0 || (slot->hash == hash && memcmp(&slot->key, key, sizeof *key) == 0)) {
            return slot;
        }
    }
    return NULL;
}

bool miss_counter_count(miss_counter *counter, const answer *answer, int64_t times) {
    if (answer->match == TUNER_MATCH_EXACT || !answer->gpu.name) {
        return false;
    }
    const family *family = answer->ranking->family;
    miss_key key = {
        .shape = answer->shape, .sm_count = answer->gpu_is_stored ? answer->gpu.sm_count : 0, .l2 = answer->l2};
    string_copy(key.family, sizeof key.family, family->name);
    string_copy(key.gpu, sizeof key.gpu, answer->gpu.name);
    uint64_t hash = XXH3_64bits(&key, sizeof key);

    pthread_mutex_lock(&counter->lock);
    slot *slot = find_slot(counter->counting, &key, hash);
    if (!slot) {
        counter->dropped++;
    } else if ((slot->count += times) == times) {
        slot->hash = hash;
        slot->key = key;
        key_of_shape(family, &answer->shape, &slot->shape_key);
    }
    pthread_mutex_unlock(&counter->lock);
    return slot != NULL;
}

static bool store_counts(void *context, error *err) {
    miss_counter *counter = context;
    pthread_mutex_lock(&counter->lock);
    slot *full = counter->counting;
    counter->counting = counter->tables[full == counter->tables[0]];
    pthread_mutex_unlock(&counter->lock);

    size_t count = 0;
    for (const slot *slot = full; slot < full + SLOT_COUNT; slot++) {
        const miss_key *asked = &slot->key;
        if (slot->count > 0 && !slot->shape_key.failed) {
            counter->misses[count++] =
                (miss){asked->family, asked->gpu, asked->sm_count, slot->shape_key.data, asked->l2, slot->count};
        }
    }
    store *store = count > 0 ? database_file_open(counter->database_path, STORE_WRITE, err) : NULL;
    bool ok = count == 0 || (store && misses_add(store, counter->misses, count, err));
    store_close(store);

    for (slot *slot = full; slot < full + SLOT_COUNT; slot++) {
        slot->count = 0;
        text_free(&slot->shape_key);
    }
    return ok;
}

miss_counter *miss_counter_start(const char *database_path, error *err) {
    miss_counter *counter = calloc(1, sizeof *counter);
    TRY_OR(counter || error_out_of_memory(err), return NULL);
    pthread_mutex_init(&counter->lock, NULL);
    counter->counting = counter->tables[0];
    counter->ticker = (ticker){.purpose = "count missed queries", PERIOD_MS, store_counts, counter};
    counter->database_path = database_path;
    if (ticker_start(&counter->ticker, err)) {
        return counter;
    }
    miss_counter_stop(counter);
    return NULL;
}

void miss_counter_stop(miss_counter *counter) {
    if (counter) {
        error ignored; /* The counts are a hint, not a result. */
        ticker_stop(&counter->ticker);
        store_counts(counter, &ignored);
        free(counter);
    }
}

uint64_t miss_counter_dropped(const miss_counter *counter) {
    return counter->dropped;
}
