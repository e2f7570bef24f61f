/*
 * Preloaded into a program, it makes one folder behave like a disk of its own, with no mount.
 *
 *   TEST_DISK              the folder
 *   TEST_DISK_BYTES        what its files may add up to; a write beyond that fails with ENOSPC
 *   TEST_DISK_FATAL_WRITE  the write of this number is done by half, and then the process gets SIGKILL
 */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static long setting(const char *name) {
    const char *typed = getenv(name);
    return typed ? strtol(typed, NULL, 10) : 0;
}

static bool lies_in(const char *folder, int descriptor) {
    char link[32];
    char path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    size_t length = strlen(folder);
    return readlink(link, path, sizeof path - 1) > 0 && strncmp(path, folder, length) == 0 && path[length] == '/';
}

static off_t bytes_in(const char *folder) {
    off_t total = 0;
    DIR *listing = opendir(folder);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing));) {
        struct stat file;
        total += fstatat(dirfd(listing), entry->d_name, &file, 0) == 0 && S_ISREG(file.st_mode) ? file.st_size : 0;
    }
    if (listing) {
        closedir(listing);
    }
    return total;
}

static bool admit(int descriptor, const void *bytes, size_t size, off_t offset) {
    static atomic_long writes;
    const char *folder = getenv("TEST_DISK");
    struct stat file;
    if (!folder || !lies_in(folder, descriptor) || fstat(descriptor, &file) != 0) {
        return true;
    }
    if (++writes == setting("TEST_DISK_FATAL_WRITE")) {
        syscall(SYS_pwrite64, descriptor, bytes, size / 2, offset);
        raise(SIGKILL);
    }

    off_t growth = offset + (off_t)size - file.st_size;
    off_t unlisted = file.st_nlink == 0 ? file.st_size : 0;
    long capacity = setting("TEST_DISK_BYTES");
    if (capacity > 0 && growth > 0 && bytes_in(folder) + unlisted + growth > capacity) {
        errno = ENOSPC;
        return false;
    }
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off_t offset) {
    return admit(descriptor, bytes, size, offset) ? syscall(SYS_pwrite64, descriptor, bytes, size, offset) : -1;
}

ssize_t write(int descriptor, const void *bytes, size_t size) {
    off_t offset = lseek(descriptor, 0, SEEK_CUR);
    return offset < 0 || admit(descriptor, bytes, size, offset) ? syscall(SYS_write, descriptor, bytes, size) : -1;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
