/*
 * The database of a nightly run that works for a server. It lies in $TMPDIR, on this host's own disk, and lasts only as
 * long as the run. What is new in it is flushed to the outbox as an export, which the server may take any number of
 * times to the same effect.
 */
#ifndef TUNER_NIGHTLY_DELIVERY_REPLICA_H
#define TUNER_NIGHTLY_DELIVERY_REPLICA_H

#include "tuner/nightly/state.h"

typedef struct {
    const char *state;
    state_path folder;
    state_path database;
    int lock;

    int64_t since;        /* The server has taken all that is older. */
    state_path last_file; /* In the outbox. It holds everything from `since` to `flushed_at`. */
    int64_t flushed_at;
    bool flush_failed;
} replica;

/* First flushes, and removes, the replicas that killed runs left on this host. Close the result even on failure. */
bool replica_open(const char *state, replica *result, error *err);

/* However long the server is down, a replica has one file in the outbox. */
bool replica_flush(replica *replica, error *err);

/* Removes the database, unless the last flush failed: then the next run finds it. */
void replica_close(replica *replica);

#endif
