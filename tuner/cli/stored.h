/* What the commands that look into the database have in common. */
#ifndef TUNER_CLI_STORED_H
#define TUNER_CLI_STORED_H

#include "db/store/store.h"
#include "kernels/model/problem.h"
#include "tuner/cli/command.h"

/* clang-format off */
#define OPTION_SM_COUNT {.name = "sm-count", .value = "N", .help = "tells apart models of one name"}
#define OPTION_INTERCONNECT \
    {.name = "interconnect", .value = "nvlink|pcie|host", .help = "for several ranks (default: the strongest that was tuned)"}
#define OPTION_REVISION \
    {.name = "revision", .value = "ID", .help = "of the code (default: the sources at hand, or else the current one)"}
#define OPTIONS_STORED_GPU \
    {.name = "gpu", .value = "NAME", .help = "whole or abbreviated (default: this machine's, or the only one)"}, \
    OPTION_SM_COUNT
/* clang-format on */

/* Opens --db for reading, and warns when the default one does not exist. */
store *stored_open(const arguments *arguments, error *err);

/* The same, with no warning where the shipped results can answer: unless an operand is a family of the user's. */
store *stored_open_to_ask(const arguments *arguments, error *err);

/* Opens --db for writing, if it exists. */
store *stored_open_to_write(const arguments *arguments, error *err);

/* For a name, the stored revision if there is one; for a path, the manifest as it is now. */
family *stored_family(store *store, const char *name_or_path, error *err);

/* A name as it is; for a path, the name in its manifest. The result lives in the arena, or is the argument. */
const char *stored_family_name(const char *name_or_path, arena *arena, error *err);

/* --shape, which may be left out where every dimension has a default. */
bool stored_shape(const arguments *arguments, const family *family, shape *result, error *err);

#endif
