#include "api/server/service/live.h"

#include <stdlib.h>

#include "api/server/service/database_file.h"
#include "api/server/service/ticker.h"

struct live {
    pthread_rwlock_t reading;
    snapshot *snapshot;
    _Atomic uint64_t version;

    pthread_mutex_t refreshing; /* Guards the rest, and the loading and freeing of snapshots. */
    const char *path;
    database_watch watch;
    ino_t inode; /* Of the file that the snapshot came from. */
    ticker ticker;
};

static bool reload(live *live, error *err) {
    snapshot *previous = live->snapshot;
    ino_t inode = live->watch.seen.st_ino;
    store *store = database_file_open(live->path, STORE_READ, err);
    snapshot *next = store ? snapshot_load(store, inode == live->inode ? previous : NULL, err) : NULL;
    store_close(store);
    TRY(next);

    pthread_rwlock_wrlock(&live->reading);
    live->snapshot = next;
    live->version++;
    pthread_rwlock_unlock(&live->reading);
    live->inode = inode;
    snapshot_free(previous);
    return true;
}

bool live_refresh(live *live, error *err) {
    pthread_mutex_lock(&live->refreshing);
    bool ok = !database_file_may_have_changed(live->path, &live->watch) || reload(live, err);
    if (!ok) {
        live->watch = (database_watch){0};
    }
    pthread_mutex_unlock(&live->refreshing);
    return ok;
}

static bool follow(void *live, error *err) {
    return live_refresh(live, err);
}

live *live_start(const char *database_path, error *err) {
    live *live = malloc(sizeof *live);
    TRY_OR(live || error_out_of_memory(err), return NULL);

    /* By default readers go first, and a steady stream of them would keep new winners out for good. */
    *live = (struct live){
        .reading = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
        .refreshing = PTHREAD_MUTEX_INITIALIZER,
        .path = database_path,
        .ticker = {"read the database", 200, follow, live},
    };
    if (live_refresh(live, err) && ticker_start(&live->ticker, err)) {
        return live;
    }
    live_stop(live);
    return NULL;
}

void live_stop(live *live) {
    if (live) {
        ticker_stop(&live->ticker);
        snapshot_free(live->snapshot);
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

uint64_t live_version(const live *live) {
    return live->version;
}

bool live_is_behind(const live *live) {
    return live->ticker.failing;
}
