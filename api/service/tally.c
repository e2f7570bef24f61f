#include "api/service/tally.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "api/service/ticker.h"
#include "base/chars.h"
#include "db/store/keys.h"
#include "db/store/misses.h"

enum {
    SLOT_COUNT = 1024,
    PROBES = 4,
    PERIOD_MS = 2000
};

/* Zeroed before it is filled, and without padding, so that it can be hashed and compared as bytes. */
typedef struct {
    shape shape;
    char family[FAMILY_MAX_NAME + 1];
    char gpu[sizeof((gpu_model){0}).name];
    int sm_count;
    l2_state l2;
} question;

typedef struct {
    int64_t count; /* 0 for a free slot. */
    uint64_t hash;
    question question;
    text shape_key;
} slot;

struct tally {
    pthread_mutex_t lock;
    slot *counting; /* One of the tables; the other is being stored. */
    slot tables[2][SLOT_COUNT];
    miss misses[SLOT_COUNT];
    _Atomic uint64_t dropped;
    store *store;
    ticker ticker;
};

static slot *find_slot(slot *table, const question *question, uint64_t hash) {
    for (uint64_t probe = 0; probe < PROBES; probe++) {
        slot *slot = &table[(hash + probe) % SLOT_COUNT];
        if (slot->count == 0 || (slot->hash == hash && memcmp(&slot->question, question, sizeof *question) == 0)) {
            return slot;
        }
    }
    return NULL;
}

void tally_count(tally *tally, const answer *answer) {
    if (answer->match == TUNER_MATCH_EXACT || !answer->gpu.name) {
        return;
    }
    const family *family = answer->ranking->family;
    question question = {
        .shape = answer->shape, .sm_count = answer->gpu_is_stored ? answer->gpu.sm_count : 0, .l2 = answer->l2};
    string_copy(question.family, sizeof question.family, family->name);
    string_copy(question.gpu, sizeof question.gpu, answer->gpu.name);
    uint64_t hash = XXH3_64bits(&question, sizeof question);

    pthread_mutex_lock(&tally->lock);
    slot *slot = find_slot(tally->counting, &question, hash);
    if (!slot) {
        tally->dropped++;
    } else if (slot->count++ == 0) {
        slot->hash = hash;
        slot->question = question;
        key_of_shape(family, &answer->shape, &slot->shape_key);
    }
    pthread_mutex_unlock(&tally->lock);
}

static bool store_counts(void *context, error *err) {
    tally *tally = context;
    pthread_mutex_lock(&tally->lock);
    slot *full = tally->counting;
    tally->counting = tally->tables[full == tally->tables[0]];
    pthread_mutex_unlock(&tally->lock);

    size_t count = 0;
    for (const slot *slot = full; slot < full + SLOT_COUNT; slot++) {
        const question *asked = &slot->question;
        if (slot->count > 0 && !slot->shape_key.failed) {
            tally->misses[count++] =
                (miss){asked->family, asked->gpu, asked->sm_count, slot->shape_key.data, asked->l2, slot->count};
        }
    }
    bool ok = count == 0 || misses_add(tally->store, tally->misses, count, err);

    for (slot *slot = full; slot < full + SLOT_COUNT; slot++) {
        slot->count = 0;
        text_free(&slot->shape_key);
    }
    return ok;
}

tally *tally_start(const char *database_path, error *err) {
    tally *tally = calloc(1, sizeof *tally);
    if (!tally) {
        error_out_of_memory(err);
        return NULL;
    }
    pthread_mutex_init(&tally->lock, NULL);
    tally->counting = tally->tables[0];
    tally->ticker = (ticker){.purpose = "count missed queries", PERIOD_MS, store_counts, tally};
    tally->store = store_open(database_path, STORE_WRITE, err);
    if (tally->store && ticker_start(&tally->ticker, err)) {
        return tally;
    }
    tally_stop(tally);
    return NULL;
}

void tally_stop(tally *tally) {
    if (tally) {
        error ignored; /* The counts are a hint, not a result. */
        ticker_stop(&tally->ticker);
        store_counts(tally, &ignored);
        store_close(tally->store);
        free(tally);
    }
}

uint64_t tally_dropped(const tally *tally) {
    return tally->dropped;
}
