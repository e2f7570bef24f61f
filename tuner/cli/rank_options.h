/* The options of `tune` that say on which GPUs it runs. */
#ifndef TUNER_CLI_RANK_OPTIONS_H
#define TUNER_CLI_RANK_OPTIONS_H

#include "tuner/cli/target.h"

/* clang-format off */
#define OPTIONS_RANKS \
    {.name = "ranks", .value = "N", .help = "span N GPUs, from --device on; sets the dimension world (default: 1)"}, \
    {.name = "share-gpu", .help = "put all ranks on one GPU, to check correctness; nothing is stored"}
/* clang-format on */

/* As target_shapes, but with `ranks` for `world`. A shape that names another number is an error. */
bool rank_shapes(const arguments *arguments, const family *family, int ranks, shape_list *result, error *err);

#endif
