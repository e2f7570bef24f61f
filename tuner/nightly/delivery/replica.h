/*
 * The database of one night that works for a server. It lies in $TMPDIR, on this host's own disk, and lasts only as
 * long as the night. What is new in it is posted to the outbox as an export, which the server may take any number of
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

    int64_t since;     /* The server has taken all that is older. */
    state_path posted; /* The last file, which holds everything from `since` to `posted_at`. */
    int64_t posted_at;
    bool has_unposted; /* The last attempt to post failed. */
} replica;

/* First posts, and removes, the replicas that killed nights left on this host. Close the result even on failure. */
bool replica_open(const char *state, replica *result, error *err);

/* However long the server is down, a replica has one file in the outbox. */
bool replica_post(replica *replica, error *err);

/* Removes the database, unless posting failed: then the next night finds it. */
void replica_close(replica *replica);

#endif
