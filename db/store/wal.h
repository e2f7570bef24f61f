/* The write-ahead log, in DATABASE-wal. A commit is on disk once it is in the log; a checkpoint moves it to the file.
 */
#ifndef DB_STORE_WAL_H
#define DB_STORE_WAL_H

#include "db/store/store.h"

/* Prepares a connection to write. It also converts a file that has another kind of journal. */
bool wal_enter(store *store, error *err);

/* Gives the log's room back to the disk, unless another connection is using it. It never waits. */
void wal_release_room(store *store);

/* Keeps closing from moving another program's log into its file. */
void wal_leave_alone(store *store);

#endif
