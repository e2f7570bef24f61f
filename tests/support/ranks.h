/* Stands in for an application that has several ranks: a process each, all on the first GPU, with a communicator. */
#ifndef TESTS_SUPPORT_RANKS_H
#define TESTS_SUPPORT_RANKS_H

#include "api/c/tuner.h"
#include "kernels/runtime/device.h"

typedef struct {
    int rank;
    int world;
    device gpu;
    void *communicator; /* NULL for one rank. */
    tuner_results *results;
    const void *context;
} rank_process;

/* It runs in a child, so it cannot assert: it fails with a message. */
typedef bool rank_program(const rank_process *own, error *err);

/* Asserts that every rank succeeds. The calling process must not have started CUDA. */
void assert_ranks_succeed(int world, rank_program *program, const void *context);

/* The sum of the counts of the ranks before this one. */
int rank_first(const rank_process *own, const int *counts);

/* A buffer on the GPU that holds these bytes. It lasts as long as the process. */
bool rank_upload(const rank_process *own, const void *content, size_t bytes, void **result, error *err);

/* Prepares the plan, and runs it on the rank's stream and communicator. */
bool rank_run(const rank_process *own, const char *family, const char *shape, const char *options, tuner_call call,
              error *err);

#endif
