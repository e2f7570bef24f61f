/* A recorded space, in CSV. Every configuration of one that loads must have its row. */
#include "tuner/replay/recording.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "tests/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int descriptor = memfd_create("recording", 0);
    require(descriptor >= 0 && file_write_all(descriptor, data, size));
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);

    error err = {0};
    recording *loaded = recording_load(path, &err);
    for (uint64_t i = 0; accepted(loaded, err) && i < space_size(loaded->space); i++) {
        config listed = space_at(loaded->space, i);
        const observation *row = history_find(&loaded->rows, &listed);
        require(row && row->time >= loaded->best_time);
    }
    recording_free(loaded);
    close(descriptor);
    return 0;
}
