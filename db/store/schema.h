/* Recognises a database as ours, and brings it to the current schema by running migrations/NNN.sql in order. */
#ifndef DB_STORE_SCHEMA_H
#define DB_STORE_SCHEMA_H

#include "db/store/store.h"

/* The one that this program writes. */
int schema_version(void);

/* Fails on a later version than that. */
bool schema_check_known(store *store, error *err);

/* 0 for an empty file. Fails, having written nothing, on another program's database or a newer version's. */
bool schema_read_version(store *store, int *version, error *err);

/* Many processes may call it at once. */
bool schema_migrate(store *store, error *err);

#endif
