/* Copies of a database that is in use. */
#ifndef DB_STORE_BACKUP_H
#define DB_STORE_BACKUP_H

#include "db/store/store.h"

/* Writes a consistent copy to a new file, while others go on reading and writing. */
bool store_backup(store *store, const char *path, error *err);

#endif
