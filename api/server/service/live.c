#include "api/server/service/live.h"

#include <stdlib.h>

#include "api/server/service/ticker.h"

struct live {
    pthread_rwlock_t reading;
    snapshot *snapshot;

    pthread_mutex_t refreshing; /* Guards the store, and the loading and freeing of snapshots. */
    store *store;
    int64_t change_count;
    ticker ticker;
};

static bool refresh(live *live, error *err) {
    int64_t change_count = 0;
    if (!store_change_count(live->store, &change_count, err)) {
        return false;
    }
    if (live->snapshot && change_count == live->change_count) {
        return true;
    }

    snapshot *previous = live->snapshot;
    snapshot *next = snapshot_load(live->store, previous, err);
    if (!next) {
        return false;
    }
    pthread_rwlock_wrlock(&live->reading);
    live->snapshot = next;
    pthread_rwlock_unlock(&live->reading);

    live->change_count = change_count;
    snapshot_free(previous);
    return true;
}

bool live_refresh(live *live, error *err) {
    pthread_mutex_lock(&live->refreshing);
    bool ok = refresh(live, err);
    pthread_mutex_unlock(&live->refreshing);
    return ok;
}

static bool follow(void *live, error *err) {
    return live_refresh(live, err);
}

live *live_start(const char *database_path, error *err) {
    live *live = malloc(sizeof *live);
    if (!live) {
        error_out_of_memory(err);
        return NULL;
    }

    /* By default readers go first, and a steady stream of them would keep new winners out for good. */
    *live = (struct live){
        .reading = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
        .refreshing = PTHREAD_MUTEX_INITIALIZER,
        .store = store_open(database_path, STORE_READ, err),
        .ticker = {"read the database", 200, follow, live},
    };
    if (live->store && refresh(live, err) && ticker_start(&live->ticker, err)) {
        return live;
    }
    live_stop(live);
    return NULL;
}

void live_stop(live *live) {
    if (live) {
        ticker_stop(&live->ticker);
        snapshot_free(live->snapshot);
        store_close(live->store);
        free(live);
    }
}

const snapshot *live_acquire(live *live) {
    pthread_rwlock_rdlock(&live->reading);
    return live->snapshot;
}

void live_release(live *live) {
    pthread_rwlock_unlock(&live->reading);
}

bool live_is_behind(const live *live) {
    return live->ticker.failing;
}
