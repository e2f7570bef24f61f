/* Copies of a database that is in use, and going back to one. */
#ifndef DB_STORE_BACKUP_H
#define DB_STORE_BACKUP_H

#include "db/store/store.h"

/* Writes a consistent copy to a new file, while others go on reading and writing. It has no name until it is whole. */
bool store_backup(store *store, const char *path, error *err);

/*
 * Gives the database at `path`, which is as in store_open, the content of a backup. That is one transaction, so others
 * may have it open. What it held is first saved in a new file beside it, whose name is appended to `saved_as`.
 */
bool store_restore(const char *path, const char *backup, text *saved_as, error *err);

#endif
