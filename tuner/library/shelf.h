/* The families of one database or export, each read when first asked for. Threads may share it. */
#ifndef TUNER_LIBRARY_SHELF_H
#define TUNER_LIBRARY_SHELF_H

#include "db/lookup/standings.h"

typedef struct shelf shelf;

/* Tells a database from an export by its content. NULL is the default database, which need not exist. */
shelf *shelf_open(const char *path, error *err);
void shelf_close(shelf *shelf);

/* By the stored manifest, as at every other door. The result lives as long as the shelf. */
const standings *shelf_to_look_up(shelf *shelf, const char *name_or_path, error *err);

/* By the installed manifest, which alone comes with sources. */
const standings *shelf_to_run(shelf *shelf, const char *name_or_path, error *err);

#endif
