/*
 * The worker processes that measure one variant together, one per rank. They meet in shared memory, and wait for each
 * other with no deadline of their own: their parent has one, and ends them all as soon as one fails.
 *
 * All ranks must make the same calls in the same order. A NULL rank group is one rank alone, for which nothing is done.
 */
#ifndef TUNER_MEASURE_RANK_GROUP_H
#define TUNER_MEASURE_RANK_GROUP_H

#include "kernels/runtime/device.h"
#include "kernels/runtime/nccl.h"
#include "tuner/measure/monitor.h"
#include "tuner/measure/statistics.h"

/* In memory that all ranks share. It is zeroed before they start. */
typedef struct {
    _Atomic uint64_t arrivals;
    union {
        double numbers[MAX_SAMPLES];
        char uuid[sizeof((environment){0}).uuid];
        nccl_id id;
    } slots[FAMILY_MAX_RANKS];
} rank_exchange;

/* Where the ranks run: rank r on GPU `first_device` + r, or with `share_gpu` all on the first. */
typedef struct {
    int first_device;
    int ranks;
    bool share_gpu;
} placement;

typedef struct rank_group rank_group;

/* Sets NCCL's variables, which is safe only before CUDA has started its threads. */
void rank_group_prepare(placement placement, int rank);

/* Loads NCCL, and notes in the device's environment what links the cards. It lasts as long as the process. */
rank_group *rank_group_join(rank_exchange *exchange, placement placement, int rank, device *device,
                            const monitor *monitor, error *err);

void rank_group_barrier(rank_group *group);

/* Replaces each of up to MAX_SAMPLES numbers by the greatest that any rank has in its place. */
void rank_group_max(rank_group *group, double *numbers, size_t count);
bool rank_group_any(rank_group *group, bool truth);

/* The communicator with these settings. It is created on first use, and kept. */
bool rank_group_connect(rank_group *group, const nccl_settings *settings, communicator *result, error *err);

/* Makes room for this many more. Only the one with NCCL's own settings may be in use. */
bool rank_group_make_room(rank_group *group, size_t count, error *err);

/* Queues a barrier on the GPU, so that what follows starts on all ranks together. */
bool rank_group_enqueue_barrier(rank_group *group, error *err);

#endif
