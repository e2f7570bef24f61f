#include "db/store/descriptor_vfs.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"

typedef struct {
    sqlite3_file base;
    int descriptor;
} open_file;

static int descriptor_of(const sqlite3_file *file) {
    return ((const open_file *)file)->descriptor;
}

static int read_bytes(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset) {
    memset(bytes, 0, (size_t)size);
    ssize_t got = pread(descriptor_of(file), bytes, (size_t)size, offset);
    return got < 0 ? SQLITE_IOERR_READ : got < size ? SQLITE_IOERR_SHORT_READ : SQLITE_OK;
}

static int write_bytes(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    if (lseek(descriptor_of(file), offset, SEEK_SET) == offset &&
        file_write_all(descriptor_of(file), bytes, (size_t)size)) {
        return SQLITE_OK;
    }
    return errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
}

static int set_size(sqlite3_file *file, sqlite3_int64 size) {
    return ftruncate(descriptor_of(file), size) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int get_size(sqlite3_file *file, sqlite3_int64 *size) {
    *size = (sqlite3_int64)file_size(descriptor_of(file));
    return SQLITE_OK;
}

/* For closing, and for the sector's size and the device's traits, where 0 takes SQLite's defaults. */
static int give_zero(sqlite3_file *file) {
    (void)file;
    return 0;
}

/* For locking, unlocking and syncing. */
static int do_nothing(sqlite3_file *file, int level) {
    (void)level;
    return give_zero(file);
}

static int find_no_lock(sqlite3_file *file, int *is_locked) {
    *is_locked = 0;
    return give_zero(file);
}

static int know_no_control(sqlite3_file *file, int operation, void *argument) {
    (void)file;
    (void)operation;
    (void)argument;
    return SQLITE_NOTFOUND;
}

static int open_main(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *granted) {
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xClose = give_zero,
        .xRead = read_bytes,
        .xWrite = write_bytes,
        .xTruncate = set_size,
        .xSync = do_nothing,
        .xFileSize = get_size,
        .xLock = do_nothing,
        .xUnlock = do_nothing,
        .xCheckReservedLock = find_no_lock,
        .xFileControl = know_no_control,
        .xSectorSize = give_zero,
        .xDeviceCharacteristics = give_zero,
    };
    (void)name;
    if (!(flags & SQLITE_OPEN_MAIN_DB)) {
        file->pMethods = NULL;
        return SQLITE_CANTOPEN;
    }
    *(open_file *)file = (open_file){{&methods}, ((const descriptor_vfs *)vfs)->descriptor};
    if (granted) {
        *granted = flags;
    }
    return SQLITE_OK;
}

int descriptor_vfs_open(descriptor_vfs *vfs, int descriptor, sqlite3 **database) {
    *vfs = (descriptor_vfs){.vfs = *sqlite3_vfs_find(NULL), .descriptor = descriptor};
    snprintf(vfs->name, sizeof vfs->name, "tuner-descriptor-%d", descriptor);
    vfs->vfs.zName = vfs->name;
    vfs->vfs.xOpen = open_main;
    sqlite3_vfs_register(&vfs->vfs, 0);

    /* SQLite looks for journals beside the name, and there is none in this folder. */
    return sqlite3_open_v2("/proc/self/database", database, SQLITE_OPEN_READWRITE, vfs->name);
}

void descriptor_vfs_release(descriptor_vfs *vfs) {
    sqlite3_vfs_unregister(&vfs->vfs);
}
