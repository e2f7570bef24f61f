/* A snapshot that follows the database, even to another file, so that queries never wait for SQLite or a writer. */
#ifndef API_SERVER_SERVICE_LIVE_H
#define API_SERVER_SERVICE_LIVE_H

#include "db/lookup/snapshot.h"

typedef struct live live;

/* The path must outlive it. */
live *live_start(const char *database_path, error *err);
void live_stop(live *live);

/* Hold it briefly: a newer snapshot waits for its release, and later readers wait for that. */
const snapshot *live_acquire(live *live);
void live_release(live *live);

/* Grows with each snapshot. One that is acquired after this call is at least that new. */
uint64_t live_version(const live *live);

/* Catches up at once, so that a client reads what it has just written. */
bool live_refresh(live *live, error *err);

/* True while the database cannot be read, and answers come from the last snapshot that could. */
bool live_is_behind(const live *live);

#endif
