/*
 * Guards against a database file that is deleted, renamed over or overwritten while it is open. SQLite pairs a file
 * with its -wal and -shm by name alone, so it would apply the old file's log to the new one.
 */
#ifndef DB_STORE_REPLACEMENT_H
#define DB_STORE_REPLACEMENT_H

#include "db/store/connection.h"

/* Whether PATH-wal was marked as the log of another file than is there now. */
bool replacement_log_is_foreign(const char *path);

/* Before the file is opened: moves such a log out of the way. One that holds anything is kept as PATH-wal.replaced. */
void replacement_clear_foreign_log(const char *path);

/* For a connection that will write, once its log exists: remembers both files, and marks the log as this file's. */
void replacement_watch(store *store);

/* Whether the watched files are no longer what their names stand for. The first yes also moves the log away. */
bool replacement_has_happened(store *store);

#endif
