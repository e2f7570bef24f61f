/*
 * Reading without writing anything. SQLite creates a -wal and a -shm file even to read, and a reader who may not write
 * cannot remove them: left with that reader as their owner, they lock the database's owner out.
 */
#ifndef DB_STORE_READ_ONLY_H
#define DB_STORE_READ_ONLY_H

#include "db/store/connection.h"

/* Whether this user is the file's owner, or root, and may write to it and to its folder. */
bool read_only_is_needless(const char *path);

/* Connects the store to the file at this real path, through the log if a writer has one, and else to the file alone. */
bool read_only_open(store *store, const char *path, error *err);

#endif
