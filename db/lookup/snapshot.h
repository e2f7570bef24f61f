/* The family index of every stored or installed family at one moment, for a server to answer from. */
#ifndef DB_LOOKUP_SNAPSHOT_H
#define DB_LOOKUP_SNAPSHOT_H

#include "db/lookup/family_index.h"

typedef struct snapshot snapshot;

/*
 * Reads only what has changed since `previous`, which may be NULL or of another file, and shares the rest with it.
 * Snapshots that share are loaded and freed by one thread; any number of threads may read them.
 */
snapshot *snapshot_load(store *store, const snapshot *previous, error *err);
void snapshot_free(snapshot *snapshot);

/* A family that could not be loaded spoils no other: finding it gives its error. */
const family_index *snapshot_find(const snapshot *snapshot, const char *family_name, error *err);

/* Sorted. */
size_t snapshot_count(const snapshot *snapshot);
const char *snapshot_name(const snapshot *snapshot, size_t index);

#endif
