/* What a family's winner is held against: a library's routine, or a ceiling that only moves the same bytes. The peers
 * themselves are CUDA C++, in peers/, and this is all that they see of the product. */
#ifndef TOOLS_BENCHMARK_PEER_H
#define TOOLS_BENCHMARK_PEER_H

#include <cuda.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#include "base/error.h"

enum {
    MAX_PEERS = 4
};

/* A peer's place at one shape, on the very buffers that the winner runs on. They and the scratch move between calls. */
typedef struct {
    const void *bench; /* For the functions below. */
    CUstream stream;
    void *scratch; /* See seat_reserve. */
    size_t scratch_bytes;
    void *state; /* The peer's own. */
} seat;

/* By their names in the manifest, which must have them. */
int64_t seat_dimension(const seat *seat, const char *name);
void *seat_buffer(const seat *seat, const char *name);

/* The manifest's `work.bytes`. */
size_t seat_bytes_moved(const seat *seat);

/* Allocates the scratch, which is freed with the seat. */
bool seat_reserve(seat *seat, size_t bytes, error *err);

/* All functions but `enqueue` may be NULL. */
typedef struct {
    const char *name;
    bool answers; /* It writes the family's outputs, and must pass the family's check. */
    bool (*set_up)(seat *seat, error *err);
    bool (*enqueue)(const seat *seat, error *err); /* What is timed. It is captured in a graph. */
    bool (*prepare)(const seat *seat, error *err); /* Queued before each run, and not timed. */
    void (*tear_down)(seat *seat);                 /* Called even when set_up failed. */
} peer;

typedef struct {
    const char *family;
    peer peers[MAX_PEERS];              /* A NULL name ends them. */
    double (*weight)(const seat *seat); /* Of a shape in the geometric means. NULL weighs all alike. */
} peer_group;

static inline size_t peer_count(const peer_group *group) {
    size_t count = 0;
    while (count < MAX_PEERS && group->peers[count].name) {
        count++;
    }
    return count;
}

/* Each is defined in the file of its family's name. */
#define FOR_EACH_PEER_GROUP(X) X(qr) X(sum) X(scan) X(grayscale) X(mask_iou)
#define DECLARE_PEER_GROUP(family) extern const peer_group family##_peers;
FOR_EACH_PEER_GROUP(DECLARE_PEER_GROUP)

#ifdef __cplusplus
}
#endif

#endif
