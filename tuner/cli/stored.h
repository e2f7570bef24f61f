/* What the commands that only read the database have in common. */
#ifndef TUNER_CLI_STORED_H
#define TUNER_CLI_STORED_H

#include "db/store/store.h"
#include "kernels/model/family.h"
#include "tuner/cli/command.h"

/* Opens --db for reading, and warns when there is no such file. */
store *stored_open(const arguments *arguments, error *err);

/* For a name, the stored revision if there is one; for a path, the manifest as it is now. */
family *stored_family(store *store, const char *name_or_path, error *err);

/* A name as it is; for a path, the name in its manifest. The result lives in the arena, or is the argument. */
const char *stored_family_name(const char *name_or_path, arena *arena, error *err);

#endif
