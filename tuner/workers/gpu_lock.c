#include "tuner/workers/gpu_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

int gpu_lock_open(const char *card_uuid, error *err) {
    /* Not $TMPDIR, which differs between users and batch jobs. */
    char path[96];
    snprintf(path, sizeof path, "/tmp/tuner-%s.lock", card_uuid);

    /* In /tmp, O_CREAT alone is refused on another user's file. */
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int lock = open(path, flags | O_CREAT | O_EXCL, 0444);
    if (lock >= 0) {
        fchmod(lock, 0444);
    } else if (errno == EEXIST) {
        lock = open(path, flags);
    }

    if (lock < 0) {
        error_set_errno(err, "cannot open the GPU's lock, %s", path);
    }
    return lock;
}

bool gpu_lock_try(int lock) {
    return flock(lock, LOCK_EX | LOCK_NB) == 0;
}

bool gpu_lock_try_all(const int *locks, size_t count) {
    size_t held = 0;
    while (held < count && gpu_lock_try(locks[held])) {
        held++;
    }
    for (size_t i = 0; held < count && i < held; i++) {
        flock(locks[i], LOCK_UN);
    }
    return held == count;
}
