/* Lets SQLite write a database, with no journal and no locks, into a file that is open and need not have a name. */
#ifndef DB_STORE_DESCRIPTOR_VFS_H
#define DB_STORE_DESCRIPTOR_VFS_H

#include <sqlite3.h>

typedef struct {
    sqlite3_vfs vfs;
    char name[32];
    int descriptor;
} descriptor_vfs;

/* As sqlite3_open. `vfs` must stay where it is until the database is closed, and is then released, even on failure. */
int descriptor_vfs_open(descriptor_vfs *vfs, int descriptor, sqlite3 **database);
void descriptor_vfs_release(descriptor_vfs *vfs);

#endif
