/*
 * The worker processes that measure one variant together, one per rank. They meet in shared memory, and wait for each
 * other with no deadline of their own: their parent has one, and ends them all as soon as one fails.
 *
 * All ranks must make the same calls in the same order. A NULL team is one rank alone, for which nothing is done.
 */
#ifndef TUNER_MEASURE_TEAM_H
#define TUNER_MEASURE_TEAM_H

#include "kernels/cuda/device.h"
#include "kernels/cuda/nccl.h"
#include "tuner/measure/monitor.h"
#include "tuner/measure/statistics.h"

/* In memory that all ranks share. It is zeroed before they start. */
typedef struct {
    _Atomic uint64_t arrivals;
    union {
        double numbers[MAX_SAMPLES];
        char uuid[sizeof((environment){0}).uuid];
        nccl_id id;
    } posts[FAMILY_MAX_RANKS];
} team_board;

/* Where the ranks run: rank r on GPU `first_device` + r, or with `share_gpu` all on the first. */
typedef struct {
    int first_device;
    int ranks;
    bool share_gpu;
} placement;

typedef struct team team;

/* Sets NCCL's variables, which is safe only before CUDA has started its threads. */
void team_prepare(placement placement, int rank);

/* Loads NCCL, and notes in the device's environment what links the cards. It lasts as long as the process. */
team *team_join(team_board *board, placement placement, int rank, device *device, const monitor *monitor, error *err);

void team_meet(team *team);

/* Replaces each of up to MAX_SAMPLES numbers by the greatest that any rank has in its place. */
void team_maximize(team *team, double *numbers, size_t count);
bool team_any(team *team, bool truth);

/* The communicator with these settings. It is created on first use, and kept. */
bool team_connect(team *team, const nccl_settings *settings, communicator *result, error *err);

/* Makes room for this many more. Only the one with NCCL's own settings may be in use. */
bool team_make_room(team *team, size_t count, error *err);

/* Queues a barrier on the GPU, so that what follows starts on all ranks together. */
bool team_align(team *team, error *err);

#endif
