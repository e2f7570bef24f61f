#include "db/store/replacement.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/chars.h"
#include "db/store/location.h"

/* An extended attribute is read and written by name. Closing a descriptor would drop SQLite's locks. */
#define MARK_ATTRIBUTE "user.tuner.database"

typedef struct {
    file_identity log; /* A copy of the log carries the attribute along, and is none the worse. */
    file_identity database;
} log_mark;

/* All zeros for a missing file. */
static file_identity identify(const char *path) {
    struct statx status = {0};
    statx(AT_FDCWD, path, 0, STATX_INO | STATX_BTIME, &status);
    return (file_identity){status.stx_ino, status.stx_mask & STATX_BTIME ? status.stx_btime.tv_nsec : 0};
}

static bool is_same(file_identity a, file_identity b) {
    return a.inode == b.inode && a.born_ns == b.born_ns;
}

bool replacement_log_is_foreign(const char *path) {
    file_name log = location_beside(path, "-wal");
    log_mark mark;
    return getxattr(log.text, MARK_ATTRIBUTE, &mark, sizeof mark) == sizeof mark &&
           is_same(mark.log, identify(log.text)) && !is_same(mark.database, identify(path));
}

/* Processes take turns, so that none removes the log that another has just begun. The -shm goes first. */
static void clear_log(const char *path, const file_identity *own) {
    file_name folder = location_beside(path, "");
    int turn = open(dirname(folder.text), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(turn, LOCK_EX);

    file_name log = location_beside(path, "-wal");
    struct stat status;
    if (stat(log.text, &status) == 0 && (own ? is_same(*own, identify(log.text)) : replacement_log_is_foreign(path))) {
        unlink(location_beside(path, "-shm").text);
        if (status.st_size == 0 || rename(log.text, location_beside(path, "-wal.replaced").text) != 0) {
            unlink(log.text);
        }
    }
    if (turn >= 0) {
        close(turn);
    }
}

void replacement_clear_foreign_log(const char *path) {
    if (replacement_log_is_foreign(path)) {
        clear_log(path, NULL);
    }
}

/* The log's salt, and how far checkpoints have got and have tried to get, from SQLite's documented WAL-index. */
static void read_checkpoints(sqlite3_file *file, uint32_t result[4]) {
    static const size_t words[] = {8, 9, 24, 32};
    volatile void *index = NULL;
    file->pMethods->xShmMap(file, 0, 32768, 0, &index);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        result[i] = index ? ((const volatile uint32_t *)index)[words[i]] : (uint32_t)i;
    }
}

static file_state read_state(const store *store) {
    file_state state = {0};
    uint32_t after[4];
    sqlite3_file *file = connection_file(store->database);
    read_checkpoints(file, state.checkpoints);
    bool is_read = file->pMethods->xFileSize(file, &state.size) == SQLITE_OK &&
                   file->pMethods->xRead(file, state.header, sizeof state.header, 0) != SQLITE_IOERR_READ;
    read_checkpoints(file, after);
    state.is_settled = is_read && after[2] == after[3] && memcmp(after, state.checkpoints, sizeof after) == 0;
    return state;
}

/* Only a checkpoint writes to the file. So if it has changed without one, something else has been copied over it. */
static bool was_overwritten(store *store) {
    file_state before = store->watch.state;
    file_state now = store->watch.state = read_state(store);
    bool no_checkpoint =
        before.is_settled && now.is_settled && memcmp(before.checkpoints, now.checkpoints, sizeof now.checkpoints) == 0;
    return no_checkpoint && (before.size != now.size || memcmp(before.header, now.header, sizeof now.header) != 0);
}

static bool has_moved(const store *store) {
    int moved = 0;
    sqlite3_file_control(store->database, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
}

void replacement_watch(store *store) {
    const char *path = sqlite3_db_filename(store->database, "main");
    log_mark mark = {identify(sqlite3_filename_wal(path)), identify(path)};
    if (mark.log.inode == 0) {
        return;
    }
    store->watch = (file_watch){.is_on = true, .log = mark.log, .state = read_state(store)};
    if (!has_moved(store)) {
        setxattr(sqlite3_filename_wal(path), MARK_ATTRIBUTE, &mark, sizeof mark, 0);
    }
}

bool replacement_has_happened(store *store) {
    file_watch *watch = &store->watch;
    if (!watch->is_on || watch->was_replaced) {
        return watch->was_replaced;
    }

    const char *path = sqlite3_db_filename(store->database, "main");
    watch->was_replaced =
        has_moved(store) || !is_same(watch->log, identify(sqlite3_filename_wal(path))) || was_overwritten(store);
    if (watch->was_replaced) {
        sqlite3_db_config(store->database, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, (int *)NULL);
        clear_log(path, &watch->log);
    }
    return watch->was_replaced;
}
