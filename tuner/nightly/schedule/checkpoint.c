#include "tuner/nightly/schedule/checkpoint.h"

#include <string.h>

#include "base/files.h"
#include "db/store/timestamp.h"

enum {
    MAX_CHECKPOINT_BYTES = 1 << 30
};

static const int64_t longest_pause_us = INT64_C(1000000) * 3600 * 12;

/* The work items follow it. */
typedef struct {
    char checksum[40]; /* Of all that comes after it. */
    int64_t began_at;
    int64_t saved_at;
    double spent_s;
    char inputs[40];
} file_header;

static digest checksum_of(const text *content) {
    size_t skipped = offsetof(file_header, began_at);
    return digest_of(content->data + skipped, content->length - skipped);
}

static bool read_whole(const char *path, text *content, file_header *header) {
    error ignored;
    if (!file_read(path, MAX_CHECKPOINT_BYTES, content, &ignored) || content->length < sizeof *header) {
        return false;
    }
    memcpy(header, content->data, sizeof *header);
    return memcmp(header->checksum, checksum_of(content).hex, sizeof(digest)) == 0;
}

static bool read_items(const text *content, work_queue *queue) {
    error ignored;
    for (size_t at = sizeof(file_header); at + sizeof(work_item) <= content->length; at += sizeof(work_item)) {
        work_item saved;
        memcpy(&saved, content->data + at, sizeof saved);
        saved.busy = false;
        if (!array_push(queue, saved, &ignored)) {
            queue->count = 0;
            return false;
        }
    }
    return true;
}

bool checkpoint_resume(const char *path, checkpoint *checkpoint) {
    text content = {0};
    file_header header;
    bool resumed = false;
    if (read_whole(path, &content, &header)) {
        resumed = memcmp(header.inputs, checkpoint->inputs.hex, sizeof(digest)) == 0 &&
                  timestamp_now() - header.saved_at < longest_pause_us && read_items(&content, &checkpoint->queue);
        checkpoint->began_at = header.began_at;
        checkpoint->spent_s = resumed ? header.spent_s : 0;
    }
    text_free(&content);
    return resumed;
}

bool checkpoint_save(const char *path, const checkpoint *checkpoint, error *err) {
    file_header header = {
        .began_at = checkpoint->began_at, .saved_at = timestamp_now(), .spent_s = checkpoint->spent_s};
    memcpy(header.inputs, checkpoint->inputs.hex, sizeof(digest));

    text content = {0};
    text_append_bytes(&content, &header, sizeof header);
    for (size_t i = 0; i < checkpoint->queue.count; i++) {
        text_append_bytes(&content, &checkpoint->queue.items[i], sizeof(work_item));
    }
    bool ok = text_check(&content, err);
    if (ok) {
        memcpy(content.data, checksum_of(&content).hex, sizeof(digest));
        ok = file_replace(path, content.data, content.length, err);
    }
    text_free(&content);
    return ok;
}
