/* The keys `ranks` and `nccl`, and the steps that they allow. */
#ifndef KERNELS_MANIFEST_READ_RANKS_H
#define KERNELS_MANIFEST_READ_RANKS_H

#include "kernels/manifest/read_launch.h"

/* After the dimensions. It puts `rank` and `counts` in sight. */
bool read_ranks(reader *reader);

/* After the parameters. It also makes sure that no constraint tells the ranks apart. */
bool read_nccl(const reader *reader);

bool read_collective(const reader *reader, const json_t *node, const step_context *context, step *step);

#endif
