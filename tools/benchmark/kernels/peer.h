/* What a family's winner is held against: a library's routine, or a ceiling that only moves the same bytes. The peers
 * themselves are CUDA C++, in peers/, and this is all that they see of the product. */
#ifndef TOOLS_BENCHMARK_KERNELS_PEER_H
#define TOOLS_BENCHMARK_KERNELS_PEER_H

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
    const void *buffers; /* For the functions below. */
    CUstream stream;
    void *scratch; /* See peer_context_reserve. */
    size_t scratch_bytes;
    void *state; /* The peer's own. */
} peer_context;

/* By their names in the manifest, which must have them. A named choice is its position. */
int64_t peer_context_dimension(const peer_context *peer_context, const char *name);
void *peer_context_buffer(const peer_context *peer_context, const char *name);

/* The manifest's `work.bytes`. */
size_t peer_context_bytes_moved(const peer_context *peer_context);

/* Allocates the scratch, which is freed with the peer's context. */
bool peer_context_reserve(peer_context *peer_context, size_t bytes, error *err);

/* All functions but `enqueue` may be NULL. */
typedef struct {
    const char *name;
    bool answers; /* It writes the family's outputs, and must pass the family's check. */
    bool (*suits)(const peer_context *peer_context); /* Whether it is run at this shape. */
    bool (*set_up)(peer_context *peer_context, error *err);
    bool (*enqueue)(const peer_context *peer_context, error *err); /* What is timed. It is captured in a graph. */
    bool (*prepare)(const peer_context *peer_context, error *err); /* Queued before each run, and not timed. */
    bool (*deliver)(const peer_context *peer_context, error *err); /* Queued between a run and its check. */
    void (*tear_down)(peer_context *peer_context);                 /* Called even when set_up failed. */
} peer;

typedef struct {
    const char *family;
    peer peers[MAX_PEERS]; /* A NULL name ends them. */

    /* Of a shape in the geometric means, which 0 leaves it out of. NULL weighs all alike. */
    double (*weight)(const peer_context *peer_context);
} peer_group;

static inline size_t peer_count(const peer_group *group) {
    size_t count = 0;
    while (count < MAX_PEERS && group->peers[count].name) {
        count++;
    }
    return count;
}

/* Each is defined in the file of its family's name. */
#define FOR_EACH_PEER_GROUP(X) X(qr) X(qr_form_q) X(qr_apply_q) X(sum) X(scan) X(grayscale) X(mask_iou)
#define DECLARE_PEER_GROUP(family) extern const peer_group family##_peers;
FOR_EACH_PEER_GROUP(DECLARE_PEER_GROUP)

#ifdef __cplusplus
}
#endif

#endif
