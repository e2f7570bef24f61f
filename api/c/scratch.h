/* A plan's scratch buffers as one block of memory, with those that must start out zeroed at its front. */
#ifndef API_C_SCRATCH_H
#define API_C_SCRATCH_H

#include "kernels/plan/plan.h"

typedef struct {
    size_t bytes;
    size_t zeroed_bytes;
    size_t offsets[FAMILY_MAX_BUFFERS]; /* By the family's order of buffers. */
} scratch_layout;

scratch_layout scratch_lay_out(const plan *plan);

#endif
